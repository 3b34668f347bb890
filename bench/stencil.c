/* Vectorised floating-point loops. */
#include <stdio.h>
enum { N = 256 };
static double a[N][N], b[N][N];

__attribute__((noinline)) static void sweep(double (*restrict to)[N], double (*restrict from)[N]) {
  for (int i = 1; i < N - 1; i++)
    for (int j = 1; j < N - 1; j++)
      to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

int main(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) a[i][j] = b[i][j] = 1 + (i * j) % 7;
  for (int step = 0; step < 20000; step++) {
    sweep(b, a);
    sweep(a, b);
  }
  printf("%.6f\n", a[N / 2][N / 2]);
  return 0;
}
