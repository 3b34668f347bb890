// The sum of an array of doubles. Before: one accumulator. After: four.
enum { N = 2048 };
static double numbers[N];
int main(void) {
  double a = 0, b = 0, c = 0, d = 0;
  for (int lap = 0; lap < 15000; lap++) {
    __asm__ volatile("" : : "r"(numbers) : "memory");
#ifdef AFTER
    for (int i = 0; i < N; i += 4) a += numbers[i], b += numbers[i + 1], c += numbers[i + 2], d += numbers[i + 3];
#else
    for (int i = 0; i < N; i++) a += numbers[i];
#endif
  }
  return a + b + c + d == 1;
}
