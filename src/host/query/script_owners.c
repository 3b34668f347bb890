// Goes by paths, and for Java by packages.
#include "query/script_owners.h"

#include <fnmatch.h>

#include "base/text.h"
#include "profile/runtimes.h"

typedef enum {
  ORIGIN_USER,
  ORIGIN_PACKAGE,  // also text that was evaluated, which packages make too
  ORIGIN_RUNTIME,
} Origin;

static Origin origin_of(const char *path) {
  if (strstr(path, "/site-packages/") || strstr(path, "/dist-packages/") || strstr(path, "/node_modules/"))
    return ORIGIN_PACKAGE;
  if (starts_with(path, "node:") || starts_with(path, "<frozen ") || fnmatch("*/lib*/python3.[0-9]*/*", path, 0) == 0 ||
      fnmatch("*/include/@(python3.[0-9]*|node)/*", path, FNM_EXTMATCH) == 0 || starts_with(path, "/usr/share/nodejs/"))
    return ORIGIN_RUNTIME;
  return path[0] == '<' || path[0] == '[' || strcmp(path, "evalmachine.<anonymous>") == 0 ? ORIGIN_PACKAGE
                                                                                          : ORIGIN_USER;
}

// If the user has no script of their own, it is an installed one that they profile.
static Origin first_foreign_origin(const Profile *profile) {
  VECTOR_EACH(function, &profile->functions) {
    if (runtime_of_function(function) && function->file != PROFILE_NONE &&
        origin_of(profile_file_path(profile, function->file)) == ORIGIN_USER)
      return ORIGIN_PACKAGE;
  }
  return ORIGIN_RUNTIME;
}

// A runtime in PREFIX/bin or below PREFIX/lib comes with the libraries there. A JDK has only its own programs too.
static void disown_installation(const Profile *profile, const ProfileModule *runtime, bool *is_library) {
  size_t prefix = 0;
  for (const char *at = runtime->path; *at; at++)
    if (starts_with(at, "/bin/") || starts_with(at, "/lib/")) prefix = (size_t)(at - runtime->path);
  for (size_t i = 0; prefix && i < profile->modules.count; i++) {
    const char *path = profile->modules.items[i].path;
    if (strncmp(path, runtime->path, prefix) != 0 || origin_of(path) == ORIGIN_PACKAGE) continue;
    is_library[i] |= starts_with(path + prefix, "/lib/") ||
                     (runtime_of_module(runtime) == RUNTIME_JAVA && starts_with(path + prefix, "/bin/"));
  }
}

void script_owners_disown(const Profile *profile, bool *is_library, bool *own_files) {
  Origin foreign = first_foreign_origin(profile);
  for (size_t i = 0; i < profile->files.count; i++) {
    Origin origin = origin_of(profile->files.items[i].path);
    if (origin != ORIGIN_USER) own_files[i] = origin < foreign;
  }
  for (size_t i = 0; i < profile->modules.count; i++) {
    const ProfileModule *module = &profile->modules.items[i];
    if (module->kind == MODULE_GENERATED) continue;
    is_library[i] |= module->is_system || runtime_of_module(module) || origin_of(module->path) >= foreign;
    if (runtime_of_module(module)) disown_installation(profile, module, is_library);
  }
}

bool script_owners_has(const ProfileFunction *function) {
  Runtime runtime = runtime_of_function(function);
  if (runtime != RUNTIME_JAVA) return runtime;
  return fnmatch("@(java|javax|jdk|sun|com.sun|kotlin|scala).*", function->names.name, FNM_EXTMATCH) != 0;
}
