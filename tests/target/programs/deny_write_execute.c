// After PR_SET_MDWE no memory becomes executable, but libraries load, and threads and exec work.
// flags: -ldl
#include "helpers.h"

#include <dlfcn.h>

enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };

static void *use_library(void *unused) {
  double (*cube_root)(double) = (double (*)(double))dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt");
  check("new library", cube_root && cube_root(8) == 2 && new_code_runs());
  return NULL;
}

int main(int argc, char **argv) {
  pthread_t thread;
  if (argc == 1) skip_unless(!prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0), "PR_SET_MDWE");
  check("writable code refused", map_pages(NULL, 1, RWX, 0) == MAP_FAILED && errno == EACCES);
  check("gain refused", mprotect(map_pages(NULL, 1, RW, 0), PAGE, RX) == -1 && errno == EACCES);
  check("thread", !pthread_create(&thread, NULL, use_library, NULL) && !pthread_join(thread, NULL));
  if (argc == 1 && !failures) return execl(argv[0], argv[0], "again", NULL);
  return failures != 0;
}
