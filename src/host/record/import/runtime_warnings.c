// A runtime that only starts and ends, as for --version, runs no script and gets no warning.
#include "import/runtime_warnings.h"

#include "profile/runtimes.h"

enum { LEAST_INSTRUCTIONS = 5000000 };

void runtime_warnings_add(const Profile *profile, Warnings *warnings) {
  static const char *const causes[RUNTIME_COUNT] = {
      [RUNTIME_PYTHON] =
          "named no function; --script-frames needs Python 3.12 or later, built with the perf trampoline, "
          "and PYTHONPERFSUPPORT must not be 0",
      [RUNTIME_NODE] =
          "named no function; if it is embedded, set NODE_OPTIONS='--perf-basic-prof --perf-prof "
          "--interpreted-frames-native-stack'",
      [RUNTIME_JAVA] =
          "named no method; --script-frames needs HotSpot 16 or later, which names what it compiled only "
          "as it exits. If it is embedded, give it -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
  };
  if (!profile->plan.script_frames) return;
  bool has_names[RUNTIME_COUNT] = {[RUNTIME_NONE] = true};
  VECTOR_EACH(function, &profile->functions) has_names[runtime_of_function(function)] = true;
  VECTOR_EACH(module, &profile->modules) {
    Runtime runtime = runtime_of_module(module);
    if (module->instructions < LEAST_INSTRUCTIONS) continue;
    if (runtime_is_too_old(module))
      warnings_list(warnings, module->name, "cannot name its functions; --script-frames needs Python 3.12 or later",
                    "cannot name their functions; --script-frames needs Python 3.12 or later");
    else if (!has_names[runtime])
      warnings_list(warnings, module->name, causes[runtime], causes[runtime]);
  }
}
