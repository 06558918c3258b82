// Fill, copy and cast for strided arrays.
#include "common.cuh"

constexpr int kMostAxes = 6;

// The axes of two arrays of one shape, the fastest of dst first.
struct Axes {
  i64 rank;
  struct {
    i64 length, dst, src;
  } at[kMostAxes];
};

struct Offsets {
  i64 dst, src;
};

// Locates item i of the axes from First on. The last axis costs no division.
template <int First = 0> DEVICE Offsets locate(const Axes& axes, i64 i) {
  Offsets offsets{0, 0};
#pragma unroll
  for (int axis = First; axis < kMostAxes; axis++) {
    if (axis >= axes.rank) break;
    i64 outer = axis + 1 < axes.rank ? i / axes.at[axis].length : 0;
    i64 step = i - outer * axes.at[axis].length;
    offsets.dst += step * axes.at[axis].dst;
    offsets.src += step * axes.at[axis].src;
    i = outer;
  }
  return offsets;
}

// A float beyond the range of an integer type gives the nearest integer, and NaN gives 0.
template <class I, class F> DEVICE I saturate(F x) {
  constexpr I most = I(~0ull >> (65 - 8 * sizeof(I)));
  constexpr F limit = -F(-most - 1);
  return x != x ? 0 : x >= limit ? most : x <= -limit ? -most - 1 : I(x);
}

template <class U, class T> DEVICE void assign(U& dst, T src) {
  constexpr bool to_integer = U(0.5) == 0, from_float = T(0.5) != 0;
  if constexpr (to_integer && from_float) dst = saturate<U>(src);
  else dst = U(src);
}
template <class U, class T> DEVICE void assign(Complex<U>& dst, T src) { dst = {U(src), 0}; }
template <class U, class T> DEVICE void assign(Complex<U>& dst, Complex<T> src) { dst = {U(src.re), U(src.im)}; }

constexpr int kTile = 32;

// Copies where axis 0 is the fastest of dst and axis 1 of src. Tiles turn in shared
// memory, so that reads and writes both coalesce.
template <class W> DEVICE void turn(W* dst, const W* src, const Axes& axes, i64 tiles) {
  __shared__ W tile[kTile][kTile + 1];
  auto x = axes.at[0], y = axes.at[1];
  i64 across = (x.length + kTile - 1) / kTile, down = (y.length + kTile - 1) / kTile;
  for (i64 t = blockIdx.x; t < tiles; t += gridDim.x) {
    i64 x0 = t % across * kTile, y0 = t / across % down * kTile;
    Offsets at = locate<2>(axes, t / across / down);
    for (int i = warp_id(), j = lane_id(); i < kTile; i += kBlockWarps)
      if (x0 + i < x.length && y0 + j < y.length) tile[i][j] = src[at.src + (x0 + i) * x.src + (y0 + j) * y.src];
    __syncthreads();
    for (int i = lane_id(), j = warp_id(); j < kTile; j += kBlockWarps)
      if (x0 + i < x.length && y0 + j < y.length) dst[at.dst + (x0 + i) * x.dst + (y0 + j) * y.dst] = tile[i][j];
    __syncthreads();
  }
}

#define MOVE(W)                                                                              \
  KERNEL fill_##W(W* dst, W value, Axes axes, i64 n) {                                       \
    FOR_EACH(i, n) dst[locate(axes, i).dst] = value;                                         \
  }                                                                                          \
  KERNEL copy_##W(W* dst, const W* src, Axes axes, i64 n) {                                  \
    FOR_EACH(i, n) {                                                                         \
      Offsets at = locate(axes, i);                                                          \
      dst[at.dst] = src[at.src];                                                             \
    }                                                                                        \
  }                                                                                          \
  KERNEL turn_##W(W* dst, const W* src, Axes axes, i64 tiles) { turn(dst, src, axes, tiles); }
MOVE(word4)
MOVE(word8)
MOVE(word16)

#define CAST(U, T)                                                \
  KERNEL cast_##U##_##T(U* dst, const T* src, Axes axes, i64 n) { \
    FOR_EACH(i, n) {                                              \
      Offsets at = locate(axes, i);                               \
      assign(dst[at.dst], src[at.src]);                           \
    }                                                             \
  }
#define CAST_REAL(T, A, B, C) CAST(A, T) CAST(B, T) CAST(C, T) CAST(complex64, T) CAST(complex128, T)
CAST_REAL(float32, float64, int32, int64)
CAST_REAL(float64, float32, int32, int64)
CAST_REAL(int32, float32, float64, int64)
CAST_REAL(int64, float32, float64, int32)
CAST(complex64, complex128)
CAST(complex128, complex64)
