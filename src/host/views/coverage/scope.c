// The modules and functions that coverage counts.
#include "views/coverage/scope.h"

#include <string.h>

#include "base/map.h"
#include "profile/twins.h"
#include "query/paths/frames.h"
#include "query/rust_names.h"

enum { BOILERPLATE_BYTES = 128 };

static bool is_own(const ProfileModule *module) {
  return !module->is_system && module->kind != MODULE_GENERATED && module->kind != MODULE_VDSO;
}

bool coverage_wants_module(const Profile *profile, uint32_t index, bool system) {
  const ProfileModule *module = &profile->modules.items[index];
  if (module->kind == MODULE_GENERATED || module->kind == MODULE_VDSO) return false;
  if (system || is_own(module)) return true;
  if (!module->is_program) return false;
  VECTOR_EACH(other, &profile->modules) {
    if (is_own(other)) return false;
  }
  return true;
}

// What the linker and the C library put in every program.
static bool is_boilerplate(const ProfileFunction *function) {
  static const char *const symbols[] = {"_start",
                                        "_init",
                                        "_fini",
                                        "_dl_relocate_static_pie",
                                        "deregister_tm_clones",
                                        "register_tm_clones",
                                        "__do_global_dtors_aux",
                                        "frame_dummy",
                                        "__libc_csu_init",
                                        "__libc_csu_fini",
                                        "atexit",
                                        "at_quick_exit",
                                        "pthread_atfork"};
  if (function->naming == NAMED_BY_PLT) return true;
  for (size_t i = 0; !function->line_count && function->size < BOILERPLATE_BYTES && i < COUNT_OF(symbols); i++)
    if (strcmp(function->names.symbol, symbols[i]) == 0) return true;
  return false;
}

typedef struct {
  bool is_wanted;
  bool has_rust_runtime;
  bool has_gcov;        // whose counters the compiler gives to neighbouring lines, which then look covered
  bool has_own_lines;   // and not only those of a toolchain's library
  bool holds_system;    // the C or C++ library, whose functions cannot be told from others without lines
  const char *unlined;  // a chosen function without lines, whose name is not reserved for the toolchain
  size_t chosen, with_lines;
} ModuleScope;

// Rust's library is linked into each program, and parts of it have no source file to tell them by. Nor has the `main`
// that rustc writes.
static bool is_rust_runtime(const ProfileFunction *function, const ModuleScope *module) {
  if (function->line_count || !module->has_rust_runtime) return false;
  return rust_is_toolchain(&function->names) ||
         (function->size < BOILERPLATE_BYTES && strcmp(function->names.symbol, "main") == 0);
}

static bool has_reserved_name(const ProfileFunction *function) {
  return function->naming != NAMED_BY_SYMBOL || function->names.name[0] == '_';
}

static bool has_own_lines(const Profile *profile, const ProfileFunction *function, bool system) {
  return function->line_count &&
         (system || function->file == PROFILE_NONE || !source_is_system(profile_file_path(profile, function->file)));
}

static void explain_gap(const Profile *profile, const CoverageOptions *options, size_t index, bool has_gcov,
                        Error *gap) {
  const ProfileModule *module = &profile->modules.items[index];
  if (has_gcov)
    error_set(gap, "gcov's counters make lines look covered that never ran; build it without --coverage");
  else if (options->causes && options->causes[index].text[0])
    *gap = options->causes[index];
  else
    error_set(gap, "the profile has only the code that ran");
  error_prefix(gap, "no coverage of %s", module->name);
}

static void note_missing_lines(const Profile *profile, const ModuleScope *modules, Table *notes) {
  size_t functions = 0, count = 0, worst = 0;
  for (size_t i = 0; i < profile->modules.count; i++) {
    size_t without = modules[i].chosen - modules[i].with_lines;
    if (!without) continue;
    if (!count++ || without > modules[worst].chosen - modules[worst].with_lines) worst = i;
    functions += without;
  }
  if (count)
    table_note(notes, "no line data for %zu function%s of %s%s, so the figures for lines leave %s out; build with -g",
               functions, functions == 1 ? "" : "s", profile->modules.items[worst].name,
               count > 1 ? " and other modules" : "", functions == 1 ? "it" : "them");
}

static bool check_modules(const Profile *profile, const CoverageOptions *options, ModuleScope *modules, Error *gap,
                          Table *notes, Error *err) {
  const char *first = NULL;
  bool has_lines = false;
  for (size_t i = 0; i < profile->modules.count; i++) {
    if (modules[i].chosen && (modules[i].has_gcov || !profile->modules.items[i].has_unrun_code)) {
      explain_gap(profile, options, i, modules[i].has_gcov, gap);
      table_note(notes, "%s", gap->text);
      modules[i] = (ModuleScope){0};
    }
    if (modules[i].chosen && !first) first = profile->modules.items[i].name;
    has_lines |= modules[i].has_own_lines || (modules[i].chosen && modules[i].with_lines == modules[i].chosen);
  }
  if (gap->text[0] && (!first || (options->needs_lines && !has_lines))) return error_set(err, "%s", gap->text);
  if (!first && notes->notes.count) return error_set(err, "%s", notes->notes.items[0]);
  if (!first)
    return error_set(err, "no code is left to count%s",
                     options->system ? "" : "; the system's libraries need --system");
  if (options->needs_lines && !has_lines)
    return error_set(err,
                     "%s has no line data; build it with -g, or name its debug file's folder with --debug-dir. "
                     "`census coverage --by function` needs no lines",
                     first);
  if (has_lines) note_missing_lines(profile, modules, notes);
  for (size_t i = 0; options->needs_lines && !gap->text[0] && i < profile->modules.count; i++) {
    if (modules[i].chosen && !modules[i].with_lines)
      error_set(gap, "%s has no line data; build it with -g", profile->modules.items[i].name);
    else if (modules[i].unlined && !modules[i].holds_system && !modules[i].has_rust_runtime)
      error_set(gap, "%.200s in %s has no line data; build it with -g, or leave it out with --ignore",
                modules[i].unlined, profile->modules.items[i].name);
  }
  return true;
}

bool scope_narrow(const Profile *profile, const CoverageOptions *options, bool *functions, Error *gap, Table *notes,
                  Error *err) {
  ModuleScope *modules = memory_zeroed(profile->modules.count, sizeof *modules);
  for (uint32_t i = 0; i < profile->modules.count; i++)
    modules[i].is_wanted = coverage_wants_module(profile, i, options->system);
  VECTOR_EACH(function, &profile->functions) {
    modules[function->module].has_rust_runtime |= !options->system && rust_is_toolchain(&function->names);
    modules[function->module].holds_system |= strcmp(function->names.symbol, "__libc_start_main") == 0 ||
                                              strcmp(function->names.symbol, "__cxa_throw") == 0 ||
                                              profile->modules.items[function->module].is_system;
    modules[function->module].has_gcov |=
        strcmp(function->names.name, "__gcov_init") == 0 || strcmp(function->names.name, "llvm_gcov_init") == 0;
  }
  bool is_probed = profile_is_probed(profile);
  for (size_t i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = &profile->functions.items[i];
    ModuleScope *module = &modules[function->module];
    functions[i] = functions[i] && module->is_wanted && !is_boilerplate(function) &&
                   !is_rust_runtime(function, module) && (function->code || !is_probed) &&
                   (function->line_count || !profile->functions.items[twins_holder(profile, i)].line_count);
    module->chosen += functions[i];
    module->with_lines += functions[i] && function->line_count;
    if (functions[i] && !function->line_count && !has_reserved_name(function)) module->unlined = function->names.name;
    module->has_own_lines |= functions[i] && has_own_lines(profile, function, options->system);
    functions[i] &= profile->modules.items[function->module].has_unrun_code && !module->has_gcov;
  }
  bool done = check_modules(profile, options, modules, gap, notes, err);
  free(modules);
  return done;
}

static void compare_files(const Profile *profile, const Profile *base, const Coverage *coverage, Table *notes) {
  Map files = {0};  // of the base, by a hash of the path
  VECTOR_EACH(file, &base->files) map_put(&files, hash_string(file->path), (uintptr_t)file);
  size_t shared = 0, changed = 0;
  const char *first = NULL;
  for (size_t i = 0; i < profile->files.count; i++) {
    const ProfileFile *file = &profile->files.items[i];
    const ProfileFile *old = map_get_pointer(&files, hash_string(file->path));
    if (!old || !coverage->files[i].of[MEASURE_LINES].total) continue;
    shared++;
    if (file->hash && old->hash && strcmp(file->hash, old->hash) != 0 && !changed++) first = file->path;
  }
  if (changed)
    table_note(notes, "%s%s changed since the base was recorded, so lines that moved may be taken for others", first,
               changed > 1 ? " and other source files" : "");
  if (!shared && coverage->lines.count)
    table_note(notes, "the base has none of these source files, so every line that ran is new");
  map_free(&files);
}

void scope_compare_with_base(const Profile *profile, const Profile *base, const Coverage *coverage, Table *notes) {
  compare_files(profile, base, coverage, notes);
  for (size_t i = 0; i < profile->modules.count; i++) {
    const ProfileModule *module = &profile->modules.items[i];
    if (!coverage->modules[i].of[MEASURE_BLOCKS].total || !module->build_id) continue;
    VECTOR_EACH(old, &base->modules) {
      if (strcmp(old->name, module->name) != 0 || !old->build_id || strcmp(old->build_id, module->build_id) == 0)
        continue;
      table_note(notes,
                 "%s was rebuilt since the base, so blocks and branches are new wherever a function changed size",
                 module->name);
      break;
    }
  }
}
