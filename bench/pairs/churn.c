// Short-lived buffers. Before: one that is used again. After: malloc and free for each.
#include <stdlib.h>
#include <string.h>
int main(void) {
  char *kept = malloc(2048);
  for (unsigned i = 0; i < 1500000; i++) {
    size_t size = 16 + i * 37 % 1500;
#ifdef AFTER
    char *buffer = malloc(size);
#else
    char *buffer = kept;
#endif
    memset(buffer, (int)i, size / 8);
    __asm__ volatile("" : : "r"(buffer) : "memory");
    if (buffer != kept) free(buffer);
  }
  free(kept);
}
