// The tables of the harnesses' signs and functions.
#include "launch/harness_hooks.h"

#include <fcntl.h>
#include <fnmatch.h>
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
    {"CRITERION_HOME", HARNESS_CRITERION},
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

// The globs are for symbols. Rust has two ways to mangle them, and both spell each name after its length.
static const struct {
  HarnessKind harness;
  RawHook hook;
  const char *glob;
} HOOKS[] = {
    {HARNESS_GOOGLE, RAW_HOOK_MALLOC, "__libc_malloc"},
    {HARNESS_GOOGLE, RAW_HOOK_SET_UP, "_ZN9benchmark5StateC[12]E[!RO]*"},
    {HARNESS_GOOGLE, RAW_HOOK_GOOGLE_BEGIN, "_ZN9benchmark5State16StartKeepRunningEv*"},
    {HARNESS_GOOGLE, RAW_HOOK_GOOGLE_PAUSE, "_ZN9benchmark5State11PauseTimingEv*"},
    {HARNESS_GOOGLE, RAW_HOOK_GOOGLE_RESUME, "_ZN9benchmark5State12ResumeTimingEv*"},
    {HARNESS_GOOGLE, RAW_HOOK_GOOGLE_END, "_ZN9benchmark5State17FinishKeepRunningEv*"},

    {HARNESS_GO, RAW_HOOK_GO_RUN, "testing.(\\*B).runN"},
    {HARNESS_GO, RAW_HOOK_GO_START, "testing.(\\*B).StartTimer"},
    {HARNESS_GO, RAW_HOOK_GO_STOP, "testing.(\\*B).StopTimer"},
    {HARNESS_GO, RAW_HOOK_GO_RESET, "testing.(\\*B).ResetTimer"},
    {HARNESS_GO, RAW_HOOK_GO_CHOOSE, "testing.runBenchmarks"},
    {HARNESS_GO, RAW_HOOK_GO_SEED, "runtime.mcommoninit"},
    {HARNESS_GO, RAW_HOOK_GO_MONITOR, "runtime.sysmon"},
    {HARNESS_GO, RAW_HOOK_GO_PREEMPT, "runtime.preemptone"},

    {HARNESS_CRITERION, RAW_HOOK_MALLOC, "__libc_malloc"},
    {HARNESS_CRITERION, RAW_HOOK_SET_UP, "_[RZ]*criterion*7routine*Routine*7profile*"},
    {HARNESS_CRITERION, RAW_HOOK_SET_UP, "_[RZ]*criterion*Routine*7warm_up*"},
    {HARNESS_CRITERION, RAW_HOOK_SET_UP, "_[RZ]*criterion*Report*7profile*"},
    {HARNESS_CRITERION, RAW_HOOK_CRITERION_NOW, "_[RZ]*criterion*WallTime*Measurement*5start*"},
    {HARNESS_CRITERION, RAW_HOOK_CRITERION_ELAPSED, "_[RZ]*criterion*WallTime*Measurement*3end*"},
    {HARNESS_CRITERION, RAW_HOOK_CRITERION_NOW, "_[RZ]*3std4time*7Instant3now*"},
    {HARNESS_CRITERION, RAW_HOOK_CRITERION_ELAPSED, "_[RZ]*3std4time*7Instant7elapsed*"},
    {HARNESS_CRITERION, RAW_HOOK_CRITERION_CLOCK, "_[RZ]*3std3sys*8Timespec3now*"},
    {HARNESS_CRITERION, RAW_HOOK_CRITERION_CLOCK, "clock_gettime"},
};

// Their closures, and the code that is instantiated for those, have these names inside longer ones.
static bool iterates(const char *name) {
  const char *method = strrchr(name, ':');
  return fnmatch("*criterion::bencher::*Bencher*::iter*", name, 0) == 0 && !strpbrk(method, "{}<>") &&
         strncmp(method, ":iter", strlen(":iter")) == 0;
}

RawHook harness_hook_of(HarnessKind harness, Binary *binary, const Function *function) {
  if (function->kind != FUNCTION_SYMBOL || function->flags & FUNCTION_COLD) return RAW_HOOK_NONE;
  const char *symbol = binary_function_symbol(binary, function);
  if (harness == HARNESS_CRITERION && strstr(symbol, "Bencher") &&
      iterates(binary_function_names(binary, function)->name))
    return RAW_HOOK_CRITERION_ITER;
  for (size_t alias = 0; symbol; symbol = binary_function_alias(binary, function, alias++))
    for (size_t i = 0; i < COUNT_OF(HOOKS); i++)
      if (HOOKS[i].harness == harness && HOOKS[i].glob[0] == symbol[0] && fnmatch(HOOKS[i].glob, symbol, 0) == 0)
        return HOOKS[i].hook;
  return RAW_HOOK_NONE;
}
