// A plugin for qemu-aarch64 that makes the guest's steady clock count instructions, one to a
// nanosecond. Any program that times itself then reports a count. Threads share the counter.
#include <stddef.h>
#include <stdint.h>

// Debian ships no header for version 1 of qemu's plugin interface.
struct Block;
struct Instruction;
typedef void OnBlock(uint64_t id, struct Block* block);
typedef void OnCall(uint64_t id, unsigned cpu, int64_t number, uint64_t first, uint64_t second);
typedef void OnReturn(uint64_t id, unsigned cpu, int64_t number, int64_t result);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, OnBlock* callback);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, OnCall* callback);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id, OnReturn* callback);
void qemu_plugin_register_vcpu_tb_exec_inline(struct Block* block, int operation, void* counter,
                                              uint64_t amount);
size_t qemu_plugin_tb_n_insns(const struct Block* block);
struct Instruction* qemu_plugin_tb_get_insn(const struct Block* block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const struct Instruction* instruction);
char* qemu_plugin_insn_haddr(const struct Instruction* instruction);

enum { kAdd = 0, kClockGetTime = 113, kMonotonicClock = 1, kBillion = 1000000000 };

const int qemu_plugin_version = 1;

static uint64_t instructions;
static uintptr_t guest_base;
static _Thread_local uint64_t* awaited_time;

static void count_block(uint64_t id, struct Block* block) {
  const struct Instruction* first = qemu_plugin_tb_get_insn(block, 0);
  guest_base = (uintptr_t)qemu_plugin_insn_haddr(first) - qemu_plugin_insn_vaddr(first);
  qemu_plugin_register_vcpu_tb_exec_inline(block, kAdd, &instructions,
                                           qemu_plugin_tb_n_insns(block));
}

static void note_call(uint64_t id, unsigned cpu, int64_t number, uint64_t clock, uint64_t time) {
  const int asks_time = number == kClockGetTime && clock == kMonotonicClock;
  awaited_time = asks_time ? (uint64_t*)(guest_base + time) : NULL;
}

static void answer_call(uint64_t id, unsigned cpu, int64_t number, int64_t result) {
  if (!awaited_time || result != 0) return;
  awaited_time[0] = instructions / kBillion;
  awaited_time[1] = instructions % kBillion;
}

int qemu_plugin_install(uint64_t id, const void* information, int count, char** words) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, count_block);
  qemu_plugin_register_vcpu_syscall_cb(id, note_call);
  qemu_plugin_register_vcpu_syscall_ret_cb(id, answer_call);
  return 0;
}
