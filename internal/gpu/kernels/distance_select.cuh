// Keeps the nearest of the rows that a warp finds for one query.
#pragma once
#include "common.cuh"

template <class T> struct alignas(2 * sizeof(T)) Candidate {
  T rank;
  i32 row;

  DEVICE bool before(Candidate other) const { return rank < other.rank || (rank == other.rank && row < other.row); }
};

// A bitonic network whose comparisons all point one way, so that any length works:
// the items past the end would stay there.
template <class T> DEVICE void warp_sort(Candidate<T>* items, u32 n) {
  __syncwarp();
  for (u32 half = 1; half < n; half *= 2) {
    for (u32 gap = half; gap > 0; gap /= 2) {
      for (u32 pair = lane_id(), i; (i = 2 * pair - (pair & (gap - 1))) < n; pair += kWarp) {
        u32 j = gap == half ? i ^ (2 * half - 1) : i + gap;
        if (j >= n) continue;
        Candidate<T> low = items[i], high = items[j];
        if (high.before(low)) items[i] = high, items[j] = low;
      }
      __syncwarp();
    }
  }
}

// Candidates are appended until the room is used up, and then cut back to the best k.
// There is room for k and a warp's more, or else for all that will come. All lanes
// hold the same state.
template <class T> struct Selection {
  Candidate<T>* items;  // in shared or global memory; null if they are only counted
  i32 k, room;
  Candidate<T> bar;  // what a candidate must come before
  i32 size = 0;
  bool full = false;  // whether the bar is a k-th best

  DEVICE void warp_prune() {
    warp_sort(items, size);
    if (size < k) return;
    size = k;
    bar = items[k - 1];
    full = true;
  }

  // Takes a candidate from each lane that has one.
  DEVICE void warp_offer(bool has, Candidate<T> candidate) {
    has = has && candidate.before(bar);
    u32 takers = __ballot_sync(kAllLanes, has);
    if (__popc(takers) > room - size) warp_prune();
    if (has && items) items[size + __popc(takers & lanes_below())] = candidate;
    size += __popc(takers);
  }
};
