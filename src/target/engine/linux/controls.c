// arch_prctl, prctl and seccomp.
#include <asm/prctl.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/linux/call_site.h"
#include "engine/linux/syscall.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/queries.h"
#include "x86/features.h"

enum { SUPPORTED_VECTOR_STATE = 0x1021, PERMITTED_VECTOR_STATE, SHADOW_STACK_ENABLE = 0x5001 };

static const TargetAddress USER_ADDRESS_END = 0x7ffffffff000;

static void forbid(Thread *thread, Trait trait, bool forbids) {
  engine_lock();
  queries_forbid(thread, trait, forbids);
  engine_unlock();
}

// The kernel is asked to allow the instruction, so that it still says whether the call is supported and permitted.
static long allow_or_forbid(Syscall *call, Trait trait, uint64_t allowing) {
  bool forbids = call->arguments[1] != allowing;
  call->arguments[1] = allowing;
  long result = syscall_forward(call);
  if (result == 0) forbid(call->thread, trait, forbids);
  return result;
}

static long list_vector_state(Syscall *call) {
  long result = syscall_forward(call);
  if (result == 0) *(uint64_t *)call->arguments[1] &= KNOWN_VECTOR_FEATURES;
  return result;
}

long sys_arch_prctl(Syscall *call) {
  Registers *registers = &call->thread->registers;
  int operation = (int)call->arguments[0];
  uint64_t *base = operation == ARCH_SET_FS || operation == ARCH_GET_FS ? &registers->fs_base : &registers->gs_base;
  switch (operation) {
    case ARCH_SET_FS:
    case ARCH_SET_GS:
      if (call->arguments[1] >= USER_ADDRESS_END) return -EPERM;
      *base = call->arguments[1];
      return 0;
    case ARCH_GET_FS:
    case ARCH_GET_GS:
      return user_write(call->arguments[1], base, sizeof *base) ? 0 : -EFAULT;
    case ARCH_SET_CPUID:
      call->arguments[1] = call->arguments[1] != 0;
      return allow_or_forbid(call, TRAIT_CPUID, 1);
    case ARCH_GET_CPUID:
      return call->thread->forbidden_traits & TRAIT_CPUID ? 0 : syscall_forward(call);
    case SUPPORTED_VECTOR_STATE:
    case PERMITTED_VECTOR_STATE:
      return list_vector_state(call);
    case SHADOW_STACK_ENABLE:  // replaced return addresses would violate it
      return -EOPNOTSUPP;
    default:
      return syscall_forward(call);
  }
}

// Installs the target's filter behind a test that lets the engine's own calls through.
static long install_filter(Syscall *call) {
  engine_lock();
  call_site_fix();
  engine_unlock();
  const uint64_t site = call_site();
  const uint32_t site_offset = offsetof(struct seccomp_data, instruction_pointer);
  const struct sock_filter exemption[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, site_offset),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)site, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, site_offset + 4),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(site >> 32), 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_LD | BPF_IMM, 0),
  };
  struct sock_filter filter[BPF_MAXINSNS];
  struct sock_fprog program;
  if (user_read(&program, call->arguments[2], sizeof program) && program.len > 0 &&
      program.len <= BPF_MAXINSNS - COUNT_OF(exemption) &&
      user_read(filter + COUNT_OF(exemption), (TargetAddress)program.filter, program.len * sizeof *filter)) {
    memcpy(filter, exemption, sizeof exemption);
    program = (struct sock_fprog){(unsigned short)(program.len + COUNT_OF(exemption)), filter};
    call->arguments[2] = (uint64_t)&program;
  }
  long result = syscall_forward(call);
  call->arguments[2] = 0;
  return result;
}

static long enter_strict_mode(Syscall *call) {
  if (KERNEL(SYS_prctl, PR_GET_SECCOMP) != 0) return -EINVAL;
  call->thread->strict_seccomp = true;
  forbid(call->thread, TRAIT_READS_TICKS, true);
  return 0;
}

long sys_seccomp(Syscall *call) {
  unsigned operation = (unsigned)call->arguments[0];
  if (operation == SECCOMP_SET_MODE_STRICT && !call->arguments[1] && !call->arguments[2])
    return enter_strict_mode(call);
  return operation == SECCOMP_SET_MODE_FILTER ? install_filter(call) : syscall_forward(call);
}

long sys_prctl(Syscall *call) {
  int operation = (int)call->arguments[0];
  if (operation == PR_SET_SECCOMP && call->arguments[1] == SECCOMP_MODE_STRICT) return enter_strict_mode(call);
  if (operation == PR_SET_SECCOMP && call->arguments[1] == SECCOMP_MODE_FILTER) return install_filter(call);
  if (operation == PR_SET_SYSCALL_USER_DISPATCH) return -EINVAL;  // it goes by the address of the call
  if (operation == PR_SET_TSC && (call->arguments[1] == PR_TSC_ENABLE || call->arguments[1] == PR_TSC_SIGSEGV))
    return allow_or_forbid(call, TRAIT_READS_TICKS, PR_TSC_ENABLE);
  long result = syscall_forward(call);
  if (operation == PR_GET_TSC && result == 0 && (call->thread->forbidden_traits & TRAIT_READS_TICKS))
    *(int *)call->arguments[1] = PR_TSC_SIGSEGV;
  if (operation == PR_SET_NAME) process_update_thread_name(call->thread);
  return result;
}
