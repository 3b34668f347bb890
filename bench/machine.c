// Measures, in cycles, the latencies and costs that the model of --cycles starts from.
//
//     gcc -O2 bench/machine.c -o machine && ./machine
//
// A cycle is the time of one addition in a chain of them. Each figure is the least of a few runs.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { RUNS = 5, REPEATS = 32, LAPS = 4000, LINE_WORDS = 8, PAGE = 4096 };

static double cycle_ns = 1;

static double now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

#define MEASURE(name, count, ...)                                      \
  ({                                                                   \
    double least = 1e18;                                               \
    for (int run = 0; run < RUNS; run++) {                             \
      double start = now_ns();                                         \
      for (long i = 0; i < (count); i++) __VA_ARGS__;                  \
      double each = (now_ns() - start) / (double)(count);              \
      least = each < least ? each : least;                             \
    }                                                                  \
    if (name) printf("%-28s %9.1f\n", (char *)name, least / cycle_ns); \
    least;                                                             \
  })

#define TIME(setup, code)                                                                               \
  (MEASURE(NULL, LAPS,                                                                                  \
           __asm__ volatile(".intel_syntax noprefix\n" setup "\n.rept 32\n" code "\n.endr\n.att_syntax" \
                            :                                                                           \
                            : "S"(scratch)                                                              \
                            : "rax", "rcx", "rdx", "rdi", "xmm0", "xmm1", "xmm2", "memory")) /          \
   REPEATS)
#define SHOW(name, setup, code) printf("%-28s %9.1f\n", name, TIME(setup, code) / cycle_ns)

static _Alignas(PAGE) char scratch[4 * PAGE];

static void instructions(void) {
  static const double number = 1.0000001;
  *(double *)scratch = number;
  SHOW("imul", "", "imul rax, rax");
  SHOW("div r32", "mov ecx, 1009", "xor edx, edx; or eax, 0x70000000; div ecx");
  SHOW("div r64", "mov ecx, 1009", "xor edx, edx; bts rax, 62; div rcx");
  SHOW("div r64, independent", "mov ecx, 1009", "xor edx, edx; mov rax, -1; div rcx");
  SHOW("bsf", "mov eax, 1", "bsf rax, rax");
  SHOW("addsd", "movsd xmm1, [rsi]", "addsd xmm0, xmm1");
  SHOW("mulsd", "movsd xmm1, [rsi]", "mulsd xmm0, xmm1");
  SHOW("divsd", "movsd xmm1, [rsi]", "divsd xmm0, xmm1");
  SHOW("divsd, independent", "movsd xmm1, [rsi]", "movaps xmm0, xmm1; divsd xmm0, xmm1");
  SHOW("sqrtsd", "movsd xmm1, [rsi]", "sqrtsd xmm0, xmm0; addsd xmm0, xmm1");
  SHOW("cvtsi2sd and back", "", "cvtsi2sd xmm0, rax; cvttsd2si rax, xmm0");
  SHOW("movq and back", "", "movq xmm0, rax; movq rax, xmm0");
  SHOW("pmulld", "", "pmulld xmm0, xmm0");
  SHOW("haddps", "xorps xmm0, xmm0", "haddps xmm0, xmm0");
  SHOW("fadd", "fninit; fldz", "fadd st(0), st(0)");
  SHOW("fsin", "fninit; fld1", "fsin");
  __asm__ volatile("fninit");
  SHOW("add to memory", "", "add qword ptr [rsi + 64], 1");
  SHOW("lock add", "", "lock add qword ptr [rsi + 64], 1");
  SHOW("mfence", "", "mfence");
  SHOW("pause", "", "pause");
  SHOW("rdtsc", "", "rdtsc");
  SHOW("rep stosb, 64 bytes", "", "lea rdi, [rsi + 4096]; mov ecx, 64; rep stosb");
  SHOW("rep stosb, 8192 bytes", "", "lea rdi, [rsi + 4096]; mov ecx, 8192; rep stosb");
}

static uint64_t next_random(void) {
  static uint64_t state = 88172645463325252u;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

// Each line names another, in one cycle through them all.
static void memory(size_t kibibytes) {
  size_t lines = kibibytes * 1024 / (LINE_WORDS * sizeof(uint64_t)), at = 0;
  volatile uint64_t *words = calloc(kibibytes, 1024);
  for (size_t i = 0; i < lines; i++) words[i * LINE_WORDS] = i * LINE_WORDS;
  for (size_t i = lines - 1; i; i--) {
    size_t other = next_random() % i * LINE_WORDS, kept = words[other];
    words[other] = words[i * LINE_WORDS];
    words[i * LINE_WORDS] = kept;
  }
  double chained = MEASURE(NULL, 300000, at = words[at]);
  double apart = MEASURE(NULL, 300000, (void)words[(next_random() & (lines - 1)) * LINE_WORDS]);
  double streamed = MEASURE(NULL, 2000000, (void)words[((size_t)i & (lines - 1)) * LINE_WORDS]);
  printf("%7zu KiB: chained %6.1f, independent %5.1f, streamed %4.1f\n", kibibytes, chained / cycle_ns,
         apart / cycle_ns, streamed / cycle_ns);
  free((void *)words);
}

static void kernel(void) {
  int null = open("/dev/null", O_WRONLY), file = open("/proc/self/exe", O_RDONLY);
  MEASURE("write to /dev/null", 20000, (void)!write(null, scratch, 1));
  MEASURE("pread, 1 byte", 20000, (void)!pread(file, scratch, 1, 0));
  MEASURE("pread, 256 lines", 5000, (void)!pread(file, scratch, sizeof scratch, 0));
  MEASURE("open and close", 5000, close(open("/etc/passwd", O_RDONLY)));
  MEASURE("mmap and munmap", 5000, munmap(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE));
  enum { PAGES = 1024 };
  volatile char *pages = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MEASURE("page fault", 4L * PAGES, {
    pages[i % PAGES * PAGE] = 1;
    if (i % PAGES == PAGES - 1) madvise((void *)pages, (size_t)PAGES * PAGE, MADV_DONTNEED);
  });
  MEASURE("fork and wait", 20, {
    if (!fork()) _exit(0);
    wait(NULL);
  });
}

int main(void) {
  cycle_ns = TIME("", "add rax, rcx");
  printf("%.2f GHz\n", 1 / cycle_ns);
  instructions();
  MEASURE("a branch at random, twice", 500000, {
    uint64_t bits = next_random();
    if (bits & 1 << 20) __asm__ volatile("nop");
    if (bits & 1 << 30) __asm__ volatile("nop");
  });
  kernel();
  for (size_t kibibytes = 16; kibibytes <= 128 << 10; kibibytes *= kibibytes < 1024 ? 4 : 2) memory(kibibytes);
}
