// Counts of random keys. Before: in a table of 128 KiB. After: of 64 MiB.
#include <stdint.h>
#ifdef AFTER
enum { BITS = 24 };
#else
enum { BITS = 15 };
#endif
static uint32_t counts[1 << BITS];
int main(void) {
  uint64_t key = 1;
  for (int i = 0; i < 6000000; i++) counts[(key = key * 6364136223846793005u + 1) >> (64 - BITS)]++;
  return counts[5] == 1234567;
}
