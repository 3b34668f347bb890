// A thread that spins in a loop with no call or store leaves it when another thread patches the jump, whether the
// page was writable all along or becomes so.
#include "helpers.h"

static char *code;
static volatile int started;

static void *spin(void *result) {
  *(int *)result = ((int (*)(volatile int *))code)(&started);
  return NULL;
}

static long long cpu_ns(clockid_t clock) {
  struct timespec used;
  clock_gettime(clock, &used);
  return used.tv_sec * 1000000000LL + used.tv_nsec;
}

// The loop leaves no trace but the thread's processor time. This much is a great many laps, however busy the machine.
static void await_work(pthread_t thread) {
  clockid_t clock;
  pthread_getcpuclockid(thread, &clock);
  for (long long start = cpu_ns(clock); cpu_ns(clock) - start < 2000000;) sched_yield();
}

static int released(int protection) {
  pthread_t thread;
  int result = 0;
  code = map_pages(NULL, 1, RW, 0);
  memcpy(code, "\xff\x07\x90\xeb\xfd", 6);  // incl (%rdi); 1: nop; jmp 1b
  write_constant_function(code + 5, 9);
  mprotect(code, PAGE, protection);
  started = 0;
  pthread_create(&thread, NULL, spin, &result);
  while (!started) sched_yield();
  await_work(thread);
  if (protection != RWX) mprotect(code, PAGE, RWX);
  ((volatile char *)code)[4] = 0;
  pthread_join(thread, NULL);
  return result == 9;
}

int main(void) {
  check("writable", released(RWX));
  check("made writable", released(RX));
  return failures != 0;
}
