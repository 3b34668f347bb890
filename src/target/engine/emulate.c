// Far transfers within the flat 64-bit segment, the GS base, transactions, and the way in to system calls.
#include "engine/emulate.h"

#include <fcntl.h>
#include <string.h>

#include "base/kernel.h"
#include "engine/cpu.h"
#include "engine/linux/signals.h"
#include "engine/linux/syscall_entry.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/queries.h"
#include "engine/steady/steady.h"
#include "x86/operand.h"

enum { USER_CODE_SELECTOR = 0x33, USER_FLAGS = 0x244dd5, REX_W = 8 };

static const TargetAddress VSYSCALL_PAGE = 0xffffffffff600000;

static _Noreturn void refuse(const Thread *thread, const char *what) {
  engine_die("cannot run the %s at %#lx", what, (unsigned long)thread->registers.rip);
}

static bool fault_at(Thread *thread, TargetAddress address) {
  signals_raise_data_fault(thread, address);
  return false;
}

// Reads `count` values of `width` bytes each.
static bool read_values(uint64_t *values, TargetAddress from, size_t count, size_t width) {
  for (size_t i = 0; i < count; i++) {
    values[i] = 0;
    if (!user_read(&values[i], from + i * width, width)) return false;
  }
  return true;
}

static bool far_return(Thread *thread, const Instruction *instruction, const uint8_t *opcode, size_t width) {
  Registers *registers = &thread->registers;
  bool is_iret = *opcode == 0xcf;
  uint64_t popped[5];  // rip, cs; then for iret the flags, rsp and ss
  if (!read_values(popped, registers->general[RSP], is_iret ? 5 : 2, width))
    return fault_at(thread, registers->general[RSP]);
  if ((uint16_t)popped[1] != USER_CODE_SELECTOR) refuse(thread, "far return to another code segment");
  uint16_t more = 0;
  if (instruction->length > instruction->prefix_length + 1) memcpy(&more, opcode + 1, sizeof more);
  registers->rip = popped[0];
  registers->general[RSP] = is_iret ? popped[3] : registers->general[RSP] + 2 * width + more;
  if (is_iret) registers->flags = (registers->flags & ~(uint64_t)USER_FLAGS) | (popped[2] & USER_FLAGS);
  return true;
}

static bool far_branch(Thread *thread, const Instruction *instruction, const uint8_t *bytes, size_t width) {
  Registers *registers = &thread->registers;
  TargetAddress pointer = operand_address((Located){instruction, bytes, registers->rip}, registers->general,
                                          registers->fs_base, registers->gs_base);
  uint64_t target, selector;
  if (!read_values(&target, pointer, 1, width) || !read_values(&selector, pointer + width, 1, 2))
    return fault_at(thread, pointer);
  if (selector != USER_CODE_SELECTOR) refuse(thread, "far branch to another code segment");
  if ((bytes[instruction->modrm_offset] >> 3 & 7) == 3) {  // a call
    uint64_t pushed[2] = {registers->rip + instruction->length, USER_CODE_SELECTOR};
    if (width == 4) pushed[0] = (uint32_t)pushed[0] | pushed[1] << 32;
    TargetAddress top = registers->general[RSP] - 2 * width;
    if (!user_write(top, pushed, 2 * width)) return fault_at(thread, top);
    registers->general[RSP] = top;
  }
  registers->rip = target;
  return true;
}

static unsigned rex_of(const Instruction *instruction, const uint8_t *bytes) {
  unsigned last = instruction->prefix_length ? bytes[instruction->prefix_length - 1] : 0;
  return (last & 0xf0) == 0x40 ? last : 0;
}

static bool far_transfer(Thread *thread, const Instruction *instruction, const uint8_t *bytes) {
  const uint8_t *opcode = bytes + instruction->prefix_length;
  size_t width = rex_of(instruction, bytes) & REX_W ? 8 : 4;
  if (*opcode == 0x0f || memchr(bytes, 0x66, instruction->prefix_length))
    refuse(thread, "sysenter or 16-bit far branch");
  return *opcode == 0xff ? far_branch(thread, instruction, bytes, width)
                         : far_return(thread, instruction, opcode, width);
}

// Lets the processor find the base, which only a selector from modify_ldt has.
static void load_gs(Thread *thread, uint16_t selector) {
  bool is_valid;
  __asm__("verr %1" : "=@ccz"(is_valid) : "r"(selector));
  __asm__ volatile("mov %k2, %%gs; rdgsbase %0; wrgsbase %1"
                   : "=&r"(thread->registers.gs_base)
                   : "r"(thread), "r"(is_valid ? selector : 0));
  if (!is_valid) thread->registers.gs_base = 0;
}

static bool change_gs(Thread *thread, const Instruction *instruction, const uint8_t *bytes) {
  Registers *registers = &thread->registers;
  const uint8_t *opcode = bytes + instruction->prefix_length;
  if (opcode[0] == 0x0f && opcode[1] == 0xae) {
    unsigned rex = rex_of(instruction, bytes);
    uint64_t *reg = &registers->general[(opcode[2] & 7) | (rex & 1) << 3];
    uint64_t mask = rex & REX_W ? UINT64_MAX : UINT32_MAX;
    if ((opcode[2] >> 3 & 7) == 1)
      *reg = registers->gs_base & mask;
    else
      registers->gs_base = *reg & mask;
    return true;
  }
  if (opcode[0] == 0x0f && opcode[1] == 0xb5) refuse(thread, "lgs");
  bool pops = opcode[0] == 0x0f;
  uint64_t selector = registers->general[pops ? RSP : (opcode[1] & 7) | (rex_of(instruction, bytes) & 1) << 3];
  if (pops || opcode[1] >> 6 != 3) {
    TargetAddress address = pops ? registers->general[RSP]
                                 : operand_address((Located){instruction, bytes, registers->rip}, registers->general,
                                                   registers->fs_base, registers->gs_base);
    if (!read_values(&selector, address, 1, 2)) return fault_at(thread, address);
  }
  if (pops) registers->general[RSP] += 8;
  load_gs(thread, (uint16_t)selector);
  return true;
}

bool emulate(Thread *thread, const Instruction *instruction, const uint8_t *bytes) {
  Registers *registers = &thread->registers;
  TargetAddress next = registers->rip + instruction->length;
  if (instruction->flow == FLOW_SYSCALL) return syscall_run(thread, next);
  if (instruction->flow == FLOW_SYSCALL_32) return syscall_run_32(thread, next);
  bool stepping = registers->flags & FLAG_TRAP;
  if (instruction->flow == FLOW_FAR) {
    if (!far_transfer(thread, instruction, bytes)) return false;
  } else if (instruction->flow == FLOW_XBEGIN) {
    if (!cpu_has_transactions()) {
      signals_raise_fetch_fault(thread, SIGILL, registers->rip);
      return false;
    }
    registers->general[RAX] = 0;  // a transaction may always abort
    registers->rip = instruction_target(instruction, registers->rip);
  } else if (instruction->traits & TRAIT_PAUSE) {
    steady_pause(thread);
    registers->rip = next;
  } else if (instruction->traits & QUERY_TRAITS) {
    if (!queries_emulate(thread, instruction, bytes)) return false;
    registers->rip = next;
  } else {
    if (!change_gs(thread, instruction, bytes)) return false;
    registers->rip = next;
  }
  if (stepping) signals_raise_step(thread);
  return true;
}

// It is the last line of the maps, unless the kernel was started without it.
static bool kernel_has_vsyscall_page(void) {
  static int known;
  if (known) return known > 0;
  char lines[PAGE];
  long file = KERNEL(SYS_open, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
  bool found = file < 0;
  for (long size; !found && (size = KERNEL(SYS_read, file, lines, sizeof lines)) > 0;)
    found = memmem(lines, (size_t)size, "[vsyscall]", strlen("[vsyscall]"));
  if (file >= 0) KERNEL(SYS_close, file);
  known = found ? 1 : -1;
  return found;
}

bool emulate_vsyscall(Thread *thread) {
  static const long NUMBERS[] = {SYS_gettimeofday, SYS_time, SYS_getcpu};
  Registers *registers = &thread->registers;
  uint64_t offset = registers->rip - VSYSCALL_PAGE, *general = registers->general;
  TargetAddress return_address;
  if (offset % 1024 || offset / 1024 >= 3 || !kernel_has_vsyscall_page()) return false;
  if (!user_read(&return_address, general[RSP], sizeof return_address)) return false;
  Syscall call = {thread, NUMBERS[offset / 1024], {general[RDI], general[RSI]}, .made = true};
  long result = steady_is_on() ? steady_syscall(&call) : syscall_forward(&call);
  if (!call.made) return true;
  if (result < 0) return false;
  general[RAX] = (uint64_t)result;
  general[RSP] += sizeof return_address;
  registers->rip = return_address;
  return true;
}
