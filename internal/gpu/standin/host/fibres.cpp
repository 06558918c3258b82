// Runs the threads of a block as fibres on one host thread. A fibre runs until
// it must wait for others. Blocks, warps and lanes take their turns in rising
// and in falling order by turns, so that code which relies on an order fails.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime.h"

dim3 threadIdx, blockIdx, blockDim, gridDim;

// Saves the registers that a call must keep, and goes on from another stack.
extern "C" void switch_stack(void** save, void* resume);
asm(R"(
  .text
  .hidden switch_stack
  .globl switch_stack
switch_stack:
  .irp r, rbp, rbx, r12, r13, r14, r15
  push %\r
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp r, r15, r14, r13, r12, rbx, rbp
  pop %\r
  .endr
  ret
)");

namespace stand_in {
namespace {

constexpr int kSavedRegisters = 6;
constexpr size_t kStack = 128 << 10;

struct Fibre {
  void* stack;
  Meeting kind;
  unsigned mask;
  int source;
  uint64_t value, result;
};

// Sets of lanes. One that is live, and neither ready nor meeting, is at the barrier.
struct Warp {
  unsigned live, ready, meeting;
};

Fibre fibres[kMostThreads];
Warp warps[kMostThreads / kWarp];
int warp_count, live_threads, at_barrier, votes, last_votes;
bool falling;

const Kernel* kernel;
void** parameters;
void* host_stack;
sigjmp_buf escape;
char failure[512];
__thread bool in_kernel __attribute__((tls_model("initial-exec")));

#define EACH_LANE(lane, set) \
  for (unsigned rest = (set), lane; rest && (lane = __builtin_ctz(rest), true); rest &= rest - 1)

// Passes the turn on, within the warp if it can.
void yield() {
  void** save = &fibres[threadIdx.x].stack;
  int w = threadIdx.x / kWarp;
  for (int tried = 0; !warps[w].ready; w = (w + (falling ? warp_count - 1 : 1)) % warp_count) {
    if (++tried < warp_count) continue;
    if (live_threads > 0) trap("deadlock: threads wait at barriers or warp functions that others never reach");
    return switch_stack(save, host_stack);
  }
  int lane = falling ? 31 - __builtin_clz(warps[w].ready) : __builtin_ctz(warps[w].ready);
  warps[w].ready &= ~(1u << lane);
  threadIdx.x = w * kWarp + lane;
  if (save != &fibres[threadIdx.x].stack) switch_stack(save, fibres[threadIdx.x].stack);
}

// Ends the meeting that a lane is in, if all who are invited and alive have come.
void try_meeting(int w, int first) {
  Warp& warp = warps[w];
  Fibre* lanes = fibres + w * kWarp;
  unsigned members = lanes[first].mask & warp.live, ballot = 0;
  if (members & ~warp.meeting) return;
  EACH_LANE(i, members) {
    if (lanes[i].mask != lanes[first].mask || lanes[i].kind != lanes[first].kind) return;
    ballot |= unsigned(lanes[i].value != 0) << i;
  }
  EACH_LANE(i, members) {
    Fibre& f = lanes[i];
    f.result = ballot;
    if (f.kind == Meeting::kSync) order_lane(w * kWarp + i);
    if (f.kind == Meeting::kShuffle) f.result = members >> f.source & 1 ? lanes[f.source].value : ~0ull;
    if (f.kind == Meeting::kMatch) {
      f.result = 0;
      EACH_LANE(j, members) f.result |= unsigned(lanes[j].value == f.value) << j;
    }
  }
  warp.meeting &= ~members;
  warp.ready |= members;
}

void try_barrier() {
  if (at_barrier < live_threads) return;
  for (int w = 0; w < warp_count; w++) warps[w].ready = warps[w].live;
  order_block();
  last_votes = votes;
  at_barrier = votes = 0;
}

void fibre_main() {
  kernel->call(parameters);
  int w = threadIdx.x / kWarp;
  warps[w].live &= ~(1u << threadIdx.x % kWarp);
  live_threads--;
  EACH_LANE(i, warps[w].meeting) try_meeting(w, i);
  try_barrier();
  yield();
}

// Returns the end of fresh memory that has a page on each side which faults.
unsigned char* fenced(size_t size) {
  auto* start = (unsigned char*)mmap(nullptr, size + 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + kPage;
  mprotect(start, size, PROT_READ | PROT_WRITE);
  return start + size;
}

void run_block() {
  static unsigned char* stacks[kMostThreads];
  live_threads = blockDim.x;
  warp_count = (live_threads + kWarp - 1) / kWarp;
  at_barrier = votes = 0;
  memset(warps, 0, sizeof warps);
  order_block();
  for (int i = 0; i < live_threads; i++) {
    if (!stacks[i]) stacks[i] = fenced(kStack) - i % 16 * 256;  // Staggered, to spread over the cache.
    void** top = (void**)stacks[i] - 2;                         // as aligned as after a call
    top[0] = (void*)fibre_main;
    fibres[i].stack = top - kSavedRegisters;
    warps[i / kWarp].ready = warps[i / kWarp].live |= 1u << i % kWarp;
  }
  threadIdx.x = falling ? live_threads - 1 : 0;
  warps[threadIdx.x / kWarp].ready &= ~(1u << threadIdx.x % kWarp);
  switch_stack(&host_stack, fibres[threadIdx.x].stack);
}

struct sigaction earlier_action[NSIG];

void on_signal(int signal, siginfo_t* info, void* context) {
  if (!in_kernel) return earlier_action[signal].sa_sigaction(signal, info, context);  // Go's
  trap(signal == SIGILL   ? "a misaligned access, or an index outside an array"
       : signal == SIGFPE ? "an integer division by zero"
                          : "an access outside device memory");
}

bool catch_signals() {
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
  for (int signal : signals) sigaction(signal, &action, &earlier_action[signal]);
  return true;
}

}  // namespace

uint64_t meet_warp(Meeting kind, unsigned mask, uint64_t value, int source) {
  Fibre& f = fibres[threadIdx.x];
  int w = threadIdx.x / kWarp, lane = threadIdx.x % kWarp;
  if (!(mask >> lane & 1)) trap("a lane is not in the mask that it passed");
  f.kind = kind, f.mask = mask, f.value = value, f.source = source;
  warps[w].meeting |= 1u << lane;
  try_meeting(w, lane);
  yield();
  return f.result;
}

int meet_block(bool vote) {
  at_barrier++;
  votes += vote;
  try_barrier();
  yield();
  return last_votes;
}

void trap(const char* why) {
  snprintf(failure, sizeof failure, "%s, block (%u, %u, %u), thread %u: %s", kernel->name, blockIdx.x, blockIdx.y,
           blockIdx.z, threadIdx.x, why);
  in_kernel = false;
  siglongjmp(escape, 1);
}

const char* run(const Kernel& k, dim3 grid, dim3 block, void** p, unsigned watched) {
  [[maybe_unused]] static bool catching = catch_signals();
  static uint64_t launches;
  kernel = &k, parameters = p, gridDim = grid, blockDim = block;
  k.spoil_shared();
  if (sigsetjmp(escape, true)) return failure;

  in_kernel = true;
  // Not every second launch, or each step of a loop of two would keep its order.
  bool backwards = __builtin_parityll(launches++);
  uint64_t blocks = uint64_t(grid.x) * grid.y * grid.z;
  for (uint64_t i = 0; i < blocks; i++) {
    uint64_t b = backwards ? blocks - 1 - i : i;
    blockIdx = {unsigned(b % grid.x), unsigned(b / grid.x % grid.y), unsigned(b / grid.x / grid.y)};
    falling = (i + backwards) % 2;
    watching = i < watched;
    run_block();
  }
  in_kernel = false;
  return nullptr;
}

}  // namespace stand_in
