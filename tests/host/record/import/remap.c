// Runs `hot` after it has replaced that function's page by a copy, in the way that its argument names. With a
// second argument it also runs another copy.
#define _GNU_SOURCE
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 100 };
enum { RW = PROT_READ | PROT_WRITE, RX = PROT_READ | PROT_EXEC, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS };

__attribute__((section("hot_text"), aligned(PAGE), noinline)) void hot(void) {
  for (volatile int i = 0; i < 10000; i++) continue;
}
__asm__(".pushsection hot_text,\"ax\"\n.subsection 1\n.balign 4096\n.skip 99 * 4096\n.popsection");

int main(int argc, char **argv) {
  const char *way = argc > 1 ? argv[1] : "";
  void *text = (void *)hot;
  int sharing = strcmp(way, "shared") == 0 ? MAP_SHARED : MAP_PRIVATE;
  void *copy = memcpy(mmap(NULL, PAGE, RW, sharing | MAP_ANONYMOUS, -1, 0), text, PAGE);
  if (strcmp(way, "moved") == 0 || sharing == MAP_SHARED) {
    mprotect(copy, PAGE, RX);
    mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, text);
  } else if (strcmp(way, "unmapped") == 0) {
    munmap(text, PAGE);
    memcpy(mmap(text, PAGE, RW, ANONYMOUS | MAP_FIXED, -1, 0), copy, PAGE);
    mprotect(text, PAGE, RX);
  } else if (strcmp(way, "protected") == 0) {
    mprotect(text, PAGE, RW);
    memcpy(mmap(text, PAGE, RW, ANONYMOUS | MAP_FIXED, -1, 0), copy, PAGE);
    mprotect(text, PAGE, RX);
  } else if (strcmp(way, "pieces") == 0) {
    mprotect(copy, PAGE, RX);
    mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, text);
    for (size_t i = 1; i < PAGES; i++) munmap((char *)text + i * PAGE, PAGE);
  } else if (strcmp(way, "writable") == 0) {
    memcpy(mmap(text, PAGE, RW | PROT_EXEC, ANONYMOUS | MAP_FIXED, -1, 0), copy, PAGE);
  } else if (strcmp(way, "file") == 0) {
    int file = memfd_create("pages", 0);
    if (write(file, copy, PAGE) != PAGE || mmap(text, PAGE, RX, MAP_PRIVATE | MAP_FIXED, file, 0) != text) return 1;
  } else if (strcmp(way, "other") == 0) {
    memset(mmap(text, PAGE, RW | PROT_EXEC, ANONYMOUS | MAP_FIXED, -1, 0), 0xc3, PAGE);  // returns
  }
  hot();
  if (argc > 2 && mprotect(copy, PAGE, RX) == 0) ((void (*)(void))copy)();
  return 0;
}
