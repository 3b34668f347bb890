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

static const char *chosen;
static bool is(const char *filter) { return strcmp(chosen, filter) == 0; }

double iter_batched(long laps, double work) {
  if (!laps) abort();
  double outer = now();
  timespec time{2, 200000000};
  if (is("^slow$")) nanosleep(&time, nullptr);
  for (long i = 0; i < laps * (is("^twice$") ? 2 : 1); i++) {
    spin(9000);
    double inner = now();
    elapsed(now());
    if (is("^reads$")) elapsed(outer);
    if (is("^reads$")) clock_gettime(CLOCK_REALTIME, &time);
    spin(static_cast<long>(work));
    elapsed(inner);
    spin(9000);
  }
  return elapsed(outer);
}

int main(int count, char **words) {
  if (!getenv("CRITERION_HOME")) return 1;
  chosen = words[count - 1];
  if (is("--list")) return puts("group/a (b): bench\n\nslow: benchmark\ntwice: benchmark\nreads: benchmark") < 0;
  double work = is("^group/a \\(b\\)$") ? 100 : 200, warm = 0, laps = 0;
  for (long batch = 1; warm <= 1; batch *= 2) {
    warm += iter_batched(batch, work);
    laps += static_cast<double>(batch);
  }
  double left = strtod(words[count - 2], nullptr) - warm;
  if (left > 0) iter_batched(static_cast<long>(left / (warm / laps)), work);
  puts("Benchmarking it: Complete (Analysis Disabled)");
}
