// Pairwise distances and searches. A task is one query against one part of a table's
// rows, and has a warp to itself, so no kernel here has a barrier for the block.
#include "distance_exact.cuh"
#include "distance_scorer.cuh"
#include "distance_accumulator.cuh"
#include "distance_select.cuh"

constexpr int kSharedCandidates = 64;  // for each warp
constexpr i64 kLongestQuery = 1 << 30;  // that is scored

// Asks for enough resident blocks to hide the latency of the walks.
#define SWEEP_KERNEL extern "C" __global__ void __launch_bounds__(kBlockThreads, 3)

// Some consecutive queries.
template <class T> struct Batch {
  Rows<T> queries;
  Pairing pairing;
  const i32* order;    // in which they start; null for their own
  Cursor<T>* cursors;  // for each part, one for each of their entries
  i64 first, count, first_entry, entries;
  i64 parts, part_rows;  // A part is whole tiles.
};

// Sorting by these keys starts long queries first, and gives a block's warps like work.
KERNEL length_keys(i32* keys, Ints pointers, i64 first, i64 count) {
  FOR_EACH(i, count) {
    float length = float(pointers[first + i + 1] - pointers[first + i] + 1);
    keys[i] = 255 - ((__float_as_int(length) - __float_as_int(1.0f)) >> 21);  // four steps to an octave
  }
}

template <class T> struct Task {
  i64 query, part, entry, length;
  i32 first, end;  // rows

  Task() = default;
  DEVICE Task(const Batch<T>& b, i64 rows) {
    i64 turn = warp_task() % b.count;
    query = b.first + (b.order ? b.order[turn] : turn);
    part = warp_task() / b.count;
    entry = b.queries.pointers[query];
    length = b.queries.pointers[query + 1] - entry;
    first = i32(part * b.part_rows);
    end = i32(Min()(rows, first + b.part_rows));
  }
};

// What stays the same through a task, for all its lanes.
template <class T> struct Setup {
  Task<T> task;
  Accumulator<T> accumulator;
  Scorer<T> scorer;
  bool blank;  // The query is all zero, under a metric that puts such rows at 0 from each other.
};

// The setup lies in shared memory, which leaves registers for more warps.
template <class T> DEVICE const Setup<T>& warp_set_up(const Table<T>& t, const Batch<T>& b) {
  __shared__ Setup<T> setups[kBlockWarps];
  Kind kind = b.pairing.metric.kind;
  Task<T> task(b, t.rows.count);
  Accumulator<T> accumulator(kind, b.cursors + task.part * b.entries + (task.entry - b.first_entry),
                             int(Min()(task.length, kLongestQuery)));
  Scorer<T> scorer(b.pairing, task.length < kLongestQuery ? b.queries.norms[task.query] : T(kNaN), accumulator.depth());
  bool blank = (kind == kBrayCurtis || kind == kJaccard || kind == kDice || kind >= kCosine) &&
               b.queries.profiles[task.query].size == 0;
  if (!scorer.refines_all()) accumulator.warp_seek(t, b.queries, task.entry, task.first);
  if (lane_id() == 0) setups[warp_id()] = {task, accumulator, scorer, blank};
  __syncwarp();  // also for the cursors
  return setups[warp_id()];
}

// A task under way.
template <class T> struct Sweep {
  const Table<T>& table;
  const Batch<T>& batch;
  const Task<T>& task;
  const Accumulator<T>& accumulator;
  const Scorer<T>& scorer;
  const bool& blank;

  DEVICE Sweep(const Table<T>& t, const Batch<T>& b) : Sweep(t, b, warp_set_up(t, b)) {}
  DEVICE Sweep(const Table<T>& t, const Batch<T>& b, const Setup<T>& setup)
      : table(t), batch(b), task(setup.task), accumulator(setup.accumulator), scorer(setup.scorer), blank(setup.blank) {}

  DEVICE u32 warp_score(i32 first, bool mark, Scores<T>& own) {
    u32 met = accumulator.warp_score(table, batch.pairing.metric.p, first, mark, own);
    if (blank) {
      FOR_LANES(row, first, Min()(task.end, first + Scores<T>::kRows))
        accumulator.sums()[row - first] = table.rows.profiles[row].size == 0;
      __syncwarp();
      accumulator.warp_drain(false, own);
    }
    return met;
  }

  // Gives each lane that has a row to refine its exact rank, and whether it shares a column.
  DEVICE void warp_refine(bool refine, i32 row, T& rank, bool& shared) const {
    Metric m = batch.pairing.metric;
    for (u32 rest = __ballot_sync(kAllLanes, refine); rest; rest &= rest - 1) {
      int owner = __ffs(rest) - 1;
      Exact exact = warp_exact(m, row_of(batch.queries, task.query), row_of(table.rows, __shfl_sync(kAllLanes, row, owner)));
      if (lane_id() == owner) rank = T(m.kind == kDot ? -exact.distance : exact.distance), shared = exact.shared;
    }
  }
};

// Neither way gives -0.
template <class T> DEVICE T distance_of(Kind kind, T rank) { return kind == kDot ? 0 - rank : rank + 0; }

// Writes the batch's distances; the strides of out count elements.
template <class T> DEVICE void pairwise(const Table<T>& table, const Batch<T>& batch, T* out, i64 query_stride, i64 row_stride) {
  if (warp_task() >= batch.count * batch.parts) return;
  Sweep<T> s(table, batch);
  Metric m = batch.pairing.metric;
  out += (s.task.query - batch.first) * query_stride;
  for (i32 first = s.task.first; first < s.task.end; first += Scores<T>::kRows) {
    Scores<T> own;
    s.warp_score(first, false, own);
    // Through shared memory, so that neighbouring lanes write neighbouring distances.
    own.write(s.accumulator.sums(), [&](int j) { return own.at[j]; });
    __syncwarp();
#pragma unroll 1
    for (i32 from = first; from < Min()(s.task.end, first + own.kRows); from += kWarp) {
      i32 row = from + lane_id();
      T score = s.accumulator.sums()[row - first], norm = table.rows.norms[row], rank = 0;
      bool present = row < s.task.end, refine = s.scorer.to_refine.passes(score, norm), shared;
      if (!refine) rank = s.scorer.rank(m, score, norm);
      s.warp_refine(present && refine, row, rank, shared);
      if (present) out[row * row_stride] = distance_of(m.kind, rank);
    }
    __syncwarp();
    s.accumulator.warp_reset();
  }
}

struct Goal {
  double radius;       // the largest rank
  const u32* allowed;  // a bit for each row; null for all
  i32 k;
  bool overlapping, skips_self;
};

// A sorted list for each task, query after query and part after part.
template <class T> struct Lists {
  Candidate<T>* items;  // null to count only
  const i64* starts;    // from an earlier count; null where each list has the same room
  i32* sizes;
  i64 room;

  DEVICE Candidate<T>* of(i64 list) const { return items + (starts ? starts[list] : list * room); }
};

// Offers the rows of a tile whose bits are set in each lane's near. Their scores are in shared memory.
template <class T>
DEVICE void warp_offer_rows(const Sweep<T>& s, const Goal& goal, i32 first, u32 near, u32 met, Selection<T>& best) {
  Metric m = s.batch.pairing.metric;
  for (; __any_sync(kAllLanes, near != 0); near &= near - 1) {
    int j = near ? __ffs(near) - 1 : 0;
    Candidate<T> c = {T(m.kind == kDot ? -kInfinity : 0), first + Scores<T>::row(j)};  // at its best
    bool wanted = near && c.row < s.task.end && c.before(best.bar) && !(goal.skips_self && c.row == s.task.query) &&
                  (!goal.allowed || (goal.allowed[c.row / 32] >> c.row % 32 & 1));
    T score = s.accumulator.sums()[c.row - first], norm = s.table.rows.norms[c.row];
    bool refine = s.scorer.to_refine.passes(score, norm), shared = met >> j & 1;
    if (wanted && !refine) c.rank = s.scorer.rank(m, score, norm);
    s.warp_refine(wanted && refine, c.row, c.rank, shared);
    best.warp_offer(wanted && (shared || !goal.overlapping), c);
  }
}

template <class T> DEVICE void search(const Table<T>& table, const Batch<T>& batch, const Goal& goal, const Lists<T>& lists) {
  __shared__ Candidate<T> near_at_hand[kBlockWarps][kSharedCandidates];
  if (warp_task() >= batch.count * batch.parts) return;
  Sweep<T> s(table, batch);
  auto list = [&] { return (s.task.query - batch.first) * batch.parts + s.task.part; };
  bool at_hand = goal.k <= kSharedCandidates - kWarp;
  Selection<T> best = {lists.items ? lists.of(list()) : nullptr, goal.k, i32(lists.room), {T(goal.radius), kNoRow}};
  if (at_hand) best.items = near_at_hand[warp_id()], best.room = kSharedCandidates;

  Filter<T> filter;
  i32 filtered_for = -1;  // the row of the bar
  for (i32 first = s.task.first; first < s.task.end; first += Scores<T>::kRows) {
    // A tie with the k-th best loses from here on, since its row is later.
    if (best.full && best.bar.rank == 0 && batch.pairing.metric.kind != kDot) break;
    if (filtered_for != best.bar.row) filter = s.scorer.filter(batch.pairing, best.bar.rank, !best.full);
    filtered_for = best.bar.row;

    Scores<T> own;
    u32 met = s.warp_score(first, goal.overlapping, own), near = 0;
    own.read(table.rows.norms + first, [&](int j, T norm) { near |= u32(filter.passes(own.at[j], norm)) << j; });
    if (goal.overlapping && !s.scorer.refines_all()) {
      u32 irregular = 0;
      own.read(table.rows.norms + first, [&](int j, T norm) { irregular |= u32(norm != norm) << j; });
      near &= met | irregular;
    }
    if (!__any_sync(kAllLanes, near != 0)) continue;
    own.write(s.accumulator.sums(), [&](int j) { return own.at[j]; });  // Registers cannot be indexed.
    warp_offer_rows(s, goal, first, near, met, best);
    s.accumulator.warp_reset();
    if (!best.full && best.size >= best.k) best.warp_prune();
  }

  if (lists.items) best.warp_prune();
  if (at_hand && lane_id() < best.size) lists.of(list())[lane_id()] = best.items[lane_id()];
  if (lane_id() == 0) lists.sizes[list()] = best.size;
}

// Writes the total of each group of sizes, at most k, and a 0 after the last.
KERNEL total_sizes(i64* totals, const i32* sizes, i64 groups, i64 group, i64 k) {
  FOR_EACH(i, groups + 1) {
    i64 total = 0;
    for (i64 j = 0; i < groups && j < group && total < k; j++) total += sizes[i * group + j];
    totals[i] = Min()(total, k);
  }
}

// distance.Neighbor
template <class T> struct Neighbor {
  i64 row;
  T distance;
};

// Merges the lists of each query into out, from its start on. A warp takes a list, and an
// item's position is the number of items before it in all of them.
template <class T> DEVICE void merge_lists(Neighbor<T>* out, const i64* starts, const Lists<T>& lists, i64 count, i64 parts, Kind kind) {
  i64 list = warp_task(), query = list / parts;
  if (query >= count) return;
  FOR_LANES(i, 0, lists.sizes[list]) {
    Candidate<T> item = lists.of(list)[i];
    i64 position = starts[query] + i, end = starts[query + 1];
    for (i64 other = query * parts; other < (query + 1) * parts && position < end; other++) {
      const Candidate<T>* items = lists.of(other);
      i32 lo = 0, hi = other == list ? 0 : lists.sizes[other];
      while (lo < hi) {
        i32 middle = lo + (hi - lo) / 2;
        if (items[middle].before(item)) lo = middle + 1;
        else hi = middle;
      }
      position += lo;
    }
    if (position < end) out[position] = {item.row, distance_of(kind, item.rank)};
  }
}

#define DISTANCE(T)                                                                                              \
  SWEEP_KERNEL pairwise_##T(Table<T> table, Batch<T> batch, T* out, i64 query_stride, i64 row_stride) {          \
    pairwise(table, batch, out, query_stride, row_stride);                                                       \
  }                                                                                                              \
  SWEEP_KERNEL search_##T(Table<T> table, Batch<T> batch, Goal goal, Lists<T> lists) {                           \
    search(table, batch, goal, lists);                                                                           \
  }                                                                                                              \
  KERNEL merge_lists_##T(Neighbor<T>* out, const i64* starts, Lists<T> lists, i64 count, i64 parts, Kind kind) { \
    merge_lists(out, starts, lists, count, parts, kind);                                                         \
  }
DISTANCE(float32)
DISTANCE(float64)
