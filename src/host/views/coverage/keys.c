// Hashes lines, functions and instructions by their place in the source, where they have one.
#include "views/coverage/keys.h"

#include <string.h>

#include "profile/twins.h"
#include "query/line_counts.h"

static uint64_t combine(KeyKind kind, uint64_t first, uint64_t second, uint64_t third) {
  const uint64_t parts[] = {kind, first, second, third};
  return hash_bytes(parts, sizeof parts);
}

Keys keys_new(const Profile *profile) {
  Keys keys = {profile, memory_zeroed(profile->files.count, sizeof(uint64_t)),
               memory_zeroed(profile->functions.count, sizeof(uint64_t))};
  for (size_t i = 0; i < profile->files.count; i++) keys.files[i] = hash_string(profile->files.items[i].path);
  for (size_t i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = &profile->functions.items[i];
    const ProfileModule *module = &profile->modules.items[function->module];
    keys.functions[i] = function->file == PROFILE_NONE
                            ? combine(KEY_FUNCTION, hash_string(module->build_id ? module->build_id : module->path),
                                      function->address, 1)
                            : key_of_symbol(&keys, function->file, function->names.symbol);
  }
  return keys;
}

void keys_free(Keys *keys) {
  free(keys->files);
  free(keys->functions);
}

uint64_t key_of_line(const Keys *keys, uint32_t file, uint32_t line) {
  return combine(KEY_LINE, keys->files[file], line, 0);
}

uint64_t key_of_function(const Keys *keys, uint32_t function) { return keys->functions[function]; }

uint64_t key_of_symbol(const Keys *keys, uint32_t file, const char *symbol) {
  return combine(KEY_FUNCTION, keys->files[file], hash_string(symbol), 0);
}

uint64_t key_of_code(const Keys *keys, const ListedInstruction *instruction, KeyKind kind) {
  const ProfileFunction *function = &keys->profile->functions.items[instruction->function];
  return combine(kind, keys->functions[instruction->function], function->size,
                 instruction->address - function->address);
}

InlinedCode inlined_code_at(const Profile *profile, const ListedInstruction *instruction) {
  const ProfileLine *line = instruction->line;
  return line ? (InlinedCode){profile, line->inlined, line->file, line->line} : (InlinedCode){.call = PROFILE_NONE};
}

InlinedCode inlined_code_outside(InlinedCode code) {
  const ProfileInline *call = &code.profile->inlines.items[code.call];
  return (InlinedCode){code.profile, call->file == PROFILE_NONE ? PROFILE_NONE : call->caller, call->file, call->line};
}

const char *inlined_code_symbol(InlinedCode code) {
  return code.profile->inline_names.items[code.profile->inlines.items[code.call].callee].symbol;
}

static void add_reached(const Keys *keys, const Listing *listing, LineCounts *counts, Map *reached) {
  VECTOR_EACH(instruction, &listing->instructions) {
    if (!instruction->executions) continue;
    map_put(reached, key_of_function(keys, listing->function), 1);
    map_put(reached, key_of_code(keys, instruction, KEY_INSTRUCTION), 1);
    INLINED_CODE_EACH(code, keys->profile, instruction) {
      map_put(reached, key_of_symbol(keys, code.file, inlined_code_symbol(code)), 1);
    }
    if (instruction->taken) map_put(reached, key_of_code(keys, instruction, KEY_TAKEN), 1);
    if (flow_is_conditional(instruction->flow) && instruction->taken < instruction->executions)
      map_put(reached, key_of_code(keys, instruction, KEY_NOT_TAKEN), 1);
  }
  line_counts_make(listing, counts);
  VECTOR_EACH(line, &counts->lines) {
    if (line->executions) map_put(reached, key_of_line(keys, line->file, line->line), 1);
  }
}

Map keys_reached(const Profile *profile) {
  Selection everything;
  Error ignored;
  selection_make(profile, &(Filter){0}, false, &everything, NULL, &ignored);
  Listing listing = listing_new(profile, &everything);
  Keys keys = keys_new(profile);
  LineCounts counts = {0};
  Map reached = {0};
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    if (listing_is_part(profile, i) || !profile->functions.items[twins_holder(profile, i)].block_count) continue;
    listing_load(&listing, i);
    add_reached(&keys, &listing, &counts, &reached);
  }
  line_counts_free(&counts);
  keys_free(&keys);
  listing_free(&listing);
  selection_free(&everything);
  return reached;
}
