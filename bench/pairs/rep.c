// libc's memset and memcpy. Before: only the 512 used bytes. After: the whole 128 KiB buffer.
#include <string.h>
#ifdef AFTER
volatile size_t size = 128 << 10;
#else
volatile size_t size = 512;
#endif
char a[128 << 10], b[128 << 10];
__attribute__((noinline)) void work(void) {
  for (int i = 0; i < 4000; i++) {
    memset(a, i, size);
    memcpy(b, a, size);
    __asm__ volatile("" ::: "memory");
  }
}
int main(void) { work(); }
