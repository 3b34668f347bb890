// A small program with something for every view of the page. Its argument is a size.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline, noclone))

long ledger[512];

KEEP long add_up(const long *prices, int count) {
  long sum = 0;
  for (int i = 0; i < count; i++) {
    if (prices[i] < 0) {
      puts("a price is negative");
    }
    sum += prices[i];
  }
  return sum;
}

KEEP void sort_prices(long *prices, int count, const char *label) {
  for (int i = 0; i < count; i++) {
    for (int j = 0; j + 1 < count - i; j++) {
      if (prices[j] <= prices[j + 1]) continue;
      long larger = prices[j];
      prices[j] = prices[j + 1];
      prices[j + 1] = larger;
    }
  }
  ledger[count % 512] = (unsigned char)label[0];
}

KEEP long *make_prices(int count) {
  long *prices = malloc(count * sizeof *prices);
  for (int i = 0; i < count; i++) prices[i] = 0;
  for (int i = 0; i < count; i++) prices[i] += count - i;
  return prices;
}

static inline __attribute__((always_inline)) long audit(const long *prices, int count) {
  return add_up(prices, count) + 1;
}

KEEP long serve(int size) {
  long total = 0;
  for (int step = 1; step <= 12; step++) {
    int count = size * step / 12 + 1;
    long *prices = make_prices(count);
    sort_prices(prices, count, &"customers' orders"[step]);
    total += audit(prices, count);
    if (step % 4) free(prices);
  }
  return total;
}

KEEP void *restock(void *prices) {
  for (int i = 0; i < 300; i++) ledger[i] = add_up(prices, 100);
  return NULL;
}

KEEP void close_down(void) { puts("closed"); }

int main(int argc, char **argv) {
  long *prices = make_prices(100);
  pthread_t thread;
  pthread_create(&thread, NULL, restock, prices);
  pthread_join(thread, NULL);
  free(prices);
  if (argc > 2) close_down();
  return serve(argc > 1 ? atoi(argv[1]) : 200) < 0;
}
