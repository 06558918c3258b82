// Finds races within a block: two threads reach one word, one of them to write it, with no barrier
// between them. A shuffle or a vote is none, since CUDA promises no order of memory for those.
// Each word keeps its last write and a summary of its reads, as in Flanagan and Freund,
// "FastTrack: efficient and precise dynamic race detection", 2009.
#include "runtime.h"

namespace stand_in {
namespace {

// Who made an access: a thread's number, that plus kSomeLanes for several lanes of its warp, or kSomeWarps.
constexpr unsigned kSomeLanes = kMostThreads, kSomeWarps = 2 * kMostThreads;

struct Access {
  uint64_t time : 48, who : 16;
};

// Words share these by their address, so a race can be forgotten, but never made up.
struct History {
  uintptr_t word;
  Access write, read;
} histories[1 << 15];

// The clock ticks at barriers.
uint64_t now, block_met, lane_met[kMostThreads];

bool in_own_warp(Access a) { return a.who != kSomeWarps && a.who % kMostThreads / kWarp == threadIdx.x / kWarp; }

bool came_before(Access a) {
  return a.time < block_met || a.who == threadIdx.x || (in_own_warp(a) && a.time < lane_met[threadIdx.x]);
}

// Calls visit for each four bytes of an access, or once for a smaller one.
template <class F> void each_history(const void* at, size_t size, F visit) {
  for (uintptr_t word = uintptr_t(at), end = word + size; word < end; word += 4) {
    History& h = histories[(word / 4 + word % 4 * 4099) % (sizeof histories / sizeof h)];
    if (h.word != word) h = {word};
    visit(h);
  }
}

}  // namespace

bool watching;

void order_block() { block_met = ++now; }
void order_lane(int thread) { lane_met[thread] = ++now; }

void note_read(const void* at, size_t size) {
  each_history(at, size, [](History& h) {
    if (!came_before(h.write)) trap("a race: it reads what another thread wrote, with no barrier between");
    h.read = {now, came_before(h.read) ? threadIdx.x : in_own_warp(h.read) ? kSomeLanes + threadIdx.x : kSomeWarps};
  });
}

// Threads may all set one flag in global memory.
void note_write(const void* at, size_t size, bool shared) {
  each_history(at, size, [=](History& h) {
    if (!came_before(h.read)) trap("a race: it writes what another thread read, with no barrier between");
    if (shared && !came_before(h.write)) trap("a race: it writes what another thread wrote, with no barrier between");
    h.write = {now, threadIdx.x};
  });
}

}  // namespace stand_in
