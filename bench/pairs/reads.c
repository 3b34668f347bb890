// Reads 64 MiB of zeros. Before: 512 bytes at a time. After: 64 KiB.
#include <fcntl.h>
#include <unistd.h>
#ifdef AFTER
static char buffer[64 << 10];
#else
static char buffer[512];
#endif
int main(void) {
  int zeros = open("/dev/zero", O_RDONLY);
  for (long left = 64 << 20; left > 0;) left -= read(zeros, buffer, sizeof buffer);
}
