// Sparse times dense. Each element of the result is summed in an order that the operands alone decide.
#include "operands.cuh"

// One launch computes the columns from first up to end. Rows that several threads share
// leave their parts in an array of (members, slots, end - first) for join_parts.
template <class T> struct Product {
  SparseRows<T> a;
  DenseRows<T> x;
  Finish<T> finish;
  DenseRows<i64> winners;  // the column of a that gave each maximum or minimum
  double sign;             // 1 for maxima, -1 for minima
  i64 first, end;
  void* parts;
  i64 slots;

  template <class State> DEVICE State& part(i64 slot, i64 column) const {
    i64 chunks = (end - first + kChunk<T> - 1) / kChunk<T>;
    return static_cast<State*>(parts)[(blockIdx.y * slots + slot) * chunks + (column - first) / kChunk<T>];
  }
};

// A reduction is the state of one chunk of the result. It takes the products of a row in
// order through add, and the state of the row's later entries through join.
template <class T> struct Summed {
  Chunk<T> sums;

  DEVICE void clear() { sums = Chunk<T>{}; }
  DEVICE void add(T value, const Chunk<T>& x) {
#pragma unroll
    for (int j = 0; j < kChunk<T>; j++) sums.at[j] += value * x.at[j];
  }
  DEVICE void add(const Product<T>&, i64, i64, i64, T value, const Chunk<T>& x) { add(value, x); }
  DEVICE void join(const Summed& later) { add(1, later.sums); }
  DEVICE void store(const Product<T>& p, i64 row, i64 column) { p.finish.store(p.a, row, column, sums); }
};

// The sum of the products that won. Here a is the transpose of the matrix that they won in.
template <class T> struct Routed : Summed<T> {
  DEVICE void add(const Product<T>& p, i64 row, i64 index, i64 column, T value, const Chunk<T>& x) {
    const i64* winners = p.winners.row(index) + column;
#pragma unroll
    for (int j = 0; j < kChunk<T>; j++)
      if (winners[j] == row) this->sums.at[j] += value * x.at[j];
  }
};

// The largest of sign times the products, or NaN if there is one.
template <class T> struct Extreme {
  Chunk<T> best;

  DEVICE void clear() {
#pragma unroll
    for (int j = 0; j < kChunk<T>; j++) best.at[j] = -T(INFINITY);
  }
  DEVICE void add(T value, const Chunk<T>& x) {
#pragma unroll
    for (int j = 0; j < kChunk<T>; j++) {
      T product = value * x.at[j];
      if (product > best.at[j] || product != product) best.at[j] = product;
    }
  }
  DEVICE void add(const Product<T>& p, i64, i64, i64, T value, const Chunk<T>& x) { add(T(p.sign) * value, x); }
  DEVICE void join(const Extreme& later) { add(1, later.best); }
  DEVICE void store(const Product<T>& p, i64 row, i64 column) {
    bool empty = p.a.length(row) == 0;
#pragma unroll
    for (int j = 0; j < kChunk<T>; j++) best.at[j] = empty ? T(0) : T(p.sign) * best.at[j];
    p.finish.store(p.a, row, column, best);
  }
};

// Which entry gives the extreme: the first of those that tie. NaN wins only as a row's first.
template <class T> struct Winner : Extreme<T> {
  i64 winner[kChunk<T>];

  DEVICE void clear() {
    Extreme<T>::clear();
#pragma unroll
    for (int j = 0; j < kChunk<T>; j++) winner[j] = -1;
  }
  DEVICE void offer(int j, T product, i64 index) {
    if (product > this->best.at[j]) this->best.at[j] = product, winner[j] = index;
  }
  DEVICE void add(const Product<T>& p, i64, i64 index, i64, T value, const Chunk<T>& x) {
#pragma unroll
    for (int j = 0; j < kChunk<T>; j++) offer(j, T(p.sign) * value * x.at[j], index);
  }
  DEVICE void join(const Winner& later) {
#pragma unroll
    for (int j = 0; j < kChunk<T>; j++) offer(j, later.best.at[j], later.winner[j]);
  }
  DEVICE void store(const Product<T>& p, i64 row, i64 column) {
    if (p.a.length(row) == 0) return;  // No entry will ask.
    i64 entry = p.a.pointers[row], index = p.a.indices[entry];
    Chunk<T> x = load_chunk(p.x.row(index) + column);
#pragma unroll
    for (int j = 0; j < kChunk<T>; j++) {
      T product = p.a.value(entry) * x.at[j];
      p.winners.row(row)[column + j] = winner[j] < 0 || product != product ? index : winner[j];
    }
  }
};

template <class T> DEVICE i64 column_of(const Product<T>& p, const TaskList& tasks) {
  return p.first + (i64(blockIdx.z) * tasks.lanes() + tasks.lane()) * kChunk<T>;
}

constexpr int kInFlight = 4;  // rows of x that a lane loads before it uses any

// The lanes of a task read neighbouring chunks of each row of x that it names. N numbers entries.
template <class State, class N, class T> DEVICE void multiply_tasks(const Product<T>& p, const TaskList& tasks) {
  i64 column = column_of(p, tasks);
  if (tasks.number() >= tasks.count || column >= p.end) return;
  Task task = tasks.task();
  State state;
  state.clear();
  const T* columns = p.x.row(0) + column;
#pragma unroll 1
  for (int k = 0; k < task.count; k += kInFlight) {
    i64 index[kInFlight];
    T value[kInFlight];
    Chunk<T> x[kInFlight];
    // Loading the last entry again costs less than a branch between the loads.
    auto entry = [&](int u) { return N(task.start) + lesser(k + u, task.count - 1); };
#pragma unroll
    for (int u = 0; u < kInFlight; u++) index[u] = p.a.indices[entry(u)];
    p.a.template load<kInFlight>(value, entry);
#pragma unroll
    for (int u = 0; u < kInFlight; u++) x[u] = load_chunk(columns + index[u] * p.x.row_stride);
#pragma unroll
    for (int u = 0; u < kInFlight; u++)
      if (k + u < task.count) state.add(p, task.row, index[u], column, value[u], x[u]);
  }
  if (task.pieces) p.template part<State>(tasks.number(), column) = state;
  else state.store(p, task.row, column);
}

// Finishes the long rows that are listed. Without a list, every row has rows.pieces parts.
template <class State, class T> DEVICE void join_parts(const Product<T>& p, const TaskList& rows) {
  i64 column = column_of(p, rows), i = rows.number();
  if (i >= rows.count || column >= p.end) return;
  Task task = rows.at ? rows.at[i] : Task{i, 0, i * rows.pieces, 0, i32(rows.pieces)};
  State state = p.template part<State>(task.slot, column);
#pragma unroll 4
  for (int k = 1; k < task.pieces; k++) state.join(State(p.template part<State>(task.slot + k, column)));
  state.store(p, task.row, column);
}

constexpr int kWarpRows = 8;
constexpr int kBandRows = kBlockWarps * kWarpRows;
constexpr int kPanelRows = kWarp;  // So one load by a warp finds all of a row's entries in a panel.

// For a with few zeros. A block keeps 512 bytes of each of kBandRows rows of the result in
// registers, and passes panels of x through shared memory, where the whole band uses them.
// So that a small result still fills the GPU, `splits` blocks share a band, each `span` columns of a.
template <class N, class T> DEVICE void multiply_panels(const Product<T>& p, i64 splits, i64 span, u32 block) {
  __shared__ Chunk<T> panel[kPanelRows + 1][kWarp];  // The last row is 0, for padding: 0·NaN is not.
  __shared__ Vector<T, 4> values[kBandRows][kPanelRows / 4];
  __shared__ Vector<unsigned char, 4> slots[kBandRows][kPanelRows / 4];
  __shared__ N cursors[kBandRows], ends[kBandRows];

  int lane = lane_id(), own = warp_id() * kWarpRows;
  i64 band = block / u32(splits) * i64(kBandRows), split = block % u32(splits);
  i64 column = p.first + (i64(blockIdx.z) * kWarp + lane) * kChunk<T>;
  i64 first = split * span, end = lesser(first + span, p.a.columns);
  if (threadIdx.x < kBandRows) {
    i64 row = band + threadIdx.x, stop = p.a.pointers[lesser(row + 1, p.a.rows)];
    cursors[threadIdx.x] = lower_bound(p.a.indices, p.a.pointers[lesser(row, p.a.rows)], stop, first);
    ends[threadIdx.x] = stop;
  }
  if (warp_id() == 0) panel[kPanelRows][lane] = Chunk<T>{};
  __syncthreads();

  Summed<T> sums[kWarpRows] = {};
  for (; first < end; first += kPanelRows) {
    constexpr int kLoads = kPanelRows / kBlockWarps;
    Chunk<T> x[kLoads];
#pragma unroll
    for (int u = 0; u < kLoads; u++)
      x[u] = load_chunk(p.x.row(lesser(first + warp_id() * kLoads + u, end - 1)) + (column < p.end ? column : 0));
    int slot[kWarpRows], count[kWarpRows];
    T value[kWarpRows];
    auto entry = [&](int r) { return lesser<N>(cursors[own + r] + lane, p.a.nnz - 1); };
    p.a.template load<kWarpRows>(value, entry);
#pragma unroll
    for (int r = 0; r < kWarpRows; r++) {
      N offset = N(p.a.indices[entry(r)]) - N(first);
      slot[r] = cursors[own + r] + lane < ends[own + r] && offset < kPanelRows ? int(offset) : kPanelRows;
    }
    __syncthreads();  // All have finished with the last panel, and have read their cursors.

#pragma unroll
    for (int u = 0; u < kLoads; u++) panel[warp_id() * kLoads + u][lane] = x[u];
#pragma unroll
    for (int r = 0; r < kWarpRows; r++) {
      count[r] = __popc(__ballot_sync(kAllLanes, slot[r] < kPanelRows));
      values[own + r][lane / 4].at[lane % 4] = slot[r] < kPanelRows ? value[r] : T(0);
      slots[own + r][lane / 4].at[lane % 4] = slot[r];
      if (lane == 0) cursors[own + r] += count[r];
    }
    __syncthreads();

#pragma unroll
    for (int r = 0; r < kWarpRows; r++) {
#pragma unroll 1
      for (int k = 0; 4 * k < count[r]; k++) {
        Vector<T, 4> v = values[own + r][k];
        Vector<unsigned char, 4> at = slots[own + r][k];
        auto add = [&](int u) { sums[r].add(v.at[u], Chunk<T>(panel[at.at[u]][lane])); };
        add(0), add(1);
        if (4 * k + 2 < count[r]) add(2), add(3);
      }
    }
  }

  // Handing each sum down keeps them in registers without a copy of the finish for each.
#pragma unroll 1
  for (i64 row = band + own; row < lesser(band + own + kWarpRows, p.a.rows) && column < p.end; row++) {
    if (splits > 1) p.template part<Summed<T>>(row * splits + split, column) = sums[0];
    else sums[0].store(p, row, column);
#pragma unroll
    for (int r = 1; r < kWarpRows; r++) sums[r - 1] = sums[r];
  }
}

#define ROWS(name, State, T) \
  KERNEL_FOR(3) multiply_##name##_##T(Product<T> p, TaskList tasks) { multiply_tasks<State<T>, i64>(p, tasks); }
#define JOIN(name, State, T) \
  KERNEL_FOR(4) join_##name##_##T(Product<T> p, TaskList rows) { join_parts<State<T>>(p, rows); }
#define SPMM(T)                                                                                  \
  ROWS(sum, Summed, T) JOIN(sum, Summed, T)                                                      \
  ROWS(extreme, Extreme, T) JOIN(extreme, Extreme, T)                                            \
  ROWS(winner, Winner, T) JOIN(winner, Winner, T)                                                \
  ROWS(routed, Routed, T)                                                                        \
  KERNEL_FOR(4) multiply_sum_plain_##T(Product<T> p, TaskList tasks) {                           \
    p.a.assume_plain();                                                                          \
    multiply_tasks<Summed<T>, u32>(p, tasks);                                                    \
  }                                                                                              \
  KERNEL_FOR(2) multiply_panels_##T(Product<T> p, i64 splits, i64 span, u32 first_block) {       \
    multiply_panels<i64>(p, splits, span, first_block + blockIdx.x);                             \
  }                                                                                              \
  KERNEL_FOR(2) multiply_panels_plain_##T(Product<T> p, i64 splits, i64 span, u32 first_block) { \
    p.a.assume_plain();                                                                          \
    multiply_panels<u32>(p, splits, span, first_block + blockIdx.x);                             \
  }
SPMM(float32)
SPMM(float64)
