// Names that a search or a link could confuse. It is built from two copies, PART 1 and 2, and into two programs, whose
// SCALE differs. Each function's code has a constant that no other has.
#include <stdlib.h>

#ifndef PART
#define PART 1
#define SCALE 1
#endif

#define KEEP __attribute__((noipa))
#define SPIN(laps, mark) \
  for (int i = 0; i < (laps); i++) (sink = (mark) + SCALE)

extern volatile int sink;
extern void *volatile kept;
void second(int size);

KEEP static void helper(int size) {
  kept = malloc(100 * PART);
  SPIN(size * 11 * PART, 0x7000 + 0x100 * PART);
  free(kept);
}

#if PART == 2
void second(int size) { helper(size); }
#else
volatile int sink;
void *volatile kept;

struct Sum {
  KEEP void operator+(int size) { SPIN(size, 0x1100); }
  KEEP void operator-(int size) { SPIN(size * 2, 0x1200); }
  KEEP void operator[](int size) { SPIN(size * 3, 0x1300); }
};

KEEP void operator+(Sum, Sum) { SPIN(400, 0x2100); }
KEEP void operator*(Sum, Sum) { SPIN(500, 0x2200); }
KEEP void work(int size) { SPIN(size * 5, 0x3100); }
KEEP void work(long size) { SPIN(size * 7, 0x3200); }
KEEP void rework(int size) { SPIN(size, 0x3300); }

KEEP void leaky() { kept = malloc(24), kept = NULL; }

// One line, whose first instructions never run.
#define EIGHT(code) code code code code code code code code
#define SIFT(size)                    \
  if ((size) < 0) {                   \
    EIGHT(EIGHT(sink = 1; sink = 2;)) \
  }                                   \
  SPIN((size)*4, 0x4100)
KEEP void sift(int size) { SIFT(size); }

int main(int argc, char **argv) {
  int size = atoi(argv[argc - 1]) * SCALE;
  Sum sum;
  sum + size, sum - size, sum[size], sum + sum, sum *sum;
  work(size), work((long)size), rework(size), helper(size), second(size), sift(size), leaky();
}
#endif
