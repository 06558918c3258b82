// The prefix sum of a whole array: sum each tile, scan those sums, scan each tile.
#include "common.cuh"

constexpr int kScanItems = 8;  // for each thread
constexpr int kScanTile = kBlockThreads * kScanItems;

template <class T> DEVICE void sum_tiles(T* sums, const T* values, i64 n) {
  i64 first = i64(blockIdx.x) * kScanTile;
  T sum = 0;
#pragma unroll
  for (int k = threadIdx.x; k < kScanTile; k += kBlockThreads)
    if (first + k < n) sum += values[first + k];
  sum = block_reduce(sum, Sum());
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// A gap after each 32 items spreads the threads' runs over the banks of shared memory.
DEVICE int padded(int k) { return k + k / kWarp; }

// before has the sum of the tiles before each, and is null if there is only one.
template <class T> DEVICE void scan_tiles(T* values, const T* before, i64 n) {
  __shared__ T tile[kScanTile + kScanTile / kWarp];
  i64 first = i64(blockIdx.x) * kScanTile;
  for (int k = threadIdx.x; k < kScanTile; k += kBlockThreads) tile[padded(k)] = first + k < n ? values[first + k] : 0;
  __syncthreads();

  T own[kScanItems], sum = 0, total;
#pragma unroll
  for (int j = 0; j < kScanItems; j++) sum += own[j] = tile[padded(threadIdx.x * kScanItems + j)];
  sum = block_exclusive_sum(sum, total) + (before ? before[blockIdx.x] : 0);
#pragma unroll
  for (int j = 0; j < kScanItems; j++) {
    tile[padded(threadIdx.x * kScanItems + j)] = sum;
    sum += own[j];
  }
  __syncthreads();

  for (int k = threadIdx.x; k < kScanTile; k += kBlockThreads)
    if (first + k < n) values[first + k] = tile[padded(k)];
}

#define SCAN(T)                                                                             \
  KERNEL sum_tiles_##T(T* sums, const T* values, i64 n) { sum_tiles(sums, values, n); }     \
  KERNEL scan_tiles_##T(T* values, const T* before, i64 n) { scan_tiles(values, before, n); }
SCAN(int32)
SCAN(int64)
