// 300,000 short records to /dev/null. Before: stdio buffers them. After: one write each.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
__attribute__((noinline)) void work(FILE *f) {
  int fd = fileno(f);
  (void)fd;
  for (int i = 0; i < 300000; i++)
#ifdef AFTER
    if (write(fd, "a record\n", 9) != 9) return;
#else
    fwrite("a record\n", 1, 9, f);
#endif
}
int main(void) {
  FILE *f = fopen("/dev/null", "w");
  work(f);
  return fclose(f);
}
