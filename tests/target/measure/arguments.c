// Calls functions with arguments of every kind, in registers and on the stack. test_arguments_kept.py has the values.
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#define KEPT __attribute__((noipa))  // NOLINT(clang-diagnostic-unknown-attributes)

typedef enum { BELOW = -3, ABOVE = 7 } Side;
typedef struct {
  long a, b, c;
} Large;

static volatile double sink;

KEPT void integers(int8_t a, uint8_t b, short c, unsigned d, long e, size_t f, int g, uint64_t h) {
  sink = (double)a + b + c + d + (double)e + (double)f + g + (double)h;
}

KEPT void small(bool yes, bool no, char letter, Side side) { sink = yes + no + letter + side; }

KEPT void reals(float a, double b, double c, double d, double e, double f, double g, double h, float i, double j) {
  sink = a + b + c + d + e + f + g + h + i + j;
}

KEPT void around(int before, Large large, const void *pointer) { sink = (double)(before + large.a + !pointer); }

KEPT void text(const char *string) { sink = !string; }

int main(void) {
  enum { PAGE = 4096 };
  char *pages = mmap(NULL, (size_t)3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char *end = pages + (ptrdiff_t)2 * PAGE;
  mprotect(end, PAGE, PROT_NONE);
  for (int lap = 0; lap < 3; lap++) {  // a call's first run goes through the engine, and later ones do not
    integers(-128, 255, -300, 4000000000, INT64_MIN, 1UL << 40, lap - 1, UINT64_MAX);
    small(true, false, 'x', lap ? ABOVE : BELOW);
    reals(0.5F, 0.1, -1e300, INFINITY, NAN, 5e-324, 7, lap, 0.1F, 1 / 3.0);
    around(lap, (Large){1, 2, 3}, (void *)0xdead0000beef);
  }
  memset(pages, 'a', end - pages);
  text("");
  text("hello");
  text(NULL);
  text((char *)8);
  text((char *)0xffff800000000000);
  text(end - 3);  // it runs into the page that cannot be read
  end[-1] = 0;
  text(pages + 1);
  return 0;
}
