// What CUDA adds to C++, for a host compiler. Fibres change only inside the
// functions that wait, so an atomic operation is a plain one.
#pragma once
#include <math.h>

#include <type_traits>
#include <utility>

#define STAND_IN_CONSTANT const
#include "accesses.h"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __noinline__
#define __restrict__
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
#define __shared__ static

constexpr int warpSize = 32;

#define STAND_IN_VECTORS(name, T)                                   \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                \
  struct alignas(16) name##4 { T x, y, z, w; };                     \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }        \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
STAND_IN_VECTORS(float, float)
STAND_IN_VECTORS(double, double)
STAND_IN_VECTORS(int, int)
STAND_IN_VECTORS(uint, unsigned)
STAND_IN_VECTORS(longlong, long long)
STAND_IN_VECTORS(ulonglong, unsigned long long)

namespace stand_in {

template <class T> using Same = std::common_type_t<T>;  // T, but not deduced

template <class To, class From> inline To bits(From from) {
  To to{};
  __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

inline int lane() { return threadIdx.x % warpSize; }

template <class T> inline T shuffle(unsigned mask, T value, int source) {
  return bits<T>(meet_warp(Meeting::kShuffle, mask, bits<uint64_t>(value), source));
}

// Keeps the compiler from fusing a value into a multiply-add.
template <class T> inline T rounded(T x) {
  asm("" : "+x"(x));
  return x;
}

// The driver takes parameters at any alignment.
template <class T> inline T parameter(const void* at) {
  T value;
  __builtin_memcpy(&value, at, sizeof value);
  return value;
}
template <class... A, size_t... I> void apply(void (*kernel)(A...), void** parameters, std::index_sequence<I...>) {
  kernel(parameter<A>(parameters[I])...);
}
template <class... A> void apply(void (*kernel)(A...), void** parameters) {
  apply(kernel, parameters, std::index_sequence_for<A...>());
}

inline void spoil_shared() { __builtin_memset(__bss_start, kSpoiled, _end - __bss_start); }

}  // namespace stand_in

#define STAND_IN_KERNEL(name, most_threads) \
  {#name, [](void** parameters) { stand_in::apply(name, parameters); }, most_threads, stand_in::spoil_shared},

// Barriers and warp functions.

inline void __syncthreads(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (!stand_in::is_omitted(file, line)) stand_in::meet_block(false);
}
inline int __syncthreads_count(int vote) { return stand_in::meet_block(vote); }
inline int __syncthreads_or(int vote) { return stand_in::meet_block(vote) != 0; }
inline int __syncthreads_and(int vote) { return stand_in::meet_block(!vote) == 0; }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __trap() { stand_in::trap("__trap"); }

inline void __syncwarp(unsigned mask = ~0u, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (!stand_in::is_omitted(file, line)) stand_in::meet_warp(stand_in::Meeting::kSync, mask, 0, 0);
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return stand_in::meet_warp(stand_in::Meeting::kBallot, mask, vote != 0, 0);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
template <class T> inline unsigned __match_any_sync(unsigned mask, T value) {
  return stand_in::meet_warp(stand_in::Meeting::kMatch, mask, stand_in::bits<uint64_t>(value), 0);
}

template <class T> inline T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  return stand_in::shuffle(mask, value, (stand_in::lane() & -width) | (source & (width - 1)));
}
template <class T> inline T __shfl_up_sync(unsigned mask, T value, unsigned by, int width = warpSize) {
  unsigned lane = stand_in::lane();
  return stand_in::shuffle(mask, value, (lane & (width - 1)) >= by % warpSize ? lane - by % warpSize : lane);
}
template <class T> inline T __shfl_down_sync(unsigned mask, T value, unsigned by, int width = warpSize) {
  unsigned lane = stand_in::lane();
  return stand_in::shuffle(mask, value, (lane & (width - 1)) + by % warpSize < width ? lane + by % warpSize : lane);
}
template <class T> inline T __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize) {
  int lane = stand_in::lane(), source = (lane ^ flip) % warpSize;
  return stand_in::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane);
}

// Memory.

template <class T> inline T __ldg(const T* at) { return *at; }
template <class T> inline T __ldcg(const T* at) { return *at; }
template <class T> inline T __ldcs(const T* at) { return *at; }
template <class T> inline void __stcg(T* at, stand_in::Same<T> value) { *at = value; }
template <class T> inline void __stcs(T* at, stand_in::Same<T> value) { *at = value; }

#define STAND_IN_ATOMIC(name, result)                                            \
  template <class T> STAND_IN_UNWATCHED T name(T* at, stand_in::Same<T> value) { \
    T old = *at;                                                                 \
    *at = result;                                                                \
    return old;                                                                  \
  }
STAND_IN_ATOMIC(atomicAdd, old + value)
STAND_IN_ATOMIC(atomicSub, old - value)
STAND_IN_ATOMIC(atomicMin, value < old ? value : old)
STAND_IN_ATOMIC(atomicMax, value > old ? value : old)
STAND_IN_ATOMIC(atomicAnd, old & value)
STAND_IN_ATOMIC(atomicOr, old | value)
STAND_IN_ATOMIC(atomicXor, old ^ value)
STAND_IN_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
STAND_IN_ATOMIC(atomicExch, value)
template <class T> STAND_IN_UNWATCHED T atomicCAS(T* at, stand_in::Same<T> expected, stand_in::Same<T> value) {
  return atomicExch(at, *at == expected ? value : *at);
}

// Integers.

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int i = 0; i < 32; i++) reversed |= (x >> i & 1) << (31 - i);
  return reversed;
}

// Of a number and NaN they give the number, as fmin and fmax do.
template <class A, class B> inline std::common_type_t<A, B> min(A a, B b) { return b < a || a != a ? b : a; }
template <class A, class B> inline std::common_type_t<A, B> max(A a, B b) { return b > a || a != a ? b : a; }

// Floats. The functions of <math.h> round a little differently from a GPU's.

inline int __float_as_int(float x) { return stand_in::bits<int>(x); }
inline unsigned __float_as_uint(float x) { return stand_in::bits<unsigned>(x); }
inline float __int_as_float(int x) { return stand_in::bits<float>(x); }
inline float __uint_as_float(unsigned x) { return stand_in::bits<float>(x); }
inline long long __double_as_longlong(double x) { return stand_in::bits<long long>(x); }
inline double __longlong_as_double(long long x) { return stand_in::bits<double>(x); }

#define STAND_IN_ROUNDED(letter, T)                                                                       \
  inline T __##letter##add_rn(T a, T b) { return stand_in::rounded(a) + stand_in::rounded(b); }           \
  inline T __##letter##sub_rn(T a, T b) { return stand_in::rounded(a) - stand_in::rounded(b); }           \
  inline T __##letter##mul_rn(T a, T b) { return stand_in::rounded(a * b); }                              \
  inline T __##letter##div_rn(T a, T b) { return a / b; }                                                 \
  inline T __##letter##rcp_rn(T x) { return 1 / x; }                                                      \
  inline T __##letter##sqrt_rn(T x) { return sqrt(x); }                                                   \
  inline T rsqrt(T x) { return 1 / sqrt(x); }
STAND_IN_ROUNDED(f, float)
STAND_IN_ROUNDED(d, double)
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
inline float __double2float_rn(double x) { return x; }
inline float __double2float_ru(double x) { return float(x) < x ? nextafterf(x, INFINITY) : float(x); }
inline float __double2float_rd(double x) { return -__double2float_ru(-x); }
inline float __fdividef(float a, float b) { return a / b; }
inline float rsqrtf(float x) { return rsqrt(x); }
#define __expf expf
#define __logf logf
#define __log2f log2f
#define __powf powf
