// The thread is stepped from one system call to the next, since a trap would upset the program's own use of SIGTRAP.
#include "probe/attach/injection.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/kernel.h"
#include "probe/attach/proc.h"

enum { CODE_SEGMENT_64 = 0x33, SYSCALL_BYTES = 2, PLAIN_FLAGS = 0x202, MAX_VDSO_BYTES = 4 * RAW_PAGE };
enum { FIRST_RESTART = 512, RESTART_BY_BLOCK = 516 };  // errors that the kernel keeps to itself

size_t tracee_read(pid_t tid, TargetAddress address, void *bytes, size_t size) {
  ssize_t done = process_vm_readv(tid, &(struct iovec){bytes, size}, 1, &(struct iovec){(void *)address, size}, 1, 0);
  return done < 0 ? 0 : (size_t)done;
}

size_t tracee_write(pid_t tid, TargetAddress address, const void *bytes, size_t size) {
  ssize_t done =
      process_vm_writev(tid, &(struct iovec){(void *)bytes, size}, 1, &(struct iovec){(void *)address, size}, 1, 0);
  return done < 0 ? 0 : (size_t)done;
}

pid_t tracee_wait(pid_t tid, int *status) {
  siginfo_t info = {0};
  if (waitid(tid < 0 ? P_ALL : P_PID, tid, &info, WEXITED | WNOWAIT | __WALL) != 0 || info.si_code != CLD_TRAPPED)
    return 0;
  return waitpid(info.si_pid, status, __WALL) == info.si_pid && WIFSTOPPED(*status) ? info.si_pid : 0;
}

int tracee_signal(int status) { return status >> 16 || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status); }

// The vDSO has one, and no patch goes there.
static TargetAddress find_system_call(pid_t tid) {
  TargetAddress found = 0;
  for (ProcMapping mapping = proc_mappings(tid); proc_next_mapping(&mapping);) {
    if (strcmp(mapping.path, "[vdso]") != 0) continue;
    char bytes[MAX_VDSO_BYTES];
    size_t size = tracee_read(tid, mapping.start, bytes, sizeof bytes);
    const char *at = memmem(bytes, size, "\x0f\x05", SYSCALL_BYTES);
    if (at && (size_t)(at - bytes) < mapping.end - mapping.start) found = mapping.start + (at - bytes);
  }
  return found;
}

static void set_mask(pid_t tid, uint64_t mask) { ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask); }

bool injection_begin(Injection *injection, pid_t tid, Error *err) {
  *injection = (Injection){.tid = tid};
  if (ptrace(PTRACE_GETREGS, tid, NULL, &injection->registers) != 0 ||
      ptrace(PTRACE_GETSIGMASK, tid, sizeof injection->signal_mask, &injection->signal_mask) != 0)
    return error_set(err, "it has ended");
  if (injection->registers.cs != CODE_SEGMENT_64) return error_set(err, "it is not an x86-64 process");
  injection->system_call = find_system_call(tid);
  if (!injection->system_call) return error_set(err, "it has no vDSO that can be read");
  set_mask(tid, UINT64_MAX);
  return true;
}

void injection_end(const Injection *injection) {
  ptrace(PTRACE_SETREGS, injection->tid, NULL, &injection->registers);
  set_mask(injection->tid, injection->signal_mask);
}

// Runs to the end of the system call before the address. False if the thread ends or faults.
static bool run_through(pid_t tid, TargetAddress address, struct user_regs_struct *registers) {
  for (int stops = 0, signal = 0, status; stops < 2;) {
    if (ptrace(PTRACE_SYSCALL, tid, NULL, (long)signal) != 0 || !tracee_wait(tid, &status)) return false;
    signal = tracee_signal(status);
    if (signal && signal != SIGSTOP) return false;
    stops += WSTOPSIG(status) == SYSCALL_STOP && ptrace(PTRACE_GETREGS, tid, NULL, registers) == 0 &&
             registers->rip == address;
  }
  return true;
}

// With no system call to restart.
static struct user_regs_struct registers_at(const Injection *injection, TargetAddress rip) {
  struct user_regs_struct registers = injection->registers;
  registers.rip = rip;
  registers.orig_rax = -1;
  registers.eflags = PLAIN_FLAGS;
  return registers;
}

static long call(const Injection *injection, long number, uint64_t address, uint64_t size, int protection, int flags) {
  struct user_regs_struct registers = registers_at(injection, injection->system_call);
  registers.rax = number;
  registers.rdi = address;
  registers.rsi = size;
  registers.rdx = protection;
  registers.r10 = flags;
  registers.r8 = -1;
  registers.r9 = 0;
  ptrace(PTRACE_SETREGS, injection->tid, NULL, &registers);
  return run_through(injection->tid, injection->system_call + SYSCALL_BYTES, &registers) ? (long)registers.rax : -ESRCH;
}

TargetAddress injection_map_agent(const Injection *injection, const AgentImage *image, Error *err) {
  const RawAgent *agent = image->agent;
  long address =
      call(injection, SYS_mmap, 0, raw_agent_size(agent), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
  long result = address;
  if (!kernel_failed(address)) {
    result = tracee_write(injection->tid, address, agent, image->size) == image->size
                 ? call(injection, SYS_mprotect, address, agent->code_size, PROT_READ | PROT_EXEC, 0)
                 : -EFAULT;
    if (!result) return address;
    injection_unmap_agent(injection, address, agent);
  }
  error_set(err, "it cannot map new code: %s", strerror((int)-result));
  return 0;
}

void injection_unmap_agent(const Injection *injection, TargetAddress address, const RawAgent *agent) {
  call(injection, SYS_munmap, address, raw_agent_size(agent), 0, 0);
}

// Should the tracer be killed, this is how the thread goes on.
static void describe_resumption(const Injection *injection, RawRequest *request) {
  struct user_regs_struct r = injection->registers;
  if ((long)r.orig_rax >= 0 && -r.rax >= FIRST_RESTART && -r.rax <= RESTART_BY_BLOCK) {
    r.rax = -r.rax == RESTART_BY_BLOCK ? SYS_restart_syscall : r.orig_rax;
    r.rip -= SYSCALL_BYTES;
  }
  const uint64_t words[] = {injection->signal_mask,
                            r.rax,
                            r.rcx,
                            r.rdx,
                            r.rbx,
                            r.rsp,
                            r.rbp,
                            r.rsi,
                            r.rdi,
                            r.r8,
                            r.r9,
                            r.r10,
                            r.r11,
                            r.r12,
                            r.r13,
                            r.r14,
                            r.r15,
                            r.rip,
                            r.cs,
                            r.eflags,
                            r.rsp,
                            r.ss};
  _Static_assert(sizeof words == offsetof(RawRequest, kind), "a request starts with these");
  memcpy(request, words, sizeof words);
}

static size_t size_of(const RawRequest *request) {
  return offsetof(RawRequest, places) + request->place_count * sizeof *request->places;
}

bool injection_hand_over(const Injection *injection, TargetAddress address, const RawAgent *agent,
                         RawRequest *request) {
  describe_resumption(injection, request);
  struct user_regs_struct registers = registers_at(injection, address + agent->serve);
  registers.rsp = address + raw_request_offset(agent);
  return tracee_write(injection->tid, registers.rsp, request, size_of(request)) == size_of(request) &&
         ptrace(PTRACE_SETREGS, injection->tid, NULL, &registers) == 0;
}

long injection_serve(const Injection *injection, TargetAddress address, const RawAgent *agent, RawRequest *request) {
  struct user_regs_struct registers;
  if (!injection_hand_over(injection, address, agent, request) ||
      !run_through(injection->tid, address + agent->served, &registers))
    return -ESRCH;
  tracee_read(injection->tid, address + raw_request_offset(agent) + offsetof(RawRequest, places), request->places,
              request->place_count * sizeof *request->places);
  return (long)registers.rdi;
}
