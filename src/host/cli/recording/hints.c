// Suggests --script-frames when a runtime has most of the cost, and explains code that has no name.
#include "cli/recording/hints.h"

#include "profile/runtimes.h"

enum { RUNTIME_PERCENT = 50, UNNAMED_PERCENT = 10 };

static double percent_of(const Profile *profile, uint64_t instructions) {
  return 100.0 * (double)instructions / (double)profile->run.instructions;
}

// The code that a JIT made counts as its own, and so do the libraries that the runtime calls.
static const ProfileModule *costliest_runtime(const Profile *profile, uint64_t *instructions) {
  const ProfileModule *most = NULL;
  uint64_t generated = 0, inclusive = 0;
  *instructions = 0;
  VECTOR_EACH(module, &profile->modules) {
    if (module->kind == MODULE_GENERATED) generated += module->instructions;
    if (!runtime_of_module(module)) continue;
    *instructions += module->instructions;
    if (!most || module->instructions > most->instructions) most = module;
  }
  *instructions += generated;
  VECTOR_EACH(function, &profile->functions) {
    if (&profile->modules.items[function->module] == most && function->inclusive > inclusive)
      inclusive = function->inclusive;
  }
  if (inclusive > *instructions) *instructions = inclusive;
  return most;
}

static bool add_runtime_hint(Text *text, const Profile *profile) {
  static const char *const names[RUNTIME_COUNT] = {
      [RUNTIME_PYTHON] = "Python", [RUNTIME_NODE] = "node", [RUNTIME_JAVA] = "Java"};
  uint64_t instructions;
  const ProfileModule *runtime = costliest_runtime(profile, &instructions);
  if (profile->plan.script_frames || !runtime || percent_of(profile, instructions) <= RUNTIME_PERCENT) return false;
  text_add_format(text, "Most of this is %s. To see your own functions, record with --script-frames%s\n",
                  names[runtime_of_module(runtime)],
                  runtime_is_too_old(runtime) ? ", which needs Python 3.12 or later" : "");
  return true;
}

static const char *explain(const Profile *profile, const ProfileModule *module) {
  if (module->kind == MODULE_MISSING) return "was changed or removed before it was read; keep it until the run ends";
  if (module->kind == MODULE_GENERATED && profile->plan.script_frames)
    return "is code that its runtime did not name; another JIT must write /tmp/perf-PID.map, and Java must exit";
  if (module->kind == MODULE_GENERATED)
    return "is code that a JIT made; record with --script-frames, or have it write /tmp/perf-PID.map";
  if (module->kind == MODULE_VDSO) return "is the kernel's, and has no symbols; `census tree` shows what called it";
  return module->is_system
             ? "is stripped; install its debug package or set DEBUGINFOD_URLS, then run `census symbolize`"
             : "is stripped; record an unstripped build, or run `census symbolize --debug-dir DIR`";
}

static void add_unnamed_hint(Text *text, const Profile *profile) {
  uint64_t *by_module = memory_zeroed(profile->modules.count, sizeof *by_module), all = 0;
  size_t most = 0;
  VECTOR_EACH(function, &profile->functions) {
    if (function->naming != NAMED_BY_UNWIND_TABLE && function->naming != NAMED_BY_ADDRESS) continue;
    all += function->instructions;
    if ((by_module[function->module] += function->instructions) > by_module[most]) most = function->module;
  }
  if (percent_of(profile, all) > UNNAMED_PERCENT) {
    text_add_format(text, "No name for %.0f%%: ", percent_of(profile, all));
    text_add_escaped(text, profile->modules.items[most].name);
    text_add_format(text, " %s\n", explain(profile, &profile->modules.items[most]));
  }
  free(by_module);
}

void hints_add(Text *text, const Profile *profile) {
  if (profile->run.instructions && !add_runtime_hint(text, profile)) add_unnamed_hint(text, profile);
}
