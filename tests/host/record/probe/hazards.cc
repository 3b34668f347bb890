// All that a probe could break. Its output and its calls are the same in every run.
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#define APART extern "C" __attribute__((noipa))

static volatile long sink;

APART long leaf(long n) { return n * 3 + 1; }

struct Guard {
  ~Guard() { sink = sink + leaf(1); }
};

APART void thrower(int depth) {
  Guard guard;
  if (!depth) throw std::runtime_error("thrown");
  thrower(depth - 1);
}

APART int catcher() {
  std::map<std::string, int> caught;
  for (int i = 0; i < 20; i++) {
    try {
      thrower(i % 4);
    } catch (const std::exception &error) {
      caught[error.what() + std::to_string(i % 3)]++;
    }
  }
  return caught["thrown1"];
}

static jmp_buf landing;

APART void jumper(int depth) {
  if (!depth) longjmp(landing, 1);
  if (depth > 0) jumper(depth - 1);
  sink = 0;
}

APART int jumps() {
  volatile int count = 0;
  while (count < 10)
    if (setjmp(landing))
      count = count + 1;
    else
      jumper(3);
  return count;
}

APART void *blocked(void *) {
  Guard guard;
  pause();
  return nullptr;
}

APART bool cancels() {
  pthread_t thread;
  void *result;
  long before = sink;
  pthread_create(&thread, nullptr, blocked, nullptr);
  pthread_cancel(thread);
  pthread_join(thread, &result);
  return result == PTHREAD_CANCELED && sink == before + 4;
}

APART long traces(int depth) {
  if (depth) return sink = traces(depth - 1);
  void *frames[64];
  long sum = backtrace(frames, 64);
  for (int i = 0; i < 4; i++) sum += (char *)frames[i] - (char *)traces;
  return sum;
}

APART int forks() {
  int status;
  fflush(stdout);
  if (!fork()) _exit((int)(leaf(2) + leaf(3)));
  wait(&status);
  return WEXITSTATUS(status);
}

static sigjmp_buf escape;

APART void handler(int signal) {
  sink = leaf(signal);
  if (signal == SIGUSR2) siglongjmp(escape, 1);
}

APART long signals() {
  char room[1 << 16];
  stack_t stack = {room, 0, sizeof room};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR1, &action, nullptr);
  sigaction(SIGUSR2, &action, nullptr);
  raise(SIGUSR1);
  if (!sigsetjmp(escape, 1)) raise(SIGUSR2);
  stack.ss_flags = SS_DISABLE;
  sigaltstack(&stack, nullptr);
  return sink;
}

APART bool is_odd(long n);
APART bool is_even(long n) { return n ? is_odd(n - 1) : true; }
APART bool is_odd(long n) { return n ? is_even(n - 1) : false; }

// Its callers keep values in the registers that it leaves alone.
static __attribute__((noinline)) long sparing(long n) { return n ^ n >> 3; }

APART long keeps_registers(long a, long b, long c, long d, long e, double x) {
  errno = EDOM;
  for (int i = 0; i < 10; i++, x *= 1.5) a += sparing(b) + c * d + e + (long)x;
  return a + errno;
}

APART int chooses(int n) {
  switch (n) {
    case 0:
      return (int)leaf(n);
    case 1:
      sink = 5;
      [[fallthrough]];
    case 2:
      return 7;
    case 3:
      return (int)sink;
    case 4:
      sink = 9;
      return 2;
    default:
      return -1;
  }
}

static ucontext_t outer, inner;

APART void coroutine() {
  for (;;) {
    sink = leaf(sink % 100);
    swapcontext(&inner, &outer);
  }
}

APART long switches_stacks() {
  std::vector<char> stack(1 << 16);
  getcontext(&inner);
  inner.uc_stack = {stack.data(), 0, stack.size()};
  makecontext(&inner, coroutine, 0);
  for (int i = 0; i < 5; i++) swapcontext(&outer, &inner);
  return sink;
}

APART void *counts(void *) {
  for (int i = 0; i < 1000; i++) leaf(i);
  return nullptr;
}

APART void threads() {
  for (int round = 0; round < 3; round++) {
    pthread_t all[4];
    for (pthread_t &thread : all) pthread_create(&thread, nullptr, counts, nullptr);
    for (pthread_t thread : all) pthread_join(thread, nullptr);
  }
}

extern "C" long loops_to_start(long), loops_into_prologue(long), starts_with_call(long), returns_carry(), tests_carry(),
    uses_red_zone(long);
__asm__(R"(
  .macro function name; .p2align 4; .globl \name; .type \name, @function; \name: .cfi_startproc
  .endm
  .macro end name; .cfi_endproc; .size \name, . - \name
  .endm
  .text
  function loops_to_start; 1: dec %rdi; jnz 1b; lea 5(%rdi), %rax; ret; end loops_to_start
  function loops_into_prologue; xor %eax, %eax; 1: add %edi, %eax; dec %edi; jnz 1b; ret; end loops_into_prologue
  function starts_with_call; call loops_to_start; inc %rax; ret; end starts_with_call
  function returns_carry; mov $0x7f, %al; inc %al; stc; ret; end returns_carry
  function tests_carry; xor %ecx, %ecx; call returns_carry; seto %cl; adc %ecx, %ecx; mov %ecx, %eax; ret; end tests_carry
  function uses_red_zone; mov %rdi, -128(%rsp); test %rdi, %rdi; jz 1f; inc %rdi; 1: mov -128(%rsp), %rax; ret
  end uses_red_zone
  .p2align 4
)");

int main() {
  printf("%d %d %d %ld\n", catcher(), jumps(), cancels(), traces(5));
  printf("%d\n", forks());
  printf("%ld %d %ld\n", signals(), is_even(1001), keeps_registers(1, 2, 3, 4, 5, 0.5));
  for (int i = 0; i < 7; i++) printf("%d ", chooses(i));
  printf("%ld\n", switches_stacks());
  threads();
  printf("%ld %ld %ld\n", loops_to_start(100), loops_into_prologue(10), starts_with_call(3));
  printf("%ld %ld\n", tests_carry(), uses_red_zone(41));
  return 3;
}
