// System V shared memory holds code: it changes through another attachment, and shmat and shmdt replace it.
#include "helpers.h"

#include <sys/shm.h>

static char *attach_new(int value, int *id) {
  *id = shmget(IPC_PRIVATE, PAGE, 0700);
  skip_unless(*id >= 0, "shared memory");
  char *writable = shmat(*id, NULL, 0);
  shmctl(*id, IPC_RMID, NULL);
  write_constant_function(writable, value);
  return writable;
}

int main(void) {
  int first, second;
  char *writable = attach_new(1, &first);
  attach_new(2, &second);
  char *code = shmat(first, NULL, SHM_EXEC | SHM_RDONLY);
  skip_unless(code != (void *)-1, "executable shared memory");
  check("attached", always_returns(code, 1));
  write_constant_function(writable, 3);
  check("rewritten", always_returns(code, 3));
  check("replaced", shmat(second, code, SHM_EXEC | SHM_RDONLY | SHM_REMAP) == code && always_returns(code, 2));
  check("detached", !shmdt(code) && shmat(first, code, SHM_EXEC) == code && always_returns(code, 3));
  return failures != 0;
}
