// The program of the released profiles. They name its lines, so it must not change.
#include <stdlib.h>

static volatile long table[100];

__attribute__((noipa)) static void fill(int count) {
  for (int i = 0; i < count; i++) table[i] = i;
}

int main(void) {
  for (int count = 10; count <= 100; count += 10) fill(count);
  char *volatile lost = malloc(48);  // NOLINT(clang-analyzer-deadcode.DeadStores)
  lost = NULL;
  return lost != NULL;  // NOLINT(clang-analyzer-unix.Malloc): the leak is meant
}
