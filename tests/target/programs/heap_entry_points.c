// Every way into the allocator works, including the corner cases: null and zero
// arguments, failing requests, and freeing in a different thread.
// flags: -fno-builtin -Wno-alloc-size-larger-than -Wno-use-after-free
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static void *release(void *block) {
  free(block);
  return NULL;
}

static int aligned_then_freed(void *block, size_t alignment) {
  int ok = block && (uintptr_t)block % alignment == 0;
  free(block);
  return ok;
}

int main(void) {
  char *text = realloc(NULL, 10);
  strcpy(text, "kept");
  text = realloc(text, 1 << 20);
  check("realloc keeps contents", !strcmp(text, "kept") && malloc_usable_size(text) >= 1 << 20);
  check("failed realloc keeps the block", !realloc(text, SIZE_MAX / 2) && errno == ENOMEM && !strcmp(text, "kept"));
  check("realloc to zero frees", !realloc(text, 0));
  check("overflowing counts fail", !calloc(SIZE_MAX / 2, 4) && !reallocarray(NULL, SIZE_MAX / 2, 4));
  void *block = NULL;
  check("posix_memalign",
        posix_memalign(&block, 3, 8) == EINVAL && !posix_memalign(&block, 512, 100) && aligned_then_freed(block, 512));
  check("other aligned forms", aligned_then_freed(aligned_alloc(64, 128), 64) &&
                                   aligned_then_freed(memalign(8, 100), 8) && aligned_then_freed(valloc(1), 4096));
  check("size zero", aligned_then_freed(malloc(0), 16));
  errno = 77;
  free(NULL);
  check("free of null", errno == 77);
  pthread_t thread;
  check("freed by another thread",
        !pthread_create(&thread, NULL, release, strdup("handed over")) && !pthread_join(thread, NULL));
  return failures != 0;
}
