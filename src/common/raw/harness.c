// Knows a harness by texts that are left in a stripped program too.
#include "raw/harness.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"

// The first that a program has decides. A Go test may link a library that holds another harness's.
static const struct {
  const char *text;
  HarnessKind harness;
} SIGNS[] = {
    {"testing.(*B).runN", HARNESS_GO},
    {"CODSPEED_ENV", HARNESS_CODSPEED},
    {"_ZN8codspeed8CodSpeed", HARNESS_CODSPEED},
    {": Complete (Analysis Disabled)", HARNESS_CRITERION},
    {"_ZN9benchmark5State16StartKeepRunningEv", HARNESS_GOOGLE},
    {"benchmark_list_tests", HARNESS_GOOGLE},
    {"libbenchmark_main.so", HARNESS_GOOGLE},
};

HarnessKind harness_of_program(const char *path) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return HARNESS_NONE;
  size_t size = (size_t)lseek(descriptor, 0, SEEK_END);
  char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (bytes == MAP_FAILED) return HARNESS_NONE;
  // census itself has all the signs.
  static const char OWN_SIGN[] = "census: the signs of harnesses";
  bool may_have_one = size > 4 && memcmp(bytes, "\177ELF", 4) == 0 && !memmem(bytes, size, OWN_SIGN, strlen(OWN_SIGN));
  HarnessKind found = HARNESS_NONE;
  for (size_t i = 0; may_have_one && !found && i < COUNT_OF(SIGNS); i++)
    if (memmem(bytes, size, SIGNS[i].text, strlen(SIGNS[i].text))) found = SIGNS[i].harness;
  munmap(bytes, size);
  return found;
}
