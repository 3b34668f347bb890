// A module is the same on two machines, whatever its folder, if its name, its build and its debug data are.
#include "compare/merge/code.h"

#include <sys/param.h>

#include "compare/merge/rows.h"

static bool is_from_file(const ProfileFunction *function) {
  return function->naming != NAMED_BY_ADDRESS && function->naming != NAMED_BY_PERF_MAP;
}

static uint64_t hash_function(const ProfileFunction *function, bool with_code) {
  const uint64_t words[] = {function->address, function->size, function->line_count,
                            hash_string(function->names.symbol),
                            with_code && function->code ? hash_bytes(function->code, function->size) : 0};
  return hash_bytes(words, sizeof words);
}

// For each module, what tells builds and debug data apart yet does not depend on what ran. The caller frees the result.
static uint64_t *fingerprint_modules(const Profile *profile) {
  uint64_t *prints = memory_zeroed(profile->modules.count, sizeof *prints);
  VECTOR_EACH(function, &profile->functions) {
    const ProfileModule *module = &profile->modules.items[function->module];
    if (!module->has_unrun_code)  // a lap may touch so little of a library that none of it has lines
      prints[function->module] |= function->line_count && !profile->plan.bench;
    else if (is_from_file(function))
      prints[function->module] += hash_function(function, !module->build_id);
  }
  return prints;
}

static void add_module(Merger *merger, const Part *part, const ProfileModule *module) {
  rows_append(merger->result, rows_table(SLOT(modules)), module);
  size_t known = merger->module_paths.all.count;
  interner_add_text(&merger->module_paths, module->path);
  if (interner_end(&merger->module_paths) < known && part->position && module->kind == MODULE_FILE)
    merger_warn(merger, "the ranks have different builds of %s, or different debug data; each has its own rows",
                module->path);
}

static void learn_modules(Merger *merger, Part *part) {
  const Profile *profile = part->profile;
  uint32_t *numbers = part->numbers[SLOT(modules)] = part_new_numbers(part, profile->modules.count);
  uint64_t *prints = fingerprint_modules(profile);
  Interner *keys = &merger->keys[SLOT(modules)];
  Map uses = {0};
  for (size_t i = 0; i < profile->modules.count; i++) {
    const ProfileModule *module = &profile->modules.items[i];
    rows_add_to_key(keys, rows_table(SLOT(modules)), module, "path is_program instructions");
    interner_add_number(keys, prints[i]);
    interner_add_text(keys, module->build_id || module->has_unrun_code ? NULL : module->path);
    numbers[i] = interner_end_distinct(keys, &uses);
    if (numbers[i] == merger->result->modules.count) add_module(merger, part, module);
    merger->result->modules.items[numbers[i]].is_program |= module->is_program;
  }
  map_free(&uses);
  free(prints);
}

// Generated code has one function for each name, wherever it lay.
static void number_functions(Merger *merger, Part *part) {
  uint32_t *numbers = part->numbers[SLOT(functions)] = part_new_numbers(part, part->profile->functions.count);
  Interner *keys = &merger->keys[SLOT(functions)];
  Map uses = {0};
  VECTOR_EACH(function, &part->profile->functions) {
    bool has_place = function->naming != NAMED_BY_PERF_MAP;
    interner_add_number(keys, part_number(part, SLOT(modules), function->module));
    interner_add_number(keys, has_place ? function->address : 0);
    interner_add_number(keys, has_place ? function->size : 0);
    interner_add_text(keys, function->names.symbol);
    *numbers++ = interner_end_distinct(keys, &uses);
  }
  map_free(&uses);
}

// Carries the inlined calls of the functions that are new to the result.
static void carry_inlines(Profile *result, Part *part) {
  const Profile *profile = part->profile;
  uint32_t *numbers = part->numbers[SLOT(inlines)] = part_new_numbers(part, profile->inlines.count);
  bool *is_needed = memory_zeroed(profile->inlines.count, sizeof *is_needed);
  for (size_t i = 0; i < profile->functions.count; i++) {
    if (part->numbers[SLOT(functions)][i] < result->functions.count) continue;
    const ProfileFunction *function = &profile->functions.items[i];
    for (uint32_t line = 0; line < function->line_count; line++)
      for (uint32_t call = profile->lines.items[function->first_line + line].inlined;
           call != PROFILE_NONE && !is_needed[call]; call = profile->inlines.items[call].caller)
        is_needed[call] = true;
  }
  for (size_t i = 0; i < profile->inlines.count; i++) {
    if (!is_needed[i]) continue;
    ProfileInline call = profile->inlines.items[i];
    call.caller = part_number(part, SLOT(inlines), call.caller);
    call.callee = part_number(part, SLOT(inline_names), call.callee);
    call.file = part_number(part, SLOT(files), call.file);
    numbers[i] = (uint32_t)result->inlines.count;
    VECTOR_PUSH(&result->inlines, call);
  }
  free(is_needed);
}

static void add_function(Profile *result, const Part *part, const ProfileFunction *original) {
  ProfileFunction function = *original;
  rows_translate(part, rows_table(SLOT(functions)), &function);
  function.inclusive = function.calls = function.first_block = function.block_count = 0;
  if (function.code) function.code = arena_copy(&result->arena, function.code, function.size);
  function.first_line = (uint32_t)result->lines.count;
  for (uint32_t i = 0; i < function.line_count; i++) {
    ProfileLine line = part->profile->lines.items[original->first_line + i];
    line.file = part_number(part, SLOT(files), line.file);
    line.inlined = part_number(part, SLOT(inlines), line.inlined);
    VECTOR_PUSH(&result->lines, line);
  }
  rows_append(result, rows_table(SLOT(functions)), &function);
}

static void span_both(ProfileFunction *kept, const ProfileFunction *other) {
  if (kept->code) return;
  uint64_t end = MAX(kept->address + kept->size, other->address + other->size);
  kept->address = MIN(kept->address, other->address);
  kept->size = (uint32_t)MIN(end - kept->address, UINT32_MAX);
}

void merge_code_learn(Merger *merger, Part *part) {
  learn_modules(merger, part);
  number_functions(merger, part);
  if (merger->is_settled) return;
  Profile *result = merger->result;
  carry_inlines(result, part);
  const uint32_t *number = part->numbers[SLOT(functions)];
  VECTOR_EACH(function, &part->profile->functions) {
    if (*number == result->functions.count) add_function(result, part, function);
    if (function->naming == NAMED_BY_PERF_MAP) span_both(&result->functions.items[*number], function);
    number++;
  }
}

static int compare_functions(const void *left_item, const void *right_item) {
  const ProfileFunction *left = left_item, *right = right_item;
  if (left->module != right->module) return left->module < right->module ? -1 : 1;
  return (left->address > right->address) - (left->address < right->address);
}

void merge_code_settle(Merger *merger) {
  merger->function_places = rows_sort(merger->result, SLOT(functions), compare_functions);
}
