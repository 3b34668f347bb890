// exec follows nested #! lines, each with one unsplit argument, runs a program that has no name, and takes large or
// empty argument lists.
#include "helpers.h"

#include <limits.h>
#include <sys/sendfile.h>

static char self[PATH_MAX], inner[32], outer[32];

static void write_script(char *name, const char *interpreter, const char *argument) {
  int file = memfd_create("script", 0);
  dprintf(file, "#! %s \t%s \nignored\n", interpreter, argument);
  sprintf(name, "/proc/self/fd/%d", file);
}

static void run_script(void) { _exit(execl(outer, "dropped", "last", NULL)); }
static void run_without_arguments(void) { _exit((int)syscall(SYS_execve, "/bin/true", NULL, NULL)); }

static void run_copy(void) {
  int copy = memfd_create("copy", MFD_CLOEXEC);
  sendfile(copy, open(self, O_RDONLY), NULL, 1 << 30);
  _exit(fexecve(copy, (char *[]){"copy", "from memory", NULL}, environ));
}

static void run_with_many_arguments(void) {
  static char *arguments[50001];
  for (int i = 0; i < 50000; i++) arguments[i] = "argument";
  _exit(execv(self, arguments));
}

int main(int argc, char **argv) {
  if (argc > 1) {
    for (int i = 1; i < argc && i < 8; i++) printf("[%s]", strncmp(argv[i], "/proc/", 6) ? argv[i] : "script");
    printf(" %d\n", argc);
    return 0;
  }
  if (!realpath(argv[0], self)) return 2;
  write_script(inner, self, "one two");
  write_script(outer, inner, "three");
  check("nested scripts", in_child(run_script) == 0);
  check("memfd", in_child(run_copy) == 0);
  check("many arguments", in_child(run_with_many_arguments) == 0);
  check("no arguments", in_child(run_without_arguments) == 0);
  return failures != 0;
}
