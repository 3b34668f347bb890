// /proc/self/environ shows the program's live environment strings, and maps names its code, stack and heap.
#include "helpers.h"

#include <limits.h>

static int is_mapped_as(const void *address, const char *permissions, const char *name) {
  char line[PATH_MAX + 128], *rest;
  int found = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) {
    uintptr_t low = strtoul(line, &rest, 16), high = strtoul(rest + 1, &rest, 16);
    if (low <= (uintptr_t)address && (uintptr_t)address < high) found = strstr(rest, permissions) && strstr(rest, name);
  }
  fclose(maps);
  return found;
}

static int environ_matches(void) {
  static char text[1 << 20];
  FILE *file = fopen("/proc/self/environ", "r");
  size_t size = fread(text, 1, sizeof text - 1, file), at = 0;
  fclose(file);
  for (char **variable = environ; *variable; at += strlen(*variable++) + 1)
    if (strcmp(text + at, *variable) != 0) return 0;
  return at == size;
}

int main(int argc, char **argv) {
  char self[PATH_MAX];
  if (!realpath(argv[0], self)) return 2;
  check("environ", environ_matches());
  if (environ[0]) environ[0][0] ^= 1;
  check("environ after a store", environ_matches());
  check("code", is_mapped_as(main, "r-xp", self));
  check("data", is_mapped_as(&failures, "rw-p", ""));
  check("stack", is_mapped_as(&argc, "rw-p", "[stack]"));
  check("heap", is_mapped_as(sbrk(PAGE), "rw-p", "[heap]"));
  return failures != 0;
}
