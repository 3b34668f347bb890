// Calls through a table. Before: sorted by kind. After: shuffled.
#include <stdlib.h>
enum { N = 100000 };
static long add(long x) { return x + 3; }
static long flip(long x) { return x ^ 5; }
static long halve(long x) { return x / 2; }
static long negate(long x) { return -x; }
static long (*const kinds[])(long) = {add, flip, halve, negate};
static unsigned char items[N];
int main(void) {
#ifdef AFTER
  for (int i = 0; i < N; i++) items[i] = (unsigned char)(random() % 4);
#else
  for (int i = 0; i < N; i++) items[i] = (unsigned char)(i / (N / 4));
#endif
  long x = 1;
  for (int lap = 0; lap < 50; lap++)
    for (int i = 0; i < N; i++) x = kinds[items[i]](x);
  return x == 123456789;
}
