// The operands of the distance kernels, and the arithmetic that they share.
#pragma once
#include "common.cuh"

// The numbers of metric.Kind.
enum Kind : i32 {
  kEuclidean = 1, kSquaredEuclidean, kManhattan, kChebyshev, kMinkowski, kCanberra, kBrayCurtis, kHamming,
  kJaccard, kDice, kRussellRao, kDot, kCosine, kCorrelation, kHellinger, kJensenShannon, kKL,
};

struct Metric {
  Kind kind;
  double p;  // Minkowski's order
  i64 width;
};

constexpr double kInfinity = __builtin_huge_val();
constexpr double kNaN = __builtin_nan("");
constexpr double kLn2 = 0.693147180559945309417;

// Under Chebyshev a row's largest value has this weight and the others 1, so a
// score below it shows that neither row's largest value is met.
constexpr double kPeak = 0x1p40;

// A floating-point type and the accuracy promised in it.
template <class T> struct Precision {
  static constexpr bool single = sizeof(T) == 4;
  static constexpr double unit = single ? 0x1p-24 : 0x1p-53;  // the error of one rounding
  static constexpr double relative = single ? 1e-4 : 1e-10, absolute = single ? 1e-5 : 1e-12;
  // Norms in this range leave room to add and multiply weights.
  static constexpr double least = single ? 1e-30 : 1e-280, most = single ? 1e30 : 1e280;
  static constexpr double smallest = single ? 0x1p-149 : 0x1p-1074;
  static constexpr double whole = single ? 0x1p22 : 0x1p51;  // Sums of halves up to here are exact.
};

// Indices of either width. No inner loop of a score reads them, so the choice is free.
struct Ints {
  const void* at;
  bool wide;

  DEVICE i64 operator[](i64 i) const { return wide ? static_cast<const i64*>(at)[i] : static_cast<const i32*>(at)[i]; }
  DEVICE i64 lower_bound(i64 lo, i64 hi, i64 key) const {
    return wide ? ::lower_bound(static_cast<const i64*>(at), lo, hi, key)
                : ::lower_bound(static_cast<const i32*>(at), lo, hi, key);
  }
};

// What it takes to bring a row to size 1 with no overflow or cancellation.
struct Profile {
  double scale;       // a power of two that brings the largest value near 1
  double mean, rest;  // under Correlation, the scaled mean and what rounding left of it; else 0
  double size;        // the scaled row's length or sum, as the metric needs; 0 if it has no direction

  DEVICE double centred(double value) const { return value * scale - mean - rest; }
  DEVICE double normal(double value) const { return centred(value) / size; }
};

// A matrix in compressed rows, with the weights and norms of package metric. An
// irregular row has the norm NaN and weights of 0.
template <class T> struct Rows {
  Ints pointers, columns;
  const T* values;
  T *weights, *norms;
  Profile* profiles;
  i64 count;
};

template <class T> struct alignas(2 * sizeof(T)) Posting {
  i32 row;
  T weight;
};

// The weights of a matrix by column. Each column has a list of postings, and a
// frequent one also a panel: its weight in every row.
template <class T> struct Table {
  Rows<T> rows;
  Ints columns;  // of each posting, rising; a search in it stands in for pointers as long as the width
  Posting<T>* postings;
  i32* panels_before;  // each posting
  T* panels;
  i64 nnz;
  i64 frequent;  // the postings from which on a column has a panel
  i64 stride;    // between panels: the rows, rounded up to whole tiles
};

// A sum that keeps what each addition rounds away, so its error does not grow with the length.
struct Total {
  double sum = 0, lost = 0;

  DEVICE void add(double x) {
    double next = sum + x, taken = next - sum;
    lost += (sum - (next - taken)) + (x - taken);
    sum = next;
  }
  DEVICE double warp_sum() const { return warp_reduce(fabs(sum) < kInfinity ? sum + lost : sum, Sum()); }
};

DEVICE double scale_for(double largest) { return ldexp(1.0, -ilogb(fmin(fmax(largest, 0x1p-1000), 0x1p1000))); }

// These two are long, so all their uses share one copy.
static __device__ __noinline__ double logarithm(double x) { return log(x); }
static __device__ __noinline__ double power(double x, double p) {
  if (p == 3) return x * x * x;
  if (p == 4) return x * x * (x * x);
  if (p == 0.5) return sqrt(x);
  if (p == 1.5) return x * sqrt(x);
  return pow(x, p);
}

// A kernel that gives each warp one task finds its number here.
DEVICE i64 warp_task() { return i64(blockIdx.x) * kBlockWarps + warp_id(); }

// Spreads i = lo to hi-1 over the lanes of a warp.
#define FOR_LANES(i, lo, hi) _Pragma("unroll 1") for (i64 i = (lo) + lane_id(); i < (hi); i += kWarp)
