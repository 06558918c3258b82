// Sparse times vector. Entries and row ends are merged into one list, which is cut into equal
// tiles, so every block has the same work however long or short the rows are
// (Merrill and Garland, "Merge-based parallel sparse matrix-vector multiplication", 2016).
#include "operands.cuh"

constexpr int kThreadEntries = 8;
constexpr int kTileEntries = kBlockThreads * kThreadEntries;
constexpr int kSnap = 128;  // A tile starts up to this many entries early, to start with a row.
constexpr int kTileItems = kTileEntries - kSnap;
constexpr int kLaneEntries = 32;  // A warp sums longer rows together.

// Tile t starts at entries[t] in rows[t]. Both arrays have an element past the last tile.
struct VectorTiles {
  i64 *rows, *entries;
  i64 count;
};

// Where the end of each row stands in the merged list.
struct RowEnds {
  IndexArray pointers;
  DEVICE i64 operator[](i64 row) const { return pointers[row + 1] + row; }
};

// Sets *cut if some tile starts inside a row.
KERNEL cut_tiles(VectorTiles tiles, i64* cut, IndexArray pointers, i64 rows, i64 nnz) {
  FOR_EACH(t, tiles.count + 1) {
    i64 item = lesser(t * kTileItems, rows + nnz), row = lower_bound(RowEnds{pointers}, 0, rows, item);
    bool inside = item - row - pointers[row] > kSnap;
    tiles.rows[t] = row;
    tiles.entries[t] = inside ? item - row : pointers[row];
    if (inside) *cut = 1;
  }
}

// A tile's sums for the rows that it shares: one that began earlier, and one that goes on.
template <class T> struct Carry {
  T head, tail;
};

// A block streams its tile's products into shared memory, and then sums them by rows. N numbers entries.
template <class N, class T>
DEVICE void multiply_vector(const SparseRows<T>& a, const DenseRows<T>& x, const Finish<T>& finish,
                            const VectorTiles& tiles, Carry<T>* carries) {
  __shared__ T products[kTileEntries];
  i64 first_row = tiles.rows[blockIdx.x], last_row = tiles.rows[blockIdx.x + 1], first = tiles.entries[blockIdx.x];
  int count = int(tiles.entries[blockIdx.x + 1] - first);
  // Loading the bounds of a thread's next row early hides the wait for them.
  auto bound = [&](i64 row) { return N(a.pointers[lesser(row, last_row)]); };
  N next_start = bound(first_row + threadIdx.x), next_end = bound(first_row + threadIdx.x + 1);
  if (count > 0) {
    auto entry = [&](int u) { return N(first) + lesser(u * kBlockThreads + int(threadIdx.x), count - 1); };
    i64 index[kThreadEntries];
    T value[kThreadEntries];
#pragma unroll
    for (int u = 0; u < kThreadEntries; u++) index[u] = a.indices[entry(u)];
    a.template load<kThreadEntries>(value, entry);
#pragma unroll
    for (int u = 0; u < kThreadEntries; u++) value[u] *= *x.row(index[u]);
#pragma unroll
    for (int u = 0; u < kThreadEntries; u++) products[u * kBlockThreads + threadIdx.x] = value[u];
  }
  __syncthreads();

  for (i64 row = first_row + threadIdx.x; row - lane_id() <= last_row; row += kBlockThreads) {
    i64 start = next_start - first;
    int lo = start < 0 ? 0 : int(start), hi = row < last_row ? int(next_end - first) : row == last_row ? count : lo;
    next_start = bound(row + kBlockThreads), next_end = bound(row + kBlockThreads + 1);
    T sum = 0;
    if (hi - lo <= kLaneEntries) {
#pragma unroll 2
      for (int k = lo; k < hi; k++) sum += products[k];
    }
    for (u32 owners = __ballot_sync(kAllLanes, hi - lo > kLaneEntries); owners; owners &= owners - 1) {
      int owner = __ffs(owners) - 1, from = __shfl_sync(kAllLanes, lo, owner), to = __shfl_sync(kAllLanes, hi, owner);
      T part = 0;
#pragma unroll 4
      for (int k = from + lane_id(); k < to; k += kWarp) part += products[k];
      part = warp_reduce(part, Sum());
      if (lane_id() == owner) sum = part;
    }
    i64 carry = blockIdx.y * tiles.count + blockIdx.x;
    if (row < last_row && start >= 0) finish.store(a, row, sum);
    else if (row < last_row) carries[carry].head = sum;
    else if (row == last_row && carries) carries[carry].tail = sum;
  }
}

// A warp finishes the row, if there is one, that began before its tile and ends in it.
template <class T>
DEVICE void join_carries(const SparseRows<T>& a, const Finish<T>& finish, const VectorTiles& tiles,
                         const Carry<T>* carries) {
  i64 tile = i64(blockIdx.x) * kBlockWarps + warp_id();
  if (tile >= tiles.count) return;
  i64 row = tiles.rows[tile];
  if (tiles.rows[tile + 1] == row || tiles.entries[tile] == a.pointers[row]) return;
  carries += blockIdx.y * tiles.count;
  T sum = 0;
#pragma unroll 1
  for (i64 t = lower_bound(tiles.rows, 1, tile, row) - 1 + lane_id(); t < tile; t += kWarp) sum += carries[t].tail;
  sum = warp_reduce(sum, Sum());
  if (lane_id() == 0) finish.store(a, row, sum + carries[tile].head);
}

#define VECTOR_OPERANDS(T) SparseRows<T> a, DenseRows<T> x, Finish<T> finish, VectorTiles tiles, Carry<T>* carries
#define SPMV(T)                                                                                            \
  KERNEL_FOR(4) multiply_vector_##T(VECTOR_OPERANDS(T)) {                                                  \
    multiply_vector<i64>(a, x, finish, tiles, carries);                                                    \
  }                                                                                                        \
  KERNEL_FOR(4) multiply_vector_plain_##T(VECTOR_OPERANDS(T)) {                                            \
    a.assume_plain();                                                                                      \
    multiply_vector<u32>(a, x, finish, tiles, carries);                                                    \
  }                                                                                                        \
  KERNEL join_carries_##T(SparseRows<T> a, Finish<T> finish, VectorTiles tiles, const Carry<T>* carries) { \
    join_carries(a, finish, tiles, carries);                                                               \
  }
SPMV(float32)
SPMV(float64)
