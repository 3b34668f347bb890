// The table of the harnesses' functions.
#include "launch/harness_hooks.h"

#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"

// The globs are for symbols. Rust has two ways to mangle them, and both spell each name after its length.
static const struct {
  HarnessKind harness;
  RawHook hook;
  const char *glob;
} HOOKS[] = {
    {HARNESS_GOOGLE, RAW_HOOK_MALLOC, "__libc_malloc"},
    {HARNESS_GOOGLE, RAW_HOOK_PREPARE, "_ZN9benchmark12JSONReporter13ReportContextE*"},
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

// As in criterion::bencher::Bencher<M>::iter, or <criterion::bencher::Bencher<T>>::iter::<U>. A closure's ends in a
// brace.
static bool iterates(const char *name) {
  return fnmatch("criterion::bencher::*Bencher*>::iter*", name + (*name == '<'), 0) == 0 &&
         name[strlen(name) - 1] != '}';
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

bool harness_lacks_hooks(HarnessKind harness, const char *program, const BinaryOptions *where) {
  Binary *binary = binary_open(program, where, &(Error){0});
  if (!binary) return false;
  size_t count, i = 0;
  const Function *functions = binary_functions(binary, &count);
  while (i < count && !hook_is_essential(harness_hook_of(harness, binary, &functions[i]))) i++;
  binary_close(binary);
  return i == count;
}
