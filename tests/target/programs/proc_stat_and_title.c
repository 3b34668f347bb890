// /proc/self/stat bounds the program's code, stack and break, and cmdline follows a title written over the arguments.
#include "helpers.h"

static size_t read_file(const char *path, char *text) {
  int file = open(path, O_RDONLY);
  ssize_t size = read(file, text, PAGE - 1);
  close(file);
  text[size] = 0;
  return (size_t)size;
}

// Numbered as in proc(5).
static uintptr_t field(int number) {
  char text[PAGE];
  read_file("/proc/self/stat", text);
  char *at = strrchr(text, ')');
  for (int i = 2; i < number; i++) at = strchr(at, ' ') + 1;
  return strtoul(at, NULL, 10);
}

int main(int argc, char **argv) {
  char text[PAGE];
  check("one thread", field(20) == 1);
  check("code", field(26) <= (uintptr_t)main && (uintptr_t)main < field(27));
  check("stack", field(28) == (uintptr_t)(argv - argc));
  check("break", field(47) <= (uintptr_t)sbrk(0) && (uintptr_t)sbrk(0) - field(47) < 1 << 24);
  check("arguments", field(48) == (uintptr_t)argv[0]);
  check("environment follows them", environ[0] == argv[0] + strlen(argv[0]) + 1);
  memset(argv[0], 0, strlen(argv[0]));
  strcpy(argv[0], "title");
  read_file("/proc/self/cmdline", text);
  check("title", !strcmp(text, "title"));
  char *grown = sbrk(PAGE);
  grown[0] = 1;
  int is_heap = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  for (char *end; fgets(text, sizeof text, maps);)
    if (strtoul(text, &end, 16) <= (uintptr_t)grown && (uintptr_t)grown < strtoul(end + 1, NULL, 16))
      is_heap = strstr(text, "[heap]") != NULL;
  check("maps names the heap", is_heap);
  return failures != 0;
}
