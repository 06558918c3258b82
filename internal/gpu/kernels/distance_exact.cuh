// The distance of one pair by its definition, as metric.Exact gives it: in scaled
// doubles, safe from overflow, underflow and cancellation. A warp shares the work.
#pragma once
#include "distance_rows.cuh"

template <class T> struct Row {
  Ints columns;
  const T* values;
  i64 lo, hi;
  const Profile* profile;
};

template <class T> DEVICE Row<T> row_of(const Rows<T>& rows, i64 i) {
  return {rows.columns, rows.values, rows.pointers[i], rows.pointers[i + 1], rows.profiles + i};
}

// Calls visit(x, y) on some lane for each column where either row is not 0.
template <class T, class F> DEVICE void each_column(const Row<T>& a, const Row<T>& b, F visit) {
  i64 in_a = a.hi - a.lo;
  FOR_LANES(i, 0, in_a + b.hi - b.lo) {
    bool of_a = i < in_a;
    Row<T> own = of_a ? a : b, other = of_a ? b : a;
    i64 entry = own.lo + (of_a ? i : i - in_a), column = own.columns[entry];
    i64 match = other.columns.lower_bound(other.lo, other.hi, column);
    double value = own.values[entry];
    double met = match < other.hi && other.columns[match] == column ? other.values[match] : T(0);
    if (value != 0 && (of_a || met == 0)) visit(of_a ? value : 0, of_a ? met : value);
  }
}

// What the first pass over a pair finds.
struct Overlap {
  double gap = 0;                      // the largest difference
  i64 unequal = 0, one = 0, both = 0;  // columns that differ, where one row is not 0, and where neither is
};

template <class T> DEVICE Overlap warp_overlap(const Row<T>& a, const Row<T>& b) {
  Overlap o;
  each_column(a, b, [&](double x, double y) {
    o.gap = fmax(o.gap, fabs(x - y));
    o.unequal += x != y;
    o.one += x == 0 || y == 0;
    o.both += x != 0 && y != 0;
  });
  return {warp_reduce(o.gap, Max()), warp_reduce(o.unequal, Sum()), warp_reduce(o.one, Sum()), warp_reduce(o.both, Sum())};
}

DEVICE double squared(double x) { return x * x; }

DEVICE double jensen_shannon_part(double p, double q) {
  if (p == q) return 0;
  double lean = fabs(p - q) / (p + q);
  return lean < 1 ? fmax(p, q) * log1p(lean) + fmin(p, q) * log1p(-lean) : (p + q) * kLn2;
}

// One column's part of the sum. Differences are measured in the given unit.
DEVICE double part_of(Metric m, const Profile& a, const Profile& b, double unit, double x, double y) {
  switch (m.kind) {
    case kEuclidean: case kSquaredEuclidean: return squared((x - y) / unit);
    case kManhattan: case kBrayCurtis: return fabs(x - y) / unit;
    case kMinkowski: return power(fabs(x - y) / unit, m.p);
    case kDot: return (x * a.scale) * (y * b.scale);
    case kCanberra:
      if (fabs(x) + fabs(y) == kInfinity) x /= 2, y /= 2;
      return fabs(x - y) / (fabs(x) + fabs(y));
    default: break;
  }
  double p = a.normal(x), q = b.normal(y);
  if (m.kind == kHellinger) return squared(sqrt(p) - sqrt(q));
  if (m.kind == kJensenShannon) return jensen_shannon_part(p, q);
  if (m.kind != kKL) return squared(p - q);
  if (y == 0) return kInfinity;
  if (p == 0) return 0;
  // A tiny quotient has lost its digits, but not its logarithm.
  return p * (q < 1e-300 ? logarithm(p) - logarithm(y) - logarithm(b.scale) + logarithm(b.size) : logarithm(p / q));
}

DEVICE double by_sum(Metric m, const Profile& a, const Profile& b, const Overlap& o, double unit, double sum) {
  switch (m.kind) {
    case kEuclidean: return unit * sqrt(sum);
    case kMinkowski: return unit * power(sum, 1 / m.p);
    case kBrayCurtis: return fmin(1.0, sum / (a.size / (a.scale * unit) + b.size / (b.scale * unit)));
    case kDot: return ldexp(sum, -ilogb(a.scale) - ilogb(b.scale));
    case kCosine: case kCorrelation:
      return fmin(2.0, (sum + (m.width - o.one - o.both) * squared(a.normal(0) - b.normal(0))) / 2);
    case kHellinger: case kJensenShannon: return sqrt(fmin(fmax(sum / 2, 0.0), m.kind == kHellinger ? 1 : kLn2));
    default: return fmax(sum, 0.0);
  }
}

struct Exact {
  double distance;
  bool shared;  // whether the rows share a column
};

// Rare and long, so it stays out of line.
template <class T> __device__ __noinline__ Exact warp_exact(Metric m, Row<T> a, Row<T> b) {
  Overlap o = warp_overlap(a, b);
  bool shared = o.both > 0;
  if (m.kind == kRussellRao) return {double(m.width - o.both) / m.width, shared};
  if (m.kind != kDot && o.unequal == 0) return {0, shared};

  Profile x = *a.profile, y = *b.profile;
  double unit = 1;
  switch (m.kind) {
    case kHamming: return {double(o.unequal) / m.width, shared};
    case kJaccard: case kDice: return {double(o.one) / (o.one + (m.kind == kDice ? 2 : 1) * o.both), shared};
    case kChebyshev: return {o.gap, shared};
    case kEuclidean: unit = 1 / scale_for(o.gap); break;
    case kBrayCurtis: unit = 1 / fmin(x.scale, y.scale); break;
    case kMinkowski:  // Below order 1 powers cannot overflow, and quotients could underflow.
      if (m.p > 1 && o.gap < kInfinity) unit = o.gap;
      break;
    case kCosine: case kCorrelation: case kHellinger: case kJensenShannon: case kKL:
      if (x.size > 0 && y.size > 0) break;
      return {x.size == y.size ? 0 : m.kind == kKL ? kInfinity : m.kind == kJensenShannon ? sqrt(kLn2) : 1, shared};
    default: break;
  }
  Total total;
  each_column(a, b, [&](double u, double v) { total.add(part_of(m, x, y, unit, u, v)); });
  return {by_sum(m, x, y, o, unit, total.warp_sum()), shared};
}
