// Blocks that are lost, and blocks that each kind of root keeps alive.
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN(clang-analyzer-unix.Malloc, bugprone-misplaced-pointer-arithmetic-in-alloc): on purpose
#define FUNCTION __attribute__((noinline, noipa))

typedef struct Node {
  struct Node *next;
  char rest[40];
} Node;

static void *volatile global, *volatile middle;
static __thread void *volatile local;
static pthread_barrier_t barrier;

FUNCTION static Node *new_list(int length) {
  Node *list = NULL;
  while (length--) {
    Node *node = calloc(1, sizeof *node);
    node->next = list;
    list = node;
  }
  return list;
}

FUNCTION static void lose_blocks(void) {
  for (int i = 0; i < 7; i++) global = malloc(100);
  global = NULL;
}

FUNCTION static void lose_list(void) { new_list(5); }
FUNCTION static void lose_large(void) { (void)!malloc(1 << 20); }
FUNCTION static void lose_empty(void) { (void)!malloc(0); }

FUNCTION static void lose_cycle(void) {
  Node *list = new_list(2);
  list->next->next = list;
}

FUNCTION static void lose_through_freed(void) {
  void *volatile *holder = malloc(4000);
  holder[400] = malloc(50);
  free((void *)holder);
}

FUNCTION static void *lose_in_thread(void *unused) {
  void *volatile block = malloc(60);
  return block ? NULL : unused;
}

FUNCTION static void keep_in_global(void) { global = new_list(4); }
FUNCTION static void keep_by_middle(void) { middle = (char *)malloc(70) + 16; }
FUNCTION static void keep_in_local(void) { local = malloc(80); }

FUNCTION static void keep_in_mapping(void) {
  void *volatile *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  page[9] = malloc(90);
}

FUNCTION static void *keep_in_thread(void *unused) {
  void *volatile block = malloc(110);
  pthread_barrier_wait(&barrier);
  pause();
  return block ? NULL : unused;
}

FUNCTION static void keep_on_stack(void) {
  void *volatile block = malloc(120);
  exit(!block);
}

// Leaves no stale pointer where later frames will lie.
FUNCTION static void wipe_stack(void) {
  volatile char area[8192];
  for (size_t i = 0; i < sizeof area; i++) area[i] = 0;
}

int main(void) {
  void (*const steps[])(void) = {lose_blocks,    lose_list,      lose_large,    lose_empty,      lose_cycle,
                                 keep_in_global, keep_by_middle, keep_in_local, keep_in_mapping, lose_through_freed};
  pthread_t thread;
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_create(&thread, NULL, keep_in_thread, NULL);
  pthread_barrier_wait(&barrier);
  pthread_create(&thread, NULL, lose_in_thread, NULL);
  pthread_join(thread, NULL);
  for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) steps[i]();
  wipe_stack();
  keep_on_stack();
}
// NOLINTEND(clang-analyzer-unix.Malloc, bugprone-misplaced-pointer-arithmetic-in-alloc)
