// Has the names, the flags and the order of calls that census relies on in Criterion, so that no Rust is needed.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

// 2 * n + 1 instructions.
extern "C" void spin(long n);
asm(".text\n.type spin, @function\nspin: dec %rdi\n jnz spin\n ret\n.size spin, . - spin");

static double read_clock() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double now() asm("_ZN3std4time7Instant3now17h0123456789abcdefE");
double elapsed(double start) asm("_ZN3std4time7Instant7elapsed17h0123456789abcdefE");
double iter_batched(long laps,
                    double work) asm("_ZN9criterion7bencher16Bencher$LT$M$GT$12iter_batched17h0123456789abcdefE");

double now() { return read_clock(); }
double elapsed(double start) { return read_clock() - start; }

double iter_batched(long laps, double work) {
  double outer = now();
  for (long i = 0; i < laps; i++) {
    spin(9000);
    double inner = now();
    elapsed(now());
    spin(static_cast<long>(work));
    elapsed(inner);
    spin(9000);
  }
  return elapsed(outer);
}

int main(int count, char **words) {
  if (!getenv("CRITERION_HOME")) return 1;
  if (strcmp(words[count - 1], "--list") == 0) return puts("group/a (b): bench\n\nlarge: benchmark") < 0;
  double work = strcmp(words[count - 1], "^group/a \\(b\\)$") == 0 ? 100 : 200, warm = 0, laps = 0;
  for (long batch = 1; warm <= 1; batch *= 2) {
    warm += iter_batched(batch, work);
    laps += static_cast<double>(batch);
  }
  iter_batched(static_cast<long>((strtod(words[count - 2], nullptr) - warm) / (warm / laps)), work);
  puts("Benchmarking it: Complete (Analysis Disabled)");
}
