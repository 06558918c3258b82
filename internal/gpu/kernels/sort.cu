// One pass of a stable radix sort of keys with their numbers: count each tile's
// digits, take the prefix sum of the counts, and place each tile's items
// (Satish, Harris and Garland, 2009).
#include "common.cuh"

constexpr int kDigits = kBlockThreads;  // at most; thread d looks after digit d
constexpr int kSortItems = 8;           // for each thread
constexpr int kSortTile = kBlockThreads * kSortItems;

struct Digit {
  i32 shift, values;  // values is a power of two
  template <class I> DEVICE int of(I key) const { return int(key >> shift) & (values - 1); }
};

// counts is indexed by digit and then by tile, which is the order of the output.
template <class I> DEVICE void count_digits(I* counts, const I* keys, i64 n, Digit digit) {
  __shared__ u32 histogram[kDigits];
  histogram[threadIdx.x] = 0;
  __syncthreads();
  i64 first = i64(blockIdx.x) * kSortTile;
#pragma unroll
  for (int k = threadIdx.x; k < kSortTile; k += kBlockThreads)
    if (first + k < n) atomicAdd(&histogram[digit.of(keys[first + k])], 1u);
  __syncthreads();
  if (int(threadIdx.x) < digit.values) counts[i64(threadIdx.x) * gridDim.x + blockIdx.x] = histogram[threadIdx.x];
}

// A tile is sorted in shared memory first, so that each digit's items leave as one
// run. Where numbers is null, an item's number is its position.
template <class I>
DEVICE void place_digits(I* out_keys, I* out_numbers, const I* keys, const I* numbers, const I* starts, i64 n,
                         Digit digit) {
  __shared__ unsigned short of_warp[kBlockWarps][kDigits];
  __shared__ I tile_keys[kSortTile], tile_numbers[kSortTile];
  __shared__ I to_output[kDigits];  // from a position in the sorted tile
  for (int warp = 0; warp < kBlockWarps; warp++) of_warp[warp][threadIdx.x] = 0;
  __syncthreads();

  // Each warp takes a run of the tile, and ranks each item among those of its digit in the run.
  i64 first = i64(blockIdx.x) * kSortTile;
  i64 own = first + warp_id() * (kWarp * kSortItems) + lane_id();
  unsigned short* seen = of_warp[warp_id()];
  I key[kSortItems];
  int rank[kSortItems];
#pragma unroll
  for (int j = 0; j < kSortItems; j++) key[j] = own + j * kWarp < n ? keys[own + j * kWarp] : 0;
#pragma unroll
  for (int j = 0; j < kSortItems; j++) {
    bool present = own + j * kWarp < n;
    int d = digit.of(key[j]);
    u32 peers = __match_any_sync(kAllLanes, present ? d : kDigits);
    rank[j] = seen[d] + __popc(peers & lanes_below());
    __syncwarp();
    if (present && (peers & lanes_below()) == 0) seen[d] += __popc(peers);
    __syncwarp();
  }
  __syncthreads();

  // The counts become the positions in the tile where each warp's items of each digit start.
  int count = 0, size;
  for (int warp = 0; warp < kBlockWarps; warp++) count += of_warp[warp][threadIdx.x];
  int offset = block_exclusive_sum(count, size);
  if (int(threadIdx.x) < digit.values)
    to_output[threadIdx.x] = starts[i64(threadIdx.x) * gridDim.x + blockIdx.x] - offset;
  for (int warp = 0; warp < kBlockWarps; warp++) {
    int in_warp = of_warp[warp][threadIdx.x];
    of_warp[warp][threadIdx.x] = offset;
    offset += in_warp;
  }
  __syncthreads();

#pragma unroll
  for (int j = 0; j < kSortItems; j++) {
    i64 item = own + j * kWarp;
    if (item < n) {
      int k = seen[digit.of(key[j])] + rank[j];
      tile_keys[k] = key[j];
      tile_numbers[k] = numbers ? numbers[item] : I(item);
    }
  }
  __syncthreads();

  for (int k = threadIdx.x; k < size; k += kBlockThreads) {
    i64 to = i64(to_output[digit.of(tile_keys[k])]) + k;
    out_keys[to] = tile_keys[k];
    out_numbers[to] = tile_numbers[k];
  }
}

#define SORT(I)                                                                                                   \
  KERNEL count_digits_##I(I* counts, const I* keys, i64 n, Digit digit) { count_digits(counts, keys, n, digit); } \
  KERNEL place_digits_##I(I* out_keys, I* out_numbers, const I* keys, const I* numbers, const I* starts, i64 n,   \
                          Digit digit) {                                                                          \
    place_digits(out_keys, out_numbers, keys, numbers, starts, n, digit);                                         \
  }
SORT(int32)
SORT(int64)
