// Signal frames and alternate stacks, laid out as in the kernel's arch/x86/kernel/signal_64.c.
#include <errno.h>
#include <string.h>
#include <sys/ucontext.h>

#include "base/memory.h"
#include "engine/cpu.h"
#include "engine/linux/signals.h"
#include "engine/linux/syscall.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/switch.h"

enum { RED_ZONE = 128, LEAST_STACK = 2048 };
enum { CONTEXT_FLAGS = 7, RESTORED_FLAGS = 0x40dd5, X87_AND_SSE = 3 };

static const int AUTO_DISARM = (int)(1U << 31);
static const greg_t SELECTORS = 0x33 | (greg_t)0x2b << 48;  // cs and ss

const int CONTEXT_INDEX[16] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                               REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};

// The kernel's ucontext is shorter than the C library's.
typedef struct {
  uint64_t flags, link;
  stack_t stack;
  mcontext_t machine;
  SignalMask mask;
} Context;

typedef struct {
  TargetAddress return_address;
  Context context;
  siginfo_t info;
} Frame;

static bool within_stack(const stack_t *stack, TargetAddress sp) {
  return sp > (TargetAddress)stack->ss_sp && sp - (TargetAddress)stack->ss_sp <= stack->ss_size;
}

static bool is_on_stack(const stack_t *stack, TargetAddress sp) {
  return !(stack->ss_flags & AUTO_DISARM) && within_stack(stack, sp);
}

static long set_alternate_stack(Thread *thread, stack_t stack) {
  int mode = stack.ss_flags & ~AUTO_DISARM;
  if (is_on_stack(&thread->alternate_stack, thread->registers.general[RSP])) return -EPERM;
  if (mode != SS_DISABLE && mode != SS_ONSTACK && mode != 0) return -EINVAL;
  if (mode != SS_DISABLE && stack.ss_size < LEAST_STACK) return -ENOMEM;
  thread->alternate_stack = mode == SS_DISABLE ? (stack_t){.ss_flags = stack.ss_flags} : stack;
  return 0;
}

long sys_sigaltstack(Syscall *call) {
  Thread *thread = call->thread;
  stack_t wanted, old;
  if (call->arguments[0] && !user_read(&wanted, call->arguments[0], sizeof wanted)) return -EFAULT;
  memset(&old, 0, sizeof old);
  old.ss_sp = thread->alternate_stack.ss_sp;
  old.ss_size = thread->alternate_stack.ss_size;
  old.ss_flags = thread->alternate_stack.ss_flags & AUTO_DISARM;
  old.ss_flags |= !old.ss_size ? SS_DISABLE : is_on_stack(&old, thread->registers.general[RSP]) ? SS_ONSTACK : 0;
  long result = call->arguments[0] ? set_alternate_stack(thread, wanted) : 0;
  return result == 0 && call->arguments[1] && !user_write(call->arguments[1], &old, sizeof old) ? -EFAULT : result;
}

static uint64_t *features_in(uint8_t *state) { return (uint64_t *)(state + VECTOR_HEADER); }

// The context switch leaves the rights to protection keys alone, so they join and leave the saved state here.
static void save_key_rights(uint8_t *state) {
  if (cpu.has_protection_keys) __asm__ volatile("xsave64 (%0)" : : "r"(state), "a"(FEATURE_PKRU), "d"(0) : "memory");
}

static void load_key_rights(const uint8_t *state) {
  if (cpu.has_protection_keys) __asm__ volatile("xrstor64 (%0)" : : "r"(state), "a"(FEATURE_PKRU), "d"(0) : "memory");
}

// Marks the thread's vector state as the kernel does in a frame, and returns its size.
static uint32_t finish_vector_state(uint8_t *state) {
  const uint32_t end_mark = FP_XSTATE_MAGIC2;
  struct _fpx_sw_bytes description = {.magic1 = FP_XSTATE_MAGIC1};
  description.xstate_bv = cpu_frame_features(state, &description.xstate_size);
  description.extended_size = description.xstate_size + sizeof end_mark;
  save_key_rights(state);
  *features_in(state) |= X87_AND_SSE;
  memcpy(state + VECTOR_SOFTWARE_BYTES, &description, sizeof description);
  memcpy(state + description.xstate_size, &end_mark, sizeof end_mark);
  return description.extended_size;
}

static Context context_of(const Thread *thread, SignalMask mask) {
  Context context = {.flags = CONTEXT_FLAGS, .stack = thread->alternate_stack, .mask = mask};
  greg_t *saved = context.machine.gregs;
  for (Register reg = RAX; reg <= R15; reg++) saved[CONTEXT_INDEX[reg]] = (greg_t)thread->registers.general[reg];
  saved[REG_RIP] = (greg_t)thread->registers.rip;
  saved[REG_EFL] = (greg_t)thread->registers.flags;
  saved[REG_CSGSFS] = SELECTORS;
  saved[REG_OLDMASK] = (greg_t)mask;
  return context;
}

static void enter_handler(Thread *thread, TargetAddress frame, int number, const Action *action) {
  Registers *registers = &thread->registers;
  registers->general[RDI] = (uint64_t)number;
  registers->general[RSI] = frame + offsetof(Frame, info);
  registers->general[RDX] = frame + offsetof(Frame, context);
  registers->general[RAX] = 0;
  registers->general[RSP] = frame;
  registers->rip = action->handler;
  registers->flags &= ~(uint64_t)(FLAG_TRAP | FLAG_DIRECTION);
  cpu_reset_vector_state(thread->vector_state);
  cpu_swap_key_rights(cpu.first_key_rights);
  if (thread->alternate_stack.ss_flags & AUTO_DISARM) thread->alternate_stack = (stack_t){.ss_flags = SS_DISABLE};
}

bool signal_frame_push(Thread *thread, const Signal *signal, const Action *action) {
  const stack_t *alternate = &thread->alternate_stack;
  TargetAddress sp = thread->registers.general[RSP] - RED_ZONE;
  bool on_alternate = is_on_stack(alternate, thread->registers.general[RSP]);
  if ((action->flags & SA_ONSTACK) && alternate->ss_size && !is_on_stack(alternate, sp)) {
    sp = (TargetAddress)alternate->ss_sp + alternate->ss_size;
    on_alternate = true;
  }
  uint32_t vector_bytes = finish_vector_state(thread->vector_state);
  TargetAddress vector_address = ALIGN_DOWN(sp - vector_bytes, 64);
  TargetAddress address = ALIGN_DOWN(vector_address - sizeof(Frame), 16) - 8;
  if (!(action->flags & HAS_RESTORER) || (on_alternate && !within_stack(alternate, address))) return false;

  Frame frame = {action->restorer, context_of(thread, signal->mask), signal->info};
  greg_t *saved = frame.context.machine.gregs;
  frame.context.machine.fpregs = (fpregset_t)vector_address;
  saved[REG_ERR] = (greg_t)signal->error_code;
  saved[REG_TRAPNO] = (greg_t)signal->trap_number;
  saved[REG_CR2] = (greg_t)signal->fault_address;
  if (signal->is_fault && signal->info.si_signo != SIGTRAP) saved[REG_EFL] |= FLAG_RESUME;
  if (!user_write(vector_address, thread->vector_state, vector_bytes) || !user_write(address, &frame, sizeof frame))
    return false;
  enter_handler(thread, address, signal->info.si_signo, action);
  return true;
}

// Whether XRSTOR would take it.
static bool is_loadable(uint8_t *state) {
  static const uint8_t ZEROS[16];
  uint32_t mxcsr;
  memcpy(&mxcsr, state + VECTOR_MXCSR, sizeof mxcsr);
  return mxcsr >> 16 == 0 && !(*features_in(state) & ~cpu.vector_features) &&
         memcmp(features_in(state) + 1, ZEROS, sizeof ZEROS) == 0;
}

static bool read_vector_state(uint8_t *state, TargetAddress address) {
  struct _fpx_sw_bytes description;
  uint32_t end_mark = 0;
  if (!user_read(state, address, VECTOR_HEADER)) return false;
  memcpy(&description, state + VECTOR_SOFTWARE_BYTES, sizeof description);
  uint32_t size = description.xstate_size;
  bool extended = description.magic1 == FP_XSTATE_MAGIC1 && size >= VECTOR_HEADER + VECTOR_HEADER_BYTES &&
                  size + sizeof end_mark <= cpu.vector_state_bytes && size <= description.extended_size;
  if (extended && !(user_read(state, address, size) && user_read(&end_mark, address + size, sizeof end_mark)))
    return false;
  if (end_mark == FP_XSTATE_MAGIC2) {
    *features_in(state) &= description.xstate_bv | ~cpu.vector_features;
  } else {
    memset(state + VECTOR_HEADER, 0, VECTOR_HEADER_BYTES);
    *features_in(state) = X87_AND_SSE;
  }
  return is_loadable(state);
}

static bool restore_vector_state(Thread *thread, TargetAddress address) {
  bool restored = address && read_vector_state(thread->vector_state, address);
  if (restored) {
    load_key_rights(thread->vector_state);
  } else {
    cpu_reset_vector_state(thread->vector_state);
    cpu_swap_key_rights(cpu.first_key_rights);
  }
  return restored || !address;
}

long sys_rt_sigreturn(Syscall *call) {
  Thread *thread = call->thread;
  Registers *registers = &thread->registers;
  Context context;
  if (!user_read(&context, registers->general[RSP], sizeof context)) {
    signals_raise_bad_frame(thread);
    return 0;
  }
  SignalMask before;
  if (!signals_block(thread, &before)) return syscall_postpone(call);
  signals_set_mask(context.mask);  // a signal that this lets in stays pending until the registers are back
  TargetAddress frame = registers->general[RSP] - offsetof(Frame, context);
  const greg_t *saved = context.machine.gregs;
  for (Register reg = RAX; reg <= R15; reg++) registers->general[reg] = (uint64_t)saved[CONTEXT_INDEX[reg]];
  registers->rip = (TargetAddress)saved[REG_RIP];
  registers->flags = (registers->flags & ~(uint64_t)RESTORED_FLAGS) | ((uint64_t)saved[REG_EFL] & RESTORED_FLAGS);
  call->sets_registers = true;
  set_alternate_stack(thread, context.stack);
  engine_lock();
  MEASURES_TELL(handler_returned, thread, frame);
  engine_unlock();
  if (!restore_vector_state(thread, (TargetAddress)context.machine.fpregs)) signals_raise_bad_frame(thread);
  return 0;
}

void signal_frame_resume_natively(Thread *thread, SignalMask mask) {
  Context context = context_of(thread, mask);
  finish_vector_state(thread->vector_state);
  context.machine.fpregs = (fpregset_t)thread->vector_state;
  __asm__ volatile("wrfsbase %0; mov %1, %%rsp; jmp *%2"
                   :
                   : "r"(thread->registers.fs_base), "r"(&context), "r"(switch_signal_return)
                   : "memory");
  __builtin_unreachable();
}
