// Callbacks from the C library, recursion and data-dependent branches.
#include <stdio.h>
#include <stdlib.h>

static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

int main(void) {
  int values[40];
  unsigned state = 1;
  for (int i = 0; i < 40; i++) values[i] = (int)((state = state * 1103515245 + 12345) >> 20);
  qsort(values, 40, sizeof *values, compare);
  printf("%d %d %d\n", values[0], values[39], fibonacci(values[0] % 2 + 11));
  return 0;
}
