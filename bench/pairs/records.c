// The sum of one field. Before: in records of 128 bytes. After: in an array of its own.
enum { N = 300000 };
static struct {
  long key;
#ifndef AFTER
  char rest[120];
#endif
} records[N];
int main(void) {
  for (int i = 0; i < N; i++) records[i].key = i;
  long sum = 0;
  for (int lap = 0; lap < 40; lap++) {
    __asm__ volatile("" : : "r"(records) : "memory");
    for (int i = 0; i < N; i++) sum += records[i].key;
  }
  return sum == 1;
}
