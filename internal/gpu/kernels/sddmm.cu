// left·rightᵀ at the entries of a pattern.
#include "operands.cuh"

template <class T> struct Sampling {
  SparseRows<T> out;
  DenseRows<T> left, right;
  DenseRows<i64> winners;  // Like left. An element counts only for the entry in the column that it names.
  i64 depth;
  i64 adds;  // to the old values

  DEVICE void store(i64 entry, T sum) const {
    T& value = out.value(entry);
    value = adds ? value + sum : sum;
  }
};

constexpr int kSampleLanes = 8;  // They read 128 bytes of a row at once.
constexpr int kSampleEntries = 4;

// Returns the sum over this lane and that `step` away, of a if this is the lower one, and else of b.
template <class T> DEVICE T fold(T a, T b, int step) {
  bool upper = lane_id() & step;
  return (upper ? b : a) + __shfl_xor_sync(kAllLanes, upper ? a : b, step);
}

// The lanes of a task take four entries at a time, and reduce all four sums in four shuffles.
template <bool Routed, class T> DEVICE void sample_tasks(const Sampling<T>& s, const TaskList& tasks) {
  Task task = tasks.task();
  int lane = threadIdx.x % kSampleLanes;
  int longest = warp_reduce(task.count, Max());  // Every lane must reach every shuffle.
#pragma unroll 1
  for (int k = 0; k < longest; k += kSampleEntries) {
    T sums[kSampleEntries] = {};
    if (k < task.count) {
      i64 index[kSampleEntries];
#pragma unroll
      for (int u = 0; u < kSampleEntries; u++) index[u] = s.out.indices[task.start + lesser(k + u, task.count - 1)];
#pragma unroll 1
      for (i64 at = lane * kChunk<T>; at < s.depth; at += kSampleLanes * kChunk<T>) {
        Chunk<T> left = load_chunk(s.left.row(task.row) + at), right[kSampleEntries];
#pragma unroll
        for (int u = 0; u < kSampleEntries; u++) right[u] = load_chunk(s.right.row(index[u]) + at);
#pragma unroll
        for (int j = 0; j < kChunk<T>; j++) {
          i64 winner = Routed ? s.winners.row(task.row)[at + j] : 0;
#pragma unroll
          for (int u = 0; u < kSampleEntries; u++)
            if (!Routed || winner == index[u]) sums[u] += left.at[j] * right[u].at[j];
        }
      }
    }
    T even = fold(sums[0], sums[2], 4), odd = fold(sums[1], sums[3], 4), sum = warp_reduce<2>(fold(even, odd, 2), Sum());
    if (lane % 2 == 0 && k + lane / 2 < task.count) s.store(task.start + k + lane / 2, sum);
  }
}

constexpr int kSampleTile = 64;  // rows of each side
constexpr int kThreadSide = 4;   // A thread has this many rows of each side,
constexpr int kThreadGap = kSampleTile / kThreadSide;  // this far apart.
constexpr int kStepChunks = 8;

// For a pattern with few gaps. A block computes a whole tile of the product as a dense one
// would, with each element that it loads used 64 times, and stores what the pattern has.
template <class T> DEVICE void sample_tiles(const Sampling<T>& s, i64 across, u32 block) {
  union Space {
    Chunk<T> sides[2][kSampleTile][kStepChunks + 1];  // The odd length spreads rows over the banks.
    T tile[kSampleTile][kSampleTile + 1];
  };
  __shared__ Space space;
  __shared__ i64 bounds[2][kSampleTile];  // of each row's entries in the tile

  i64 top = block / u32(across) * i64(kSampleTile), first = block % u32(across) * i64(kSampleTile);
  if (threadIdx.x < 2 * kSampleTile) {
    int side = threadIdx.x / kSampleTile, r = threadIdx.x % kSampleTile;
    i64 start = s.out.pointers[lesser(top + r, s.out.rows)], end = s.out.pointers[lesser(top + r + 1, s.out.rows)];
    bounds[side][r] = lower_bound(s.out.indices, start, end, first + side * kSampleTile);
  }

  constexpr int kLoadRows = kBlockThreads / kStepChunks, kLoads = kSampleTile / kLoadRows;
  int load_row = threadIdx.x / kStepChunks, load_at = threadIdx.x % kStepChunks;
  Chunk<T> next[2][kLoads];
  auto fetch = [&](i64 step) {
    i64 at = step + load_at * kChunk<T>;
#pragma unroll
    for (int u = 0; u < kLoads; u++) {
      int r = u * kLoadRows + load_row;
      next[0][u] = next[1][u] = Chunk<T>{};
      if (at >= s.depth) continue;
      next[0][u] = load_chunk(s.left.row(lesser(top + r, s.out.rows - 1)) + at);
      next[1][u] = load_chunk(s.right.row(lesser(first + r, s.out.columns - 1)) + at);
    }
  };

  int y = threadIdx.x / kThreadGap, x = threadIdx.x % kThreadGap;
  T sums[kThreadSide][kThreadSide] = {};
  fetch(0);
  for (i64 step = 0; step < s.depth; step += kStepChunks * kChunk<T>) {
#pragma unroll
    for (int u = 0; u < 2 * kLoads; u++) space.sides[u % 2][u / 2 * kLoadRows + load_row][load_at] = next[u % 2][u / 2];
    __syncthreads();
    fetch(step + kStepChunks * kChunk<T>);  // It arrives while this step is computed.
#pragma unroll 2
    for (int at = 0; at < kStepChunks; at++) {
      Chunk<T> left[kThreadSide], right[kThreadSide];
#pragma unroll
      for (int u = 0; u < kThreadSide; u++) {
        left[u] = space.sides[0][u * kThreadGap + y][at];
        right[u] = space.sides[1][u * kThreadGap + x][at];
      }
#pragma unroll
      for (int j = 0; j < kChunk<T>; j++) {
#pragma unroll
        for (int u = 0; u < kThreadSide * kThreadSide; u++)
          sums[u / kThreadSide][u % kThreadSide] += left[u / kThreadSide].at[j] * right[u % kThreadSide].at[j];
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int u = 0; u < kThreadSide * kThreadSide; u++) {
    int i = u / kThreadSide, j = u % kThreadSide;
    space.tile[i * kThreadGap + y][j * kThreadGap + x] = sums[i][j];
  }
  __syncthreads();
  int r = threadIdx.x / kSampleLanes;
#pragma unroll 1
  for (; r < kSampleTile; r += kBlockThreads / kSampleLanes) {
#pragma unroll 1
    for (i64 entry = bounds[0][r] + threadIdx.x % kSampleLanes; entry < bounds[1][r]; entry += kSampleLanes)
      s.store(entry, space.tile[r][s.out.indices[entry] - first]);
  }
}

#define SDDMM(T)                                                                                   \
  KERNEL_FOR(4) sample_tasks_##T(Sampling<T> s, TaskList tasks) { sample_tasks<false>(s, tasks); } \
  KERNEL sample_routed_##T(Sampling<T> s, TaskList tasks) { sample_tasks<true>(s, tasks); }        \
  KERNEL sample_tiles_##T(Sampling<T> s, i64 across, u32 first_block) { sample_tiles(s, across, first_block + blockIdx.x); }
SDDMM(float32)
SDDMM(float64)
