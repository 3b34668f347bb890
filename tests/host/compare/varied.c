// Takes a different way for each value of its argument, so that each run has blocks, functions and paths of its own.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "census/markers.h"

#define APART __attribute__((noipa))

// One block when it is entered at its start, and several in a run that jumps into it.
__asm__(
    ".type ladder, @function; ladder: .cfi_startproc; lea 1f(%rip), %rax; lea (%rax, %rdi, 2), %rax; jmp *%rax\n"
    "1: xor %ecx, %ecx; inc %ecx; inc %ecx; inc %ecx; lea -8(%rsp), %rdi; rep stosb; cmp $0, %al; cmovne %eax, %ecx\n"
    "jz 2f; nop; 2: ret; .cfi_endproc; .size ladder, . - ladder");
void ladder(long rung, long unused, long also_unused, long count);

typedef enum { ODD = 1, EVEN } Parity;

static volatile int table[64];
static void *volatile kept;

static inline __attribute__((always_inline)) void inlined(int i) { table[i % 64] = table[0]; }

APART static void fill(int laps, Parity parity) {
  for (int i = 0; i < laps; i++) inlined(i * (int)parity);
}

APART static void leak(size_t size) { kept = malloc(size); }

APART static void *work(void *laps) {
  fill((int)(long)laps, ODD);
  free(kept = calloc(3, 8));
  return NULL;
}

APART static int descend(int depth) { return depth ? descend(depth - 1) + table[1] : (int)strlen(getenv("TMPDIR")); }

static void in_thread(long laps) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, (void *)laps);
  pthread_join(thread, NULL);
}

int main(int argc, char **argv) {
  int way = atoi(argv[argc - 1]);
  if (way == 1) {
    CENSUS_REGION_BEGIN("only one");
    descend(5);
    CENSUS_REGION_END();
  }
  CENSUS_REGION_BEGIN("every");
  for (int i = 0; i <= way; i++) ladder(way, 0, 0, 1);
  fill(10 * way + 1, EVEN);
  CENSUS_REGION_END();
  if (way == 2) in_thread(7);
  if (way == 3 && fork() == 0) _exit(work((void *)3) != NULL);
  if (way == 3) wait(NULL);
  for (int i = 0; i <= way; i++) leak(100);
  return 0;
}
