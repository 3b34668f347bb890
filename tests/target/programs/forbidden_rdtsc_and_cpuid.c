// A thread that has forbidden itself rdtsc or cpuid faults on them, as do its children, and runs on otherwise.
// flags: -static
#include "helpers.h"

#include <asm/prctl.h>

static __thread volatile int faults;

static void skip_instruction(int sig, siginfo_t *info, void *context) {
  faults += sig == SIGSEGV && info->si_code == SI_KERNEL;
  registers_of(context)[REG_RIP] += 2;
}

static int rdtsc_faults(void) {
  faults = 0;
  __asm__ volatile("rdtsc" ::: "rax", "rdx", "memory");
  return faults;
}

static int cpuid_faults(void) {
  faults = 0;
  __asm__ volatile("xor %%eax, %%eax; cpuid" ::: "rax", "rbx", "rcx", "rdx", "memory");
  return faults;
}

static int tsc_mode(void) {
  int mode = 0;
  prctl(PR_GET_TSC, &mode);
  return mode;
}

static void *allow_in_thread(void *unused) {
  check("a thread inherits it", rdtsc_faults());
  prctl(PR_SET_TSC, PR_TSC_ENABLE);
  check("and can lift it", !rdtsc_faults());
  return unused;
}

static void exec_again(void) { execl("/proc/self/exe", "again", "again", NULL); }

int main(int argc, char **argv) {
  (void)argv;
  handle(SIGSEGV, skip_instruction, 0);
  if (argc > 1) return !(tsc_mode() == PR_TSC_SIGSEGV && rdtsc_faults());
  if (syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0) == 0) {
    check("cpuid faults", cpuid_faults() && syscall(SYS_arch_prctl, ARCH_GET_CPUID, 0) == 0);
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1);
  }
  check("cpuid works", !cpuid_faults());

  check("rdtsc works", !rdtsc_faults());
  check("a wrong mode", prctl(PR_SET_TSC, 3) == -1 && errno == EINVAL);
  skip_unless(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0, "PR_SET_TSC");
  check("rdtsc faults", rdtsc_faults() && tsc_mode() == PR_TSC_SIGSEGV);
  for (int i = 0; i < 1000; i++) {
    void *volatile block = malloc(100 + i);
    free(block);
  }
  pthread_t thread;
  pthread_create(&thread, NULL, allow_in_thread, NULL);
  pthread_join(thread, NULL);
  check("for itself alone", rdtsc_faults());
  for (int i = 0; i < 3; i++) check("exec keeps it", in_child(exec_again) == 0);
  return failures != 0;
}
