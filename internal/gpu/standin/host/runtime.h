// What the driver, the fibres and the compiled kernels know of each other.
#pragma once
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

struct dim3 {
  unsigned x, y, z;
};

// They describe the fibre that is running, so to a kernel they are constants.
#ifndef STAND_IN_CONSTANT
#define STAND_IN_CONSTANT
#endif
extern STAND_IN_CONSTANT dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace stand_in {

enum class Meeting { kSync, kShuffle, kBallot, kMatch };

// Waits for the lanes in mask. Returns the value of the lane source, the lanes
// whose value is not 0, or the lanes whose value is this one's.
uint64_t meet_warp(Meeting kind, unsigned mask, uint64_t value, int source);

// Waits for the threads of the block, and returns how many of them voted true.
int meet_block(bool vote);

// Whether a test has left out the barrier at this place in the kernels' source.
bool is_omitted(const char* file, int line);

// What the running thread does to memory, and the barriers that put it in order: see races.cpp.
extern bool watching;
void note_read(const void* at, size_t size);
void note_write(const void* at, size_t size, bool shared);
void order_block();
void order_lane(int thread);

// Ends the launch with an error.
[[noreturn]] void trap(const char* why);

struct Kernel {
  const char* name;
  void (*call)(void** parameters);
  unsigned most_threads;  // from __launch_bounds__
  void (*spoil_shared)();
};

// Runs a grid, a block at a time, and watches the first so many for races. Returns what went wrong, or null.
const char* run(const Kernel& kernel, dim3 grid, dim3 block, void** parameters, unsigned watched);

constexpr int kWarp = 32, kMostThreads = 1024;

constexpr size_t kPage = 4096;
constexpr int kSpoiled = 0xff;  // Memory that was never written reads as NaN or -1.

}  // namespace stand_in

#pragma GCC visibility pop
