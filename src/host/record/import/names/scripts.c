// Gives functions and their parts addresses by hashing, and copies their lines into the profile.
#include "import/names/scripts.h"

#include <string.h>
#include <sys/param.h>

#include "import/names/jit_lines.h"
#include "import/names/python_lines.h"

// Functions lie above every real address, and mostly below 2^53, which JSON's readers hold exactly.
static const uint64_t FIRST_ADDRESS = (uint64_t)1 << 48, FUNCTION_BYTES = (uint64_t)1 << 32;
// Parts that find no place go together at the function's start, without lines.
enum { FUNCTION_PLACES = 1 << 20, PLACE_BYTES = 1 << 20, PART_PLACES = 2048, MAX_PART_BYTES = 1 << 30, MAX_TRIES = 32 };
// V8 adds the size of the ELF header that `perf inject` puts before the code.
enum { V8_LINE_SHIFT = 64, DAMAGED_NAME_BYTES = 16 };

uint32_t scripts_offset_in_part(uint64_t address) { return address % PLACE_BYTES; }

void scripts_add_lines(Scripts *scripts, const RawCodeLines *lines) {
  map_put(&scripts->lines, lines->key, (uintptr_t)arena_copy(&scripts->arena, lines, lines->record.size));
}

// Of what is left of a name whose start is damaged.
static uint64_t hash_end(Packed name) {
  size_t lost = MIN(name.size, DAMAGED_NAME_BYTES);
  return hash_bytes(name.bytes + lost, name.size - lost) + name.size;
}

static Packed location_of(const ScriptName *name) {
  return (Packed){(const uint8_t *)name->location, name->location ? strlen(name->location) : 0};
}

static ScriptFunction *function_named(Scripts *scripts, const ScriptName *name) {
  uint64_t place = hash_string(name->names.symbol) % FUNCTION_PLACES;
  ScriptFunction *function;
  for (; (function = map_get_pointer(&scripts->functions, place)); place++)
    if (strcmp(function->name.names.symbol, name->names.symbol) == 0) return function;
  function = arena_allocate(&scripts->arena, sizeof *function);
  *function = (ScriptFunction){*name, .address = FIRST_ADDRESS + place * FUNCTION_BYTES};
  map_put(&scripts->functions, place, (uintptr_t)function);
  if (name->location) map_put(&scripts->locations, hash_end(location_of(name)), (uintptr_t)&function->name);
  return function;
}

static JitLineReader read_lines(const ScriptFunction *function, const ScriptPart *part) {
  return (JitLineReader){part->lines, part->start + (function->name.is_of_v8 ? V8_LINE_SHIFT : 0), .size = part->size};
}

static uint64_t key_of(const ScriptFunction *function, const ScriptPart *part, const char *name) {
  uint64_t key = hash_string(name) + part->size;
  for (JitLineReader reader = read_lines(function, part); jit_lines_next(&reader);)
    key = hash_bytes((const uint64_t[]){key, reader.offset, reader.line}, 3 * sizeof key);
  return key | 1;
}

static bool is_free(const Scripts *scripts, uint64_t address, uint32_t size) {
  for (uint32_t at = 0; at <= size; at += PLACE_BYTES)
    if (map_get(&scripts->parts, address + at)) return false;
  return true;
}

// Returns its offset. Once places are scarce, parts that are alike share one.
static uint32_t place_part(Scripts *scripts, ScriptFunction *function, ScriptPart part) {
  uint32_t shared = 0;
  for (uint64_t i = 0; i < MAX_TRIES; i++) {
    part.offset = (uint32_t)(1 + (part.key / 2 + i * (part.key >> 32 | 1)) % PART_PLACES) * PLACE_BYTES;
    uint64_t address = function->address + part.offset;
    if (map_get(&scripts->parts, address) == part.key) shared = part.offset;
    if (!is_free(scripts, address, part.size)) continue;
    for (uint32_t at = 0; at <= part.size; at += PLACE_BYTES) map_put(&scripts->parts, address + at, at ? 2 : part.key);
    VECTOR_PUSH(&function->parts, part);
    return part.offset;
  }
  return shared;
}

void scripts_place(Scripts *scripts, PerfEntry *entry) {
  NamedRange range = entry->range;
  ScriptName name;
  if (range.end - range.start > MAX_PART_BYTES || !script_name_parse(range.name, &scripts->arena, &name)) return;
  entry->script = function_named(scripts, &name);
  ScriptPart part = {.size = (uint32_t)(range.end - range.start), .start = range.start};
  const RawCodeLines *lines = map_get_pointer(&scripts->lines, raw_code_key(range));
  if (lines && !name.is_baseline) part.lines = (Packed){lines->bytes, lines->size};
  part.key = key_of(entry->script, &part, range.name);
  entry->bias = entry->script->address + place_part(scripts, entry->script, part) - range.start;
}

// The file that an entry names, or NULL if that is lost. It may be that of an inlined function.
static const char *file_of(Scripts *scripts, const ScriptName *own, Packed name) {
  Packed location = location_of(own);
  if (!name.size) return NULL;
  if (name.size == location.size && memcmp(name.bytes, location.bytes, name.size) == 0) return own->file;
  if (!memchr(name.bytes, 0, name.size))
    return script_path_of(arena_format(&scripts->arena, "%.*s", (int)name.size, name.bytes), &scripts->arena);
  if (location.size && hash_end(name) == hash_end(location)) return own->file;
  const ScriptName *other =
      name.size > DAMAGED_NAME_BYTES ? map_get_pointer(&scripts->locations, hash_end(name)) : NULL;
  return other ? other->file : NULL;
}

// Of two at one offset, the later stands.
static void add_line(Profile *profile, ProfileFunction *function, uint32_t offset, uint32_t file, uint32_t line) {
  ProfileLine *last = function->line_count ? &profile->lines.items[profile->lines.count - 1] : NULL;
  if (last && (last->offset > offset || (last->file == file && last->line == line))) return;
  ProfileLine added = {offset, file, line, PROFILE_NONE, .is_statement = file != PROFILE_NONE};
  if (last && last->offset == offset) {
    *last = added;
    return;
  }
  VECTOR_PUSH(&profile->lines, added);
  function->line_count++;
}

// Code without lines of its own, as an interpreter's, has the function's.
static void add_part(Scripts *scripts, const ScriptFunction *script, const ScriptPart *part, Sources *sources,
                     ProfileFunction *result) {
  Profile *profile = sources->profile;
  if (result->line) add_line(profile, result, part->offset, result->file, result->line);
  for (JitLineReader reader = read_lines(script, part); jit_lines_next(&reader);) {
    const char *file = reader.line ? file_of(scripts, &script->name, reader.name) : NULL;
    if (file || result->line)
      add_line(profile, result, part->offset + reader.offset, file ? sources_add_script(sources, file) : result->file,
               file ? reader.line : result->line);
  }
  if (result->line_count) add_line(profile, result, part->offset + part->size, PROFILE_NONE, 0);
}

static int compare_parts(const void *left, const void *right) {
  uint32_t a = ((const ScriptPart *)left)->offset, b = ((const ScriptPart *)right)->offset;
  return (a > b) - (a < b);
}

void scripts_describe(Scripts *scripts, ScriptFunction *script, Sources *sources, ProfileFunction *result) {
  const ScriptName *name = &script->name;
  result->names = sources_copy_names(sources, &(Names){name->names.name, name->names.full_name, name->names.symbol});
  result->address = script->address;
  result->file = name->file ? sources_add_script(sources, name->file) : PROFILE_NONE;
  result->line = !name->file  ? 0
                 : name->line ? name->line
                              : python_line_of(&scripts->sources, name->file, name->names.name);
  result->first_line = (uint32_t)sources->profile->lines.count;
  VECTOR_SORT(&script->parts, compare_parts);
  VECTOR_EACH(part, &script->parts) {
    add_part(scripts, script, part, sources, result);
    result->size = part->offset + part->size;
  }
}

void scripts_free(Scripts *scripts) {
  for (size_t i = 0; i < scripts->functions.capacity; i++)
    if (scripts->functions.slots[i].value) VECTOR_FREE(&((ScriptFunction *)scripts->functions.slots[i].value)->parts);
  map_free(&scripts->lines);
  map_free(&scripts->functions);
  map_free(&scripts->parts);
  map_free(&scripts->locations);
  map_free(&scripts->sources);
  arena_free(&scripts->arena);
}
