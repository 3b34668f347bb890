// Random lookups among 256 keys. Before: by halving. After: by a scan.
static int keys[256];
int main(void) {
  for (int i = 0; i < 256; i++) keys[i] = 3 * i;
  unsigned long random = 1, sum = 0;
  for (int i = 0; i < 700000; i++) {
    int wanted = (int)((random = random * 6364136223846793005u + 1) >> 56) * 3, at = 0;
#ifdef AFTER
    while (keys[at] < wanted) at++;
#else
    for (int step = 128; step; step /= 2) at += keys[at + step] <= wanted ? step : 0;
#endif
    sum += (unsigned)at;
  }
  return sum == 1;
}
