// A pair that is written in halves. Before: it is read in halves. After: at once, which no store can supply.
#include <stdint.h>
int main(void) {
  volatile union {
    uint32_t halves[2];
    uint64_t whole;
  } pair;
  uint64_t sum = 0;
  for (uint32_t i = 0; i < 15000000; i++) {
    pair.halves[0] = i;
    pair.halves[1] = 3 * i;
#ifdef AFTER
    sum += pair.whole;
#else
    sum += pair.halves[0] | (uint64_t)pair.halves[1] << 32;
#endif
  }
  return sum == 1;
}
