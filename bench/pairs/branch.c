// Half of the bytes take the branch. Before: in long runs. After: at random.
#include <stdint.h>
#define N 200000
#ifdef AFTER
volatile uint32_t noise = 1;
#else
volatile uint32_t noise = 0;
#endif
uint8_t v[N];
__attribute__((noinline)) long work(void) {
  long s = 0;
  for (int r = 0; r < 60; r++)
    for (int i = 0; i < N; i++)
      if (v[i]) {
        s += i;
        __asm__ volatile("" : "+r"(s));
      }
  return s;
}
int main(void) {
  uint64_t x = 88172645463325252u;
  uint32_t m = noise;
  for (int i = 0; i < N; i++) {
    x ^= x << 13;
    x ^= x >> 7;
    x ^= x << 17;
    v[i] = ((i >> 10) ^ ((x >> 33) & m)) & 1;
  }
  return work() == 1;
}
