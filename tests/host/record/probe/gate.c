// Preloaded, it holds a program back before its own code runs, until a line comes.
#include <unistd.h>

__attribute__((constructor)) static void wait_for_line(void) {
  char byte;
  if (write(STDOUT_FILENO, "waiting\n", 8) != 8 || read(STDIN_FILENO, &byte, 1) != 1) _exit(99);
}
