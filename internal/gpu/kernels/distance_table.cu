// Prepares matrices for distance.cu: weighs their rows as metric.Weigh does, and
// lays the weights out by column.
#include "distance_rows.cuh"

// Facts about a whole matrix.
struct Survey {
  u64 largest_norm;  // the bits of a double, which order as it does
  u32 negative, not_finite;
};

constexpr double kFaint = 0x1p-62;  // the least weight whose square is a normal float
constexpr double kMostOffset = 4;   // The error of a correlation grows with its rows' norms.

// One row, as all lanes of a warp see it.
template <class T> struct RowFacts {
  const T* values;
  i64 length, nonzeros;
  i64 peak;  // the position of one largest value
  double least, most, largest;

  template <class F> DEVICE double warp_sum(F of) const {
    Total total;
    FOR_LANES(i, 0, length) total.add(of(double(values[i])));
    return total.warp_sum();
  }
};

template <class T> DEVICE RowFacts<T> warp_facts(const T* values, i64 length, Survey* survey) {
  i64 nonzeros = 0, peak = 0;
  double least = kInfinity, most = -kInfinity, size = 0;
  bool finite = true;
  FOR_LANES(i, 0, length) {
    double v = values[i];
    finite &= fabs(v) < kInfinity;
    nonzeros += v != 0;
    least = fmin(least, v);
    most = fmax(most, v);
    if (fabs(v) >= size) size = fabs(v), peak = i;
  }
  if (!finite) atomicOr(&survey->not_finite, 1u);
  least = warp_reduce(least, Min());
  most = warp_reduce(most, Max());
  if (least < 0 && lane_id() == 0) atomicOr(&survey->negative, 1u);
  double largest = warp_reduce(size, Max());
  return {values, length, warp_reduce(nonzeros, Sum()), warp_reduce(size == largest ? peak : 0, Max()), least, most, largest};
}

template <class T> DEVICE Profile warp_profile(Metric m, const RowFacts<T>& row) {
  Profile p{scale_for(row.largest), 0, 0, 0};
  double absent = double(m.width - row.length);
  if (m.kind == kCorrelation) {
    if (absent == 0 && row.least == row.most) return p;
    p.mean = row.warp_sum([&](double v) { return p.centred(v); }) / m.width;
    p.rest = (row.warp_sum([&](double v) { return p.centred(v); }) - absent * p.mean) / m.width;
  }
  bool squared = m.kind == kCosine || m.kind == kCorrelation;
  double sum = row.warp_sum([&](double v) { return squared ? p.centred(v) * p.centred(v) : fabs(p.centred(v)); });
  p.size = squared ? sqrt(sum + absent * p.centred(0) * p.centred(0)) : sum;
  return p;
}

// Where a distance is a sum over columns, the norm is half the row's distance from zero.
template <class T> DEVICE double warp_norm(Metric m, const RowFacts<T>& row, const Profile& p) {
  using Limits = Precision<T>;
  // A row of zeros scores 1 with its like, and these norms put it at 0 from them.
  if (row.nonzeros == 0) return m.kind == kKL ? 1 : m.kind == kBrayCurtis || m.kind == kJaccard || m.kind == kDice ? 0.5 : 0;
  double count = row.nonzeros <= Limits::whole ? double(row.nonzeros) : kNaN, norm;
  switch (m.kind) {
    case kEuclidean: case kSquaredEuclidean: case kDot: case kMinkowski:
      // Below the order 1, a modest norm may hide a value whose difference from another overflows.
      if (T(2 * row.largest) == T(kInfinity)) return kNaN;
      norm = row.warp_sum([&](double v) { return m.kind == kMinkowski ? power(fabs(v), m.p) : v * v; }) / 2;
      break;
    case kManhattan: case kBrayCurtis: norm = p.size / p.scale / 2; break;
    case kCanberra: return row.largest <= Limits::most ? count / 2 : kNaN;
    case kHamming: case kJaccard: case kDice: case kRussellRao: return count / 2;
    case kKL: return count;
    case kChebyshev: return row.largest;
    case kCorrelation:
      // The weights of a full row are centred. The others keep their mean, whose length this is.
      norm = row.nonzeros == m.width ? 0 : sqrt(double(m.width)) * p.mean / p.size;
      return p.size > 0 && fabs(norm) <= kMostOffset ? norm : kNaN;
    default: return 0;
  }
  return Limits::least <= norm && norm <= Limits::most ? norm : kNaN;
}

// The weight of a value that is not 0 is not 0 either.
template <class T> DEVICE double weight_of(Metric m, const RowFacts<T>& row, const Profile& p, i64 k) {
  double value = row.values[k];
  switch (m.kind) {
    case kJaccard: case kDice: case kRussellRao: case kKL: return 1;
    case kChebyshev: return k == row.peak ? kPeak : 1;
    case kCosine: case kCorrelation: case kHellinger: case kJensenShannon: break;
    default: return value;
  }
  double weight = (row.nonzeros == m.width ? p.centred(value) : value * p.scale) / p.size;
  if (m.kind == kHellinger) weight = sqrt(weight);
  return fabs(weight) < kFaint ? kFaint : weight;
}

// A warp takes a row.
template <class T> DEVICE void weigh_rows(Rows<T> rows, Metric m, Survey* survey) {
  i64 i = warp_task();
  if (i >= rows.count) return;
  i64 first = rows.pointers[i];
  RowFacts<T> row = warp_facts(rows.values + first, rows.pointers[i + 1] - first, survey);
  Profile profile = warp_profile(m, row);
  double norm = warp_norm(m, row, profile);
  FOR_LANES(k, 0, row.length) rows.weights[first + k] = row.values[k] == 0 || norm != norm ? T(0) : T(weight_of(m, row, profile, k));
  if (lane_id() > 0) return;
  rows.norms[i] = T(norm);
  rows.profiles[i] = profile;
  if (fabs(norm) > 0) atomicMax(&survey->largest_norm, u64(__double_as_longlong(fabs(norm))));
}

DEVICE bool starts_panel(Ints columns, i64 nnz, i64 frequent, i64 k) {
  return frequent <= nnz - k && columns[k + frequent - 1] == columns[k] && (k == 0 || columns[k - 1] != columns[k]);
}

// The prefix sum of these marks is Table::panels_before.
KERNEL mark_panels(i32* marks, Ints columns, i64 nnz, i64 frequent) {
  FOR_EACH(k, nnz + 1) marks[k] = starts_panel(columns, nnz, frequent, k);
}

// Posting k is entry order[k] of the rows. The panels start as zeros.
template <class T> DEVICE void fill_table(Table<T> t, Ints order) {
  FOR_EACH(k, t.nnz) {
    i64 entry = order[k], row = t.rows.pointers.lower_bound(1, t.rows.count, entry + 1) - 1;
    T weight = t.rows.weights[entry];
    t.postings[k] = {i32(row), weight};
    if (!t.panels) continue;
    i64 first = t.columns.lower_bound(k < t.rows.count ? 0 : k - t.rows.count, k, t.columns[k]);
    if (starts_panel(t.columns, t.nnz, t.frequent, first)) t.panels[t.panels_before[first] * t.stride + row] = weight;
  }
}

#define DISTANCE_TABLE(T)                                                                            \
  KERNEL weigh_rows_##T(Rows<T> rows, Metric m, Survey* survey) { weigh_rows(rows, m, survey); }     \
  KERNEL fill_table_##T(Table<T> table, Ints order) { fill_table(table, order); }
DISTANCE_TABLE(float32)
DISTANCE_TABLE(float64)
