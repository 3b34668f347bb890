// A position-independent program whose segments ask for 16 MiB alignment gets it.
// flags: -Wl,-z,max-page-size=0x1000000 -Wl,-z,noseparate-code -Wl,-z,norelro
#include "helpers.h"

extern char __ehdr_start[];
static char aligned[64] __attribute__((aligned(1 << 21)));
static char *volatile addresses[] = {__ehdr_start, aligned};

int main(void) {
  check("image", (uintptr_t)addresses[0] % (1 << 24) == 0);
  check("variable", (uintptr_t)addresses[1] % (1 << 21) == 0 && addresses[1][63] == 0);
  return failures != 0;
}
