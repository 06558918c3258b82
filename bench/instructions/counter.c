//go:build ignore

// A plugin for qemu-user that counts the instructions of each thread. A thread that calls
// getppid with a file descriptor has its count written there, in eight bytes.
// Distributions ship no header for plugins, so this declares the little that it needs.

#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum { arm64_getppid = 173 };

typedef void on_translation(uint64_t plugin, void *block);
typedef void on_execution(unsigned cpu, void *length);
typedef void on_syscall(uint64_t plugin, unsigned cpu, int64_t number, uint64_t first_argument);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, on_translation *);
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, on_execution *, int flags, void *length);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, on_syscall *);
size_t qemu_plugin_tb_n_insns(void *block);

int qemu_plugin_version = QEMU_MAJOR < 9 ? 1 : 2;

static _Thread_local uint64_t executed;

static void count(unsigned cpu, void *length) { executed += (uintptr_t)length; }

static void watch(uint64_t plugin, void *block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, count, 0, (void *)qemu_plugin_tb_n_insns(block));
}

static void report(uint64_t plugin, unsigned cpu, int64_t number, uint64_t file) {
  if (number == arm64_getppid && write(file, &executed, sizeof executed) < 0) abort();
}

int qemu_plugin_install(uint64_t plugin) {
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, watch);
  qemu_plugin_register_vcpu_syscall_cb(plugin, report);
  return 0;
}
