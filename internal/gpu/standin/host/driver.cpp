// The functions of libcuda that Lacuna calls, for one make-believe GPU, and those
// by which tests steer it. Calls take turns, and finish their work before they return.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include <map>
#include <mutex>

#include "runtime.h"

using namespace stand_in;

namespace {

enum Result {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidImage = 200,
  kInvalidContext = 201,
  kNotFound = 500,
  kLaunchFailed = 719,
  kInjected = 999,
};

constexpr size_t kMemory = size_t(1) << 30;
constexpr size_t kAlignment = 16;  // The least that kernels need, so that the fence is close.
constexpr size_t kFence = 16 * kPage;
constexpr unsigned kWatchedBlocks = 2;  // of a launch, from either end by turns

// An allocation ends just before pages that fault. Its own pages fault too,
// except during a copy and from a launch to the next synchronisation.
struct Allocation {
  unsigned char *pages, *start;
  size_t mapped, size;
  bool open;

  void set_open(bool to) {
    if (open != to) mprotect(pages, mapped, to ? PROT_READ | PROT_WRITE : PROT_NONE);
    open = to;
  }
  // The bytes next to it, where no page can catch a write.
  bool margins_intact() const {
    for (auto* p = start - pages > 64 ? start - 64 : pages; p < start; p++)
      if (*p != kSpoiled) return false;
    for (auto* p = start + size; p < pages + mapped; p++)
      if (*p != kSpoiled) return false;
    return true;
  }
};

std::mutex turn;
std::map<uintptr_t, Allocation> allocations;
size_t allocated;
int modules, context_owners, entered;
thread_local int context_depth;
char first_misuse[512], last_misuse[512];
char omitted_file[256];
int omitted_line;
long calls_to_failure, allocations_left = -1;

Result misuse(Result result, const char* what) {
  snprintf(last_misuse, sizeof last_misuse, "%s", what);
  if (!first_misuse[0]) strcpy(first_misuse, last_misuse);
  return result;
}

bool fails_now() { return calls_to_failure > 0 && --calls_to_failure == 0; }

#define CALL()                 \
  std::lock_guard guard(turn); \
  if (fails_now()) return kInjected
#define CALL_IN_CONTEXT() \
  CALL();                 \
  if (context_depth == 0) return misuse(kInvalidContext, "a call from a thread without the context")

Result copy(void* dst, const void* src, uintptr_t on_device, size_t size) {
  auto after = allocations.upper_bound(on_device);
  if (after == allocations.begin()) return misuse(kInvalidValue, "a copy outside device memory");
  auto& [start, a] = *--after;
  if (on_device + size > start + a.size) return misuse(kInvalidValue, "a copy outside device memory");
  bool was_open = a.open;
  a.set_open(true);
  memcpy(dst, src, size);
  a.set_open(was_open);
  return kSuccess;
}

}  // namespace

bool stand_in::is_omitted(const char* file, int line) { return line == omitted_line && strcmp(file, omitted_file) == 0; }

#pragma GCC visibility push(default)
extern "C" {

Result cuInit(unsigned flags) {
  CALL();
  return flags == 0 ? kSuccess : misuse(kInvalidValue, "cuInit with flags");
}

Result cuDriverGetVersion(int* version) {
  CALL();
  *version = 11000;  // the oldest that Lacuna takes
  return kSuccess;
}

Result cuGetErrorName(Result, const char** name) {
  *name = "STAND_IN_ERROR";
  return kSuccess;
}

Result cuGetErrorString(Result result, const char** text) {
  *text = result == kInjected ? "injected failure" : result == kOutOfMemory ? "out of memory" : last_misuse;
  return kSuccess;
}

Result cuDeviceGetCount(int* count) {
  CALL();
  *count = 1;
  return kSuccess;
}

Result cuDeviceGet(int* device, int ordinal) {
  CALL();
  *device = 0;
  return ordinal == 0 ? kSuccess : misuse(kInvalidValue, "no such device");
}

Result cuDeviceGetName(char* name, int size, int) {
  CALL();
  snprintf(name, size, "Stand-in");
  return kSuccess;
}

Result cuDeviceTotalMem_v2(size_t* bytes, int) {
  CALL();
  *bytes = kMemory;
  return kSuccess;
}

Result cuDeviceGetAttribute(int* value, int attribute, int) {
  CALL();
  switch (attribute) {
    case 16: *value = 1; break;  // multiprocessors: few, so that grids must stride
    case 75: *value = 7; break;  // compute capability
    case 76: *value = 5; break;
    default: return misuse(kInvalidValue, "an unknown attribute");
  }
  return kSuccess;
}

Result cuDevicePrimaryCtxRetain(void** context, int) {
  CALL();
  context_owners++;
  *context = &context_owners;
  return kSuccess;
}

Result cuDevicePrimaryCtxRelease_v2(int) {
  CALL();
  if (context_owners == 0) return misuse(kInvalidContext, "the context was released too often");
  context_owners--;
  return kSuccess;
}

Result cuCtxPushCurrent_v2(void* context) {
  CALL();
  if (context != &context_owners || context_owners == 0) return misuse(kInvalidContext, "no such context");
  context_depth++, entered++;
  return kSuccess;
}

// It pops even when it is told to fail, since no caller could mend that.
Result cuCtxPopCurrent_v2(void** context) {
  std::lock_guard guard(turn);
  if (context_depth == 0) return misuse(kInvalidContext, "a pop from a thread without the context");
  context_depth--, entered--;
  *context = &context_owners;
  return fails_now() ? kInjected : kSuccess;
}

Result cuStreamSynchronize(void*) {
  CALL_IN_CONTEXT();
  Result result = kSuccess;
  for (auto& [start, a] : allocations) {
    if (a.open && !a.margins_intact()) result = misuse(kLaunchFailed, "a kernel wrote just outside an allocation");
    a.set_open(false);
  }
  return result;
}

Result cuMemGetInfo_v2(size_t* free, size_t* total) {
  CALL_IN_CONTEXT();
  *free = kMemory - allocated, *total = kMemory;
  return kSuccess;
}

Result cuMemAlloc_v2(uintptr_t* at, size_t size) {
  CALL_IN_CONTEXT();
  if (size == 0) return misuse(kInvalidValue, "an allocation of no bytes");
  if (size > kMemory - allocated || allocations_left == 0) return kOutOfMemory;
  size_t mapped = (size + kPage - 1) / kPage * kPage;
  void* mapping = mmap(nullptr, mapped + 2 * kFence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return kOutOfMemory;
  auto* pages = (unsigned char*)mapping + kFence;
  Allocation a{pages, pages + (mapped - size) / kAlignment * kAlignment, mapped, size, false};
  a.set_open(true);
  memset(pages, kSpoiled, mapped);
  a.set_open(false);
  allocations[*at = uintptr_t(a.start)] = a;
  allocated += size;
  allocations_left -= allocations_left > 0;
  return kSuccess;
}

Result cuMemFree_v2(uintptr_t at) {
  CALL_IN_CONTEXT();
  auto found = allocations.find(at);
  if (found == allocations.end()) return misuse(kInvalidValue, "a free of what is not allocated");
  Allocation& a = found->second;
  if (a.open && !a.margins_intact()) misuse(kLaunchFailed, "a kernel wrote just outside an allocation");
  munmap(a.pages - kFence, a.mapped + 2 * kFence);
  allocated -= a.size;
  allocations.erase(found);
  return kSuccess;
}

Result cuMemcpyHtoD_v2(uintptr_t dst, const void* src, size_t size) {
  CALL_IN_CONTEXT();
  return copy((void*)dst, src, dst, size);
}

Result cuMemcpyDtoH_v2(void* dst, uintptr_t src, size_t size) {
  CALL_IN_CONTEXT();
  return copy(dst, (void*)src, src, size);
}

// The image is the path of a library of kernels, not PTX: only a test can supply one.
Result cuModuleLoadData(void** module, const char* image) {
  CALL_IN_CONTEXT();
  void* library = dlopen(image, RTLD_NOW | RTLD_LOCAL);
  if (!library || !(*module = dlsym(library, "stand_in_kernels"))) return misuse(kInvalidImage, dlerror());
  modules++;
  return kSuccess;
}

Result cuModuleUnload(void*) {
  CALL_IN_CONTEXT();
  modules--;
  return kSuccess;
}

Result cuModuleGetFunction(Kernel** function, Kernel* module, const char* name) {
  CALL_IN_CONTEXT();
  for (*function = module; (*function)->name; ++*function)
    if (strcmp((*function)->name, name) == 0) return kSuccess;
  return misuse(kNotFound, "no such kernel");
}

Result cuLaunchKernel(Kernel* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned shared, void*, void** parameters, void**) {
  CALL_IN_CONTEXT();
  if (grid_x - 1 >= 0x7fffffff || grid_y - 1 >= 65535 || grid_z - 1 >= 65535)
    return misuse(kInvalidValue, "a grid beyond the limits");
  if (block_x - 1 >= function->most_threads || block_y != 1 || block_z != 1)
    return misuse(kInvalidValue, "a block beyond the kernel's launch bounds, or with several axes");
  if (shared > 0) return misuse(kInvalidValue, "dynamic shared memory, which the stand-in lacks");
  for (auto& [start, a] : allocations) a.set_open(true);
  // Watching is slow, and a test of failures repeats one piece of work many times.
  unsigned watched = calls_to_failure > 0 || allocations_left >= 0 ? 0 : kWatchedBlocks;
  const char* failure = run(*function, {grid_x, grid_y, grid_z}, {block_x, 1, 1}, parameters, watched);
  return failure ? misuse(kLaunchFailed, failure) : kSuccess;
}

// Returns how many calls were left before the failure that was set earlier.
long stand_in_fail_call(long n) {
  std::lock_guard guard(turn);
  return std::swap(n, calls_to_failure), n;
}

void stand_in_limit_allocations(long n) {
  std::lock_guard guard(turn);
  allocations_left = n;
}

void stand_in_omit_barrier(const char* file, long line) {
  std::lock_guard guard(turn);
  snprintf(omitted_file, sizeof omitted_file, "%s", file);
  omitted_line = line;
}

// The layout of Live in standin.go.
void stand_in_count(long* live) {
  std::lock_guard guard(turn);
  live[0] = allocations.size(), live[1] = modules, live[2] = context_owners, live[3] = entered;
}

void stand_in_take_misuse(char* text, long size) {
  std::lock_guard guard(turn);
  snprintf(text, size, "%s", first_misuse);
  first_misuse[0] = 0;
}

}  // extern "C"
#pragma GCC visibility pop
