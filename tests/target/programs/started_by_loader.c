// The dynamic linker runs as a program, loads a second C library, and takes its variables from the program alone.
// flags: -ldl
#include "helpers.h"

#include <dlfcn.h>

static char *self;

static void through_loader(void) { execl("/lib64/ld-linux-x86-64.so.2", "ld.so", self, "plain", NULL); }

static void with_variables(void) {
  execle(self, self, "preloaded", NULL,
         (char *[]){"LD_PRELOAD=libm.so.6", "LD_BIND_NOW=1", "odd", "", "A=1", "A=2", "=", NULL});
}

static int has_variables(void) {
  return dlsym(RTLD_DEFAULT, "cbrt") && !strcmp(environ[2], "odd") && !*environ[3] && !strcmp(environ[5], "A=2") &&
         !strcmp(environ[6], "=") && !environ[7];
}

int main(int argc, char **argv) {
  if (argc > 1) return !strcmp(argv[1], "plain") || has_variables() ? 7 : 1;
  self = argv[0];
  check("ld.so PROGRAM", in_child(through_loader) == 7);
  check("variables", in_child(with_variables) == 7);
  int (*other_atoi)(const char *) = dlsym(dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW), "atoi");
  check("dlmopen", other_atoi && other_atoi != atoi && other_atoi("12") == 12);
  return failures != 0;
}
