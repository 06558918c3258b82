// What every kernel file shares. A block has kBlockThreads along one axis. Shared memory
// is static, so the assembler refuses a kernel that wants more than every GPU gives.
// Functions named warp_ must be called by all lanes, and block_ by all threads.
#pragma once

using i32 = int;
using i64 = long long;
using u32 = unsigned;
using u64 = unsigned long long;

template <class T> struct alignas(2 * sizeof(T)) Complex { T re, im; };

// N values that move in one instruction. Their address must be a multiple of their size.
template <class T, int N> struct alignas(N * sizeof(T)) Vector { T at[N]; };

// The element types by their names in Go, which end the names of kernels.
using float32 = float;
using float64 = double;
using int32 = i32;
using int64 = i64;
using complex64 = Complex<float>;
using complex128 = Complex<double>;

// Bits that are only moved, by their size in bytes.
using word4 = u32;
using word8 = u64;
using word16 = Vector<u32, 4>;

constexpr int kWarp = 32;
constexpr u32 kAllLanes = 0xffffffffu;
constexpr int kBlockThreads = 256;
constexpr int kBlockWarps = kBlockThreads / kWarp;

// An entry point.
#define KERNEL extern "C" __global__ void __launch_bounds__(kBlockThreads)
#define DEVICE __device__ __forceinline__

// Spreads i = 0 to n-1 over the threads of a grid of any size.
#define FOR_EACH(i, n) \
  for (i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x; i < (n); i += i64(gridDim.x) * blockDim.x)

DEVICE int lane_id() { return threadIdx.x % kWarp; }
DEVICE int warp_id() { return threadIdx.x / kWarp; }
DEVICE u32 lanes_below() { return (1u << lane_id()) - 1; }

struct Sum {
  template <class T> DEVICE T operator()(T a, T b) const { return a + b; }
};
// Min and Max are for values that are not NaN.
struct Min {
  template <class T> DEVICE T operator()(T a, T b) const { return b < a ? b : a; }
};
struct Max {
  template <class T> DEVICE T operator()(T a, T b) const { return a < b ? b : a; }
};

// Combines the values of each group of Width lanes, a power of two, for all of them.
template <int Width = kWarp, class T, class Op> DEVICE T warp_reduce(T value, Op op) {
#pragma unroll
  for (int step = Width / 2; step > 0; step /= 2) value = op(value, __shfl_xor_sync(kAllLanes, value, step));
  return value;
}

// Returns the sum over this lane and those below it.
template <class T> DEVICE T warp_inclusive_sum(T value) {
#pragma unroll
  for (int step = 1; step < kWarp; step *= 2) {
    T below = __shfl_up_sync(kAllLanes, value, step);
    if (lane_id() >= step) value += below;
  }
  return value;
}

// Combines the values of a block, in a fixed order, for all its threads.
template <class T, class Op> DEVICE T block_reduce(T value, Op op) {
  __shared__ T of_warp[kWarp];
  value = warp_reduce(value, op);
  if (lane_id() == 0) of_warp[warp_id()] = value;
  __syncthreads();
  value = of_warp[0];
  for (u32 warp = 1; warp < blockDim.x / kWarp; warp++) value = op(value, of_warp[warp]);
  __syncthreads();  // The next call writes of_warp again.
  return value;
}

// Returns the sum of an integer over the threads before this one, and sets total to the block's.
template <class T> DEVICE T block_exclusive_sum(T value, T& total) {
  __shared__ T of_warp[kWarp];
  T inclusive = warp_inclusive_sum(value);
  if (lane_id() == kWarp - 1) of_warp[warp_id()] = inclusive;
  __syncthreads();
  T before = inclusive - value;
  total = 0;
  for (int warp = 0; warp < int(blockDim.x / kWarp); warp++) {
    if (warp < warp_id()) before += of_warp[warp];
    total += of_warp[warp];
  }
  __syncthreads();  // The next call writes of_warp again.
  return before;
}

// Returns the first position from lo up to hi in a rising array whose value is at least key, or hi.
template <class Array> DEVICE i64 lower_bound(Array sorted, i64 lo, i64 hi, i64 key) {
  while (lo < hi) {
    i64 middle = lo + (hi - lo) / 2;
    if (sorted[middle] < key) lo = middle + 1;
    else hi = middle;
  }
  return lo;
}

// Returns the row of a pattern that holds an entry.
template <class Array> DEVICE i64 row_of_entry(Array pointers, i64 rows, i64 entry) {
  return lower_bound(pointers, 1, rows, entry + 1) - 1;
}
