// Goes by names alone, so that it needs no file.
#include "profile/runtimes.h"

#include <fnmatch.h>

#include "base/text.h"

static bool is_named(const ProfileModule *module, const char *pattern) {
  return fnmatch(pattern, module->name, FNM_EXTMATCH) == 0;
}

Runtime runtime_of_module(const ProfileModule *module) {
  if (is_named(module, "?(lib)python?([23]*)")) return RUNTIME_PYTHON;
  if (is_named(module, "@(node|nodejs|libnode.so*)")) return RUNTIME_NODE;
  return is_named(module, "libjvm.so") ? RUNTIME_JAVA : RUNTIME_NONE;
}

bool runtime_is_too_old(const ProfileModule *module) {
  return is_named(module, "?(lib)python@(2|3.[0-9]|3.1[01])?([!0-9]*)");
}

Runtime runtime_of_function(const ProfileFunction *function) {
  const char *symbol = function->names.symbol;
  if (function->naming != NAMED_BY_PERF_MAP || strcmp(symbol, function->names.name) == 0) return RUNTIME_NONE;
  if (starts_with(symbol, "py::")) return RUNTIME_PYTHON;
  return starts_with(symbol, "JS:") || starts_with(symbol, "wasm:") ? RUNTIME_NODE : RUNTIME_JAVA;
}

bool profile_has_scripts(const Profile *profile) {
  for (size_t i = 0; profile->plan.script_frames && i < profile->functions.count; i++)
    if (runtime_of_function(&profile->functions.items[i])) return true;
  return false;
}
