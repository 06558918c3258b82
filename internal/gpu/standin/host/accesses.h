// With -fsanitize=thread the compiler calls these at each load and store. They take
// the place of the sanitizer's own library, which knows nothing of warps and blocks.
#pragma once
#include "runtime.h"

#define STAND_IN_UNWATCHED __attribute__((no_sanitize("thread", "alignment")))

namespace stand_in {

// The only variables without a first value in a library of kernels are the shared ones.
extern "C" __attribute__((visibility("hidden"))) char __bss_start[], _end[];

// It saves time to pass over the top of the stack, which is the thread's own.
#define STAND_IN_WATCHES(at) (watching && uintptr_t(at) - uintptr_t(__builtin_frame_address(0)) >= kPage)

#define STAND_IN_ACCESS(suffix, size, ...)                                                           \
  extern "C" STAND_IN_UNWATCHED void __tsan_read##suffix(void* at, ##__VA_ARGS__) {                  \
    if (STAND_IN_WATCHES(at)) note_read(at, size);                                                   \
  }                                                                                                  \
  extern "C" STAND_IN_UNWATCHED void __tsan_write##suffix(void* at, ##__VA_ARGS__) {                 \
    if (STAND_IN_WATCHES(at)) note_write(at, size, (char*)at >= __bss_start && (char*)at < _end);    \
  }
STAND_IN_ACCESS(1, 1)
STAND_IN_ACCESS(2, 2)
STAND_IN_ACCESS(4, 4)
STAND_IN_ACCESS(8, 8)
STAND_IN_ACCESS(16, 16)
STAND_IN_ACCESS(_range, size, long size)

extern "C" STAND_IN_UNWATCHED void __tsan_init() {}
extern "C" STAND_IN_UNWATCHED void __tsan_func_entry(void*) {}
extern "C" STAND_IN_UNWATCHED void __tsan_func_exit(void*) {}

}  // namespace stand_in
