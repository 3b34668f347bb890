// Functions of known duration, for sleeps.py. Prints each one's mean time in nanoseconds, by its own clock.
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define TIMED __attribute__((noipa))  // NOLINT(clang-diagnostic-unknown-attributes)

enum { NS_PER_MS = 1000000, NS_PER_SECOND = 1000000000 };

static volatile uint64_t state = 1;

static void sleep_ms(long ms) { nanosleep(&(struct timespec){.tv_nsec = ms * NS_PER_MS}, NULL); }

static inline void compute(int steps) {
  uint64_t value = state;
  for (int i = 0; i < steps; i++) value = (value ^ value >> 7) * 0x9e3779b97f4a7c15u;
  state = value;
}

TIMED uint64_t one_step(uint64_t value) { return (value ^ value >> 7) * 0x9e3779b97f4a7c15u; }

TIMED void timed_sleep_10ms(void) { sleep_ms(10); }
TIMED void timed_sleep_30ms(void) { sleep_ms(30); }
TIMED void timed_steps_10(void) { compute(10); }
TIMED void timed_steps_100(void) { compute(100); }
TIMED void timed_steps_1000(void) { compute(1000); }
TIMED void timed_steps_100000(void) { compute(100000); }
TIMED void timed_calls_10000(void) {
  for (int i = 0; i < 10000; i++) state = one_step(state);
}

static double now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * NS_PER_SECOND + (double)now.tv_nsec;
}

static void repeat(const char *name, void (*function)(void), int calls) {
  double start = now_ns();
  for (int i = 0; i < calls; i++) function();
  printf("%s %f\n", name, (now_ns() - start) / calls);
}

#define REPEAT(function, calls) repeat(#function, function, calls)

int main(void) {
  REPEAT(timed_sleep_10ms, 10);
  REPEAT(timed_sleep_30ms, 10);
  REPEAT(timed_steps_10, 500000);
  REPEAT(timed_steps_100, 200000);
  REPEAT(timed_steps_1000, 20000);
  REPEAT(timed_steps_100000, 200);
  REPEAT(timed_calls_10000, 1000);
  return 0;
}
