// A filter that kills on calls which the program never makes is harmless, also to the programs that it execs.
#include "filter.h"

int main(int argc, char **argv) {
  const int fatal[] = {SYS_madvise, SYS_mremap, SYS_sigaltstack, SYS_gettid, SYS_readlink, SYS_lseek, SYS_getppid};
  if (argc == 1) skip_unless(install_filter(fatal, 7, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW), "seccomp");
  check("new code", new_code_runs());
  if (argc < 3) return execl(argv[0], argv[0], "again", argc == 2 ? "last" : NULL, NULL);
  check("the filter still judges the program", in_child((void (*)(void))getppid) == 128 + SIGSYS);
  return failures != 0;
}
