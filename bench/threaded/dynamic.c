// OpenMP shares out chains of uneven length. Prints how many steps each thread took.
#include <stdio.h>

int main(void) {
#pragma omp parallel
  {
    long steps = 0;
    for (long round = 0; round < 50; round++) {
#pragma omp for schedule(dynamic, 16)
      for (long start = 1; start < 4000; start++)
        for (long n = start + round * 4000; n > 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
    }
    printf("%ld\n", steps);
  }
}
