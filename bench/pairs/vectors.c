// Scaled sums of floats. Before: one at a time. After: vectorised.
#ifdef AFTER
#pragma GCC optimize "O3"
#else
#pragma GCC optimize "no-tree-vectorize"
#endif
enum { N = 2048 };
static float left[N], right[N];
int main(void) {
  for (int lap = 0; lap < 20000; lap++) {
    __asm__ volatile("" : : "r"(left), "r"(right) : "memory");
    for (int i = 0; i < N; i++) left[i] += 3 * right[i];
  }
}
