// Builds a new list of functions, a module at a time, and hands each block to the function that now holds it.
#include "import/names/symbolize.h"

#include <string.h>

#include "import/names/renumber.h"
#include "import/names/reopen.h"
#include "import/names/sources.h"
#include "profile/twins.h"

typedef struct {
  Profile *profile;
  Sources sources;
  VECTOR(ProfileFunction) functions;
  uint32_t *successors;  // for each old function: the new one that holds its start
} Rewrite;

// One module, while it is rewritten.
typedef struct {
  Binary *binary;
  uint32_t module;
  const Function *all;
  size_t count, next;
  bool *is_needed;
  uint32_t *indexes;  // among the new functions, once added
} Reading;

bool symbolize_has_lines(const Profile *profile, uint32_t module) {
  VECTOR_EACH(function, &profile->functions) {
    if (function->module == module && function->line_count) return true;
  }
  return false;
}

typedef enum { DETAIL_LESS, DETAIL_SAME, DETAIL_MORE } Detail;

// How much the binary says of the module's functions, beside what the profile has.
static Detail compare_detail(const Profile *profile, uint32_t module, Binary *binary) {
  bool had_lines = symbolize_has_lines(profile, module);
  if (had_lines && !binary_has_debug_info(binary)) return DETAIL_LESS;
  Detail detail = DETAIL_SAME;
  VECTOR_EACH(old, &profile->functions) {
    const Function *function = old->module == module ? binary_function_at(binary, old->address) : NULL;
    if (!function) continue;
    bool was_named = old->naming == NAMED_BY_SYMBOL, is_named = function->kind == FUNCTION_SYMBOL;
    if (was_named && !is_named) return DETAIL_LESS;
    SourceLine line;
    if (detail == DETAIL_SAME && (is_named > was_named || (!had_lines && binary_line_at(binary, old->address, &line))))
      detail = DETAIL_MORE;
  }
  return detail;
}

// NULL if the module stays as it is.
static Binary *open_if_useful(const Profile *profile, uint32_t index, SymbolizeModule *module,
                              const BinaryOptions *options) {
  Binary *binary = module->is_wanted ? reopen_module(profile, index, options, &module->cause) : NULL;
  if (!binary) return NULL;
  module->cause.text[0] = '\0';
  Detail detail = compare_detail(profile, index, binary);
  bool lacks_code = module->needs_unrun_code && !profile->modules.items[index].has_unrun_code;
  if (detail == DETAIL_MORE || (detail == DETAIL_SAME && lacks_code)) return binary;
  if (lacks_code)
    error_set(&module->cause, "the debug data that %s was recorded with is not found; name its folder with --debug-dir",
              binary_path(binary));
  binary_close(binary);
  return NULL;
}

static void add_function(Rewrite *rewrite, const Reading *reading, const Function *function) {
  const ProfileModule *module = &rewrite->profile->modules.items[reading->module];
  ProfileFunctions all = sources_describe(&rewrite->sources, reading->binary, function, reading->module,
                                          !module->is_system, module->has_unrun_code);
  VECTOR_EACH(one, &all) VECTOR_PUSH(&rewrite->functions, *one);
  reading->indexes[function - reading->all] = (uint32_t)rewrite->functions.count - 1;
  VECTOR_FREE(&all);
}

static void add_functions_up_to(Rewrite *rewrite, Reading *reading, uint64_t address) {
  for (; reading->next < reading->count && reading->all[reading->next].address <= address; reading->next++)
    if (reading->is_needed[reading->next]) add_function(rewrite, reading, &reading->all[reading->next]);
}

static const Function *parent_of(const Reading *reading, const Function *function) {
  const Function *parent = binary_function_parent(reading->binary, function);
  return parent && !binary_function_parent(reading->binary, parent) ? parent : NULL;
}

static void need_function_at(Reading *reading, uint64_t address) {
  const Function *function = binary_function_at(reading->binary, address);
  const Function *parent = function ? parent_of(reading, function) : NULL;
  if (function) reading->is_needed[function - reading->all] = true;
  if (parent) reading->is_needed[parent - reading->all] = true;
}

// Code between unwind entries may begin with padding, which is no function unless it ran.
static uint64_t start_of(const Profile *profile, const Reading *reading, const ProfileFunction *old) {
  const Function *function = binary_function_at(reading->binary, old->address);
  if (!function || !(function->flags & FUNCTION_UNUSED)) return old->address;
  uint64_t end = function->address + function->size;
  bool ran = old->block_count && profile->blocks.items[old->first_block].address < end;
  return ran || end - old->address >= old->size ? old->address : end;
}

static void mark_needed(const Profile *profile, Reading *reading, size_t first, size_t end) {
  for (size_t i = 0; profile->modules.items[reading->module].has_unrun_code && i < reading->count; i++)
    reading->is_needed[i] = !(reading->all[i].flags & FUNCTION_UNUSED);
  for (size_t i = first; i < end; i++) {
    const ProfileFunction *old = &profile->functions.items[i];
    need_function_at(reading, start_of(profile, reading, old));
    for (uint32_t block = old->first_block; block < old->first_block + old->block_count; block++)
      need_function_at(reading, profile->blocks.items[block].address);
  }
}

static void keep_function(Rewrite *rewrite, size_t old) {
  rewrite->successors[old] = (uint32_t)rewrite->functions.count;
  VECTOR_PUSH(&rewrite->functions, rewrite->profile->functions.items[old]);
  rewrite->functions.items[rewrite->successors[old]].parent = PROFILE_NONE;
}

// A block always goes to the function that was added last, so blocks stay in order whatever their addresses.
static void replace_function(Rewrite *rewrite, Reading *reading, size_t index) {
  const ProfileFunction *old = &rewrite->profile->functions.items[index];
  uint64_t start = start_of(rewrite->profile, reading, old);
  add_functions_up_to(rewrite, reading, start);
  const Function *function = binary_function_at(reading->binary, start);
  if (!function) {
    keep_function(rewrite, index);
    return;
  }
  rewrite->successors[index] = reading->indexes[function - reading->all];
  for (uint32_t block = old->first_block; block < old->first_block + old->block_count; block++) {
    add_functions_up_to(rewrite, reading, rewrite->profile->blocks.items[block].address);
    rewrite->functions.items[rewrite->functions.count - 1].block_count++;
  }
}

static void rewrite_module(Rewrite *rewrite, Binary *binary, size_t first, size_t end) {
  Reading reading = {.binary = binary, .module = rewrite->profile->functions.items[first].module};
  reading.all = binary_functions(binary, &reading.count);
  reading.is_needed = memory_zeroed(reading.count, sizeof *reading.is_needed);
  reading.indexes = memory_zeroed(reading.count, sizeof *reading.indexes);
  mark_needed(rewrite->profile, &reading, first, end);
  for (size_t i = first; i < end; i++) replace_function(rewrite, &reading, i);
  add_functions_up_to(rewrite, &reading, UINT64_MAX);
  for (size_t i = 0; i < reading.count; i++) {
    const Function *parent = reading.is_needed[i] ? parent_of(&reading, &reading.all[i]) : NULL;
    if (parent && reading.is_needed[parent - reading.all])
      rewrite->functions.items[reading.indexes[i]].parent = reading.indexes[parent - reading.all];
  }
  sources_forget_binaries(&rewrite->sources);
  free(reading.is_needed);
  free(reading.indexes);
}

static void keep_module(Rewrite *rewrite, size_t first, size_t end) {
  for (size_t i = first; i < end; i++) keep_function(rewrite, i);
  for (size_t i = first; i < end; i++) {
    uint32_t parent = rewrite->profile->functions.items[i].parent;
    if (parent >= first && parent < end)
      rewrite->functions.items[rewrite->successors[i]].parent = rewrite->successors[parent];
  }
}

static bool rewrite_modules(Rewrite *rewrite, SymbolizeModule *modules, const BinaryOptions *options) {
  Profile *profile = rewrite->profile;
  bool changed = false;
  for (size_t first = 0, end = 0; first < profile->functions.count; first = end) {
    uint32_t module = profile->functions.items[first].module;
    while (end < profile->functions.count && profile->functions.items[end].module == module) end++;
    Binary *binary = open_if_useful(profile, module, &modules[module], options);
    if (!binary) {
      keep_module(rewrite, first, end);
      continue;
    }
    changed = modules[module].was_changed = true;
    profile->modules.items[module].has_unrun_code |= modules[module].needs_unrun_code;
    rewrite_module(rewrite, binary, first, end);
    binary_close(binary);
  }
  return changed;
}

bool symbolize(Profile *profile, SymbolizeModule *modules, const BinaryOptions *options, Error *err) {
  bool is_wanted = false;
  for (size_t i = 0; i < profile->modules.count; i++) is_wanted |= modules[i].is_wanted;
  if (!is_wanted) return true;
  Renumbering *renumbering = renumbering_begin(profile, err);
  if (!renumbering) return false;
  Rewrite rewrite = {.profile = profile,
                     .sources = sources_resume(profile),
                     .successors = memory_zeroed(profile->functions.count, sizeof(uint32_t))};
  if (rewrite_modules(&rewrite, modules, options))
    renumbering_apply(renumbering, rewrite.functions.items, rewrite.functions.count, rewrite.successors);
  twins_link_parts(profile);
  renumbering_free(renumbering);
  sources_free(&rewrite.sources);
  VECTOR_FREE(&rewrite.functions);
  free(rewrite.successors);
  return true;
}
