// Scores one query against a table, a tile of rows at a time. A warp owns the tile:
// panels are added in its registers, and postings in its part of shared memory. The
// order of the additions depends on the query and the table alone, with no atomics.
#pragma once
#include "distance_rows.cuh"

constexpr int kTileBytes = 2048;
constexpr int kLeastRun = 64;  // Longer sums go in runs, since an error grows with the additions in a row.
constexpr i32 kNoRow = 0x7fffffff;

// A lane's scores in a tile: a vector of neighbouring rows in each stripe.
template <class T> struct Scores {
  static constexpr int kRows = kTileBytes / sizeof(T), kVector = 16 / sizeof(T), kOwn = kRows / kWarp;
  using Pack = Vector<T, kVector>;

  T at[kOwn];

  // Which row of the tile score j is for.
  static DEVICE int row(int j) { return (j / kVector * kWarp + lane_id()) * kVector + j % kVector; }

  // Calls visit(j, value) with this lane's values in an array for the whole tile.
  template <class F> static DEVICE void read(const T* tile, F visit) {
#pragma unroll
    for (int j = 0; j < kOwn; j += kVector) {
      Pack pack = reinterpret_cast<const Pack*>(tile)[j / kVector * kWarp + lane_id()];
#pragma unroll
      for (int i = 0; i < kVector; i++) visit(j + i, pack.at[i]);
    }
  }

  template <class F> static DEVICE void write(T* tile, F value) {
#pragma unroll
    for (int j = 0; j < kOwn; j += kVector) {
      Pack pack;
#pragma unroll
      for (int i = 0; i < kVector; i++) pack.at[i] = value(j + i);
      reinterpret_cast<Pack*>(tile)[j / kVector * kWarp + lane_id()] = pack;
    }
  }

  DEVICE void clear() {
#pragma unroll
    for (int j = 0; j < kOwn; j++) at[j] = 0;
  }
};

// The operations of package score, on a query's weight a, never 0, and a row's weight b.
enum Op { kProduct, kSignedMin, kCloseness, kMatch, kPower, kEntropy };

DEVICE Op op_of(Kind kind) {
  switch (kind) {
    case kManhattan: case kBrayCurtis: return kSignedMin;
    case kCanberra: return kCloseness;
    case kHamming: return kMatch;
    case kMinkowski: return kPower;
    case kJensenShannon: return kEntropy;
    default: return kProduct;
  }
}

template <class T> DEVICE T signed_min(T a, T b) { return fmax(T(0), fmin(fabs(a), a < 0 ? -b : b)); }
template <class T> DEVICE T closeness(T a, T b) { return b == 0 ? 0 : 1 - fabs(a - b) / (fabs(a) + fabs(b)) / 2; }
template <class T> DEVICE T matching(T a, T b) { return b == 0 ? T(0) : a == b ? T(1) : T(0.5); }

// The last two operations cost too much to spend on a panel's zeros, and b is not 0 for them.
template <class T> DEVICE T combine(Op op, double p, T a, T b) {
  if (op == kSignedMin) return signed_min(a, b);
  if (op == kCloseness) return closeness(a, b);
  if (op == kMatch) return matching(a, b);
  double x = a, y = b;
  if (op == kPower) return T((power(fabs(x), p) + power(fabs(y), p) - power(fabs(x - y), p)) / 2);
  return T((x * logarithm((x + y) / x) + y * logarithm((x + y) / y)) * (0.5 / kLn2));
}

DEVICE bool is_untouched(float sum) { return __float_as_int(sum) == __float_as_int(-0.0f); }
DEVICE bool is_untouched(double sum) { return __double_as_longlong(sum) == __double_as_longlong(-0.0); }

// Where one entry of a query stands in the table.
template <class T> struct Cursor {
  i64 at;         // the next posting, or the start of a panel
  i32 row, left;  // that posting's row, and the postings from it on
  T weight;
};

template <class T> struct Accumulator {
  using Tile = Scores<T>;

  Cursor<T>* cursors;  // room for the query's entries: those in lists from the front, in panels from the back
  int length, lists, panels, run;
  Op op;

  Accumulator() = default;
  DEVICE Accumulator(Kind kind, Cursor<T>* room, int entries)
      : cursors(room), length(entries), lists(0), panels(0), op(op_of(kind)) {
    for (run = kLeastRun; run < length / run; run *= 2) {}
    warp_reset();
  }

  // The tile in shared memory; -0 where nothing was added.
  static DEVICE T* sums() {
    __shared__ typename Tile::Pack tiles[kBlockWarps][kTileBytes / 16];
    return reinterpret_cast<T*>(tiles[warp_id()]);
  }

  // The most additions that a part of a score goes through.
  DEVICE int depth() const { return (length < run ? length : run) + length / run + 2; }

  DEVICE void warp_reset() const {
    Tile::write(sums(), [](int) { return T(-0.0); });
    __syncwarp();
  }

  // Finds the query's entries, which start at entry, in the table from a row on. A barrier must follow.
  DEVICE void warp_seek(const Table<T>& t, const Rows<T>& queries, i64 entry, i32 first_row) {
    for (int from = 0; from < length; from += kWarp) {
      int i = from + lane_id();
      T weight = i < length ? queries.weights[entry + i] : T(0);
      i64 lo = 0, hi = 0;
      if (weight != 0) {
        i64 column = queries.columns[entry + i];
        lo = t.columns.lower_bound(0, t.nnz, column);
        hi = t.columns.lower_bound(lo, Min()(t.nnz, lo + t.rows.count), column + 1);
      }
      bool in_panel = hi - lo >= t.frequent, in_list = lo < hi && !in_panel;
      u32 in_panels = __ballot_sync(kAllLanes, in_panel), in_lists = __ballot_sync(kAllLanes, in_list);
      if (in_panel) cursors[length - 1 - panels - __popc(in_panels & lanes_below())] = {t.panels_before[lo] * t.stride, 0, 0, weight};
      if (in_list) {
        for (i64 end = first_row > 0 ? hi : lo; lo < end;) {
          i64 middle = lo + (end - lo) / 2;
          if (t.postings[middle].row < first_row) lo = middle + 1;
          else end = middle;
        }
        cursors[lists + __popc(in_lists & lanes_below())] = {lo, lo < hi ? t.postings[lo].row : kNoRow, i32(hi - lo), weight};
      }
      panels += __popc(in_panels);
      lists += __popc(in_lists);
    }
  }

  // Scores the tile that starts at a row; tiles must come in order. If asked to mark,
  // it returns a bit for each of the lane's rows that shares a column with the query.
  DEVICE u32 warp_score(const Table<T>& t, double p, i32 first, bool mark, Tile& own) const {
    u32 met = 0;
    own.clear();
    for (int i = 0; i < panels; i++) {
      if (i > 0 && (i & (run - 1)) == 0) {
        Tile::read(sums(), [&](int j, T sum) { own.at[j] += sum; });
        Tile::write(sums(), [&](int j) { return own.at[j]; });
        own.clear();
      }
      Cursor<T> c = cursors[length - 1 - i];
      const T* panel = t.panels + c.at + first;
      add_panel(panel, c.weight, own);
      if (mark) Tile::read(panel, [&](int j, T b) { met |= u32(b != 0) << j; });
    }
    if (panels > run) warp_drain(false, own);
    for (int from = 0; from < lists; from += run) {
      bool added = false;
      for (int i = from; i < lists && i < from + run; i += kWarp) added |= warp_add_lists(t, p, i, first);
      if (added) met |= warp_drain(mark, own);
    }
    return met;
  }

  DEVICE void add_panel(const T* panel, T a, Tile& own) const {
    if (op == kProduct) Tile::read(panel, [&](int j, T b) { own.at[j] = fma(a, b, own.at[j]); });
    else if (op == kSignedMin) Tile::read(panel, [&](int j, T b) { own.at[j] += signed_min(a, b); });
    else if (op == kCloseness) Tile::read(panel, [&](int j, T b) { own.at[j] += closeness(a, b); });
    else Tile::read(panel, [&](int j, T b) { own.at[j] += matching(a, b); });
  }

  // Moves the sums in shared memory to the registers.
  DEVICE u32 warp_drain(bool mark, Tile& own) const {
    u32 met = 0;
    if (mark) Tile::read(sums(), [&](int j, T sum) { met |= u32(!is_untouched(sum)) << j; });
    Tile::read(sums(), [&](int j, T sum) { own.at[j] += sum; });
    warp_reset();
    return met;
  }

  // Each lane looks at one cursor, and the whole warp walks those that reach into the tile.
  // The rows of one list differ, so its lanes never add to the same sum.
  DEVICE bool warp_add_lists(const Table<T>& t, double p, int from, i32 first) const {
    i32 end = first + Tile::kRows;
    Cursor<T> mine = {0, kNoRow, 0, 0};
    if (from + lane_id() < lists) mine = cursors[from + lane_id()];
    bool moves = mine.row < end;
    u32 active = __ballot_sync(kAllLanes, moves);
    for (u32 rest = active; rest; rest &= rest - 1) {
      int owner = __ffs(rest) - 1;
      const Posting<T>* list = t.postings + __shfl_sync(kAllLanes, mine.at, owner);
      i32 left = __shfl_sync(kAllLanes, mine.left, owner), taken = 0, inside;
      T a = __shfl_sync(kAllLanes, mine.weight, owner);
      Posting<T> b;
      do {
        b = {kNoRow, 0};
        if (taken + lane_id() < left) b = list[taken + lane_id()];
        if (b.row < end && b.weight != 0) {
          T& sum = sums()[b.row - first];
          sum = (op == kProduct ? fma(a, b.weight, sum) : sum + combine(op, p, a, b.weight)) + T(0);  // never -0
        }
        taken += inside = __popc(__ballot_sync(kAllLanes, b.row < end));
      } while (inside == kWarp);
      i32 next = __shfl_sync(kAllLanes, b.row, inside);
      if (lane_id() == owner) mine = {mine.at + taken, next, left - taken, a};
      __syncwarp();
    }
    if (moves) cursors[from + lane_id()] = mine;
    return active != 0;
  }
};
