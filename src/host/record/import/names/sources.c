// Copies source positions from binaries into a profile.
#include "import/names/sources.h"

#include <string.h>
#include <sys/stat.h>

#include "base/search.h"
#include "base/text.h"
#include "binary/dwarf/twins.h"
#include "import/names/reopen.h"

typedef struct {
  Sources *sources;
  Binary *binary;
  bool hash_files;
  const Twin *twin;  // whose lines these are, or NULL
  bool has_inlines;
} Describer;

static uint32_t file_by_path(Sources *sources, const char *path) {
  Profile *profile = sources->profile;
  uint64_t key = hash_string(path);
  for (uint64_t number; (number = map_get(&sources->files_by_hash, key)); key++)
    if (strcmp(profile->files.items[number - 1].path, path) == 0) return (uint32_t)number - 1;
  VECTOR_PUSH(&profile->files, (ProfileFile){.path = arena_string(&profile->arena, path)});
  map_put(&sources->files_by_hash, key, profile->files.count);
  return (uint32_t)profile->files.count - 1;
}

static bool is_later(struct timespec time, struct timespec other) {
  return time.tv_sec != other.tv_sec ? time.tv_sec > other.tv_sec : time.tv_nsec > other.tv_nsec;
}

// A source that is newer than its binary may not be what was compiled, so it gets a hash that no file has.
static const char *fingerprint(const Describer *describer, const char *path) {
  Arena *arena = &describer->sources->profile->arena;
  const char *hash = profile_hash_file(path, arena);
  struct stat source, built;
  if (!hash || stat(path, &source) != 0 || stat(binary_path(describer->binary), &built) != 0 ||
      !is_later(source.st_mtim, built.st_mtim))
    return hash;
  char *marked = memory_format("%s:newer", hash);
  hash = arena_string(arena, marked);
  free(marked);
  return hash;
}

static uint32_t intern_file(const Describer *describer, const char *path) {
  if (!path) return PROFILE_NONE;
  Sources *sources = describer->sources;
  uint64_t number = map_get(&sources->files_by_pointer, (uintptr_t)path);
  if (number) return (uint32_t)number - 1;
  uint32_t file = file_by_path(sources, path);
  map_put(&sources->files_by_pointer, (uintptr_t)path, file + 1);
  if (describer->hash_files && path[0] == '/' && !map_get(&sources->hashed_files, file)) {
    map_put(&sources->hashed_files, file, 1);
    sources->profile->files.items[file].hash = fingerprint(describer, path);
  }
  return file;
}

uint32_t sources_add_script(Sources *sources, const char *path) {
  Profile *profile = sources->profile;
  size_t known = profile->files.count;
  uint32_t file = file_by_path(sources, path);
  if (file == known && path[0] == '/') profile->files.items[file].hash = profile_hash_file(path, &profile->arena);
  return file;
}

ProfileNames sources_copy_names(Sources *sources, const Names *names) {
  Arena *arena = &sources->profile->arena;
  ProfileNames copy = {.name = arena_string(arena, names->name)};
  copy.full_name = strcmp(names->full_name, names->name) == 0 ? copy.name : arena_string(arena, names->full_name);
  copy.symbol = strcmp(names->symbol, names->name) == 0 ? copy.name : arena_string(arena, names->symbol);
  return copy;
}

static uint32_t intern_inline_names(const Describer *describer, const InlineFrame *frame) {
  Sources *sources = describer->sources;
  Profile *profile = sources->profile;
  const Names *names = binary_inline_names(describer->binary, frame);
  uint64_t key = hash_string(names->full_name);
  for (uint64_t number; (number = map_get(&sources->names_by_hash, key)); key++)
    if (strcmp(profile->inline_names.items[number - 1].symbol, names->symbol) == 0 &&
        strcmp(profile->inline_names.items[number - 1].name, names->name) == 0)
      return (uint32_t)number - 1;
  VECTOR_PUSH(&profile->inline_names, sources_copy_names(sources, names));
  map_put(&sources->names_by_hash, key, profile->inline_names.count);
  return (uint32_t)profile->inline_names.count - 1;
}

// Its depth is bounded by the nesting that src/host/binary accepts.
static uint32_t intern_inline(const Describer *describer, const InlineFrame *frame) {
  if (!frame) return PROFILE_NONE;
  Sources *sources = describer->sources;
  uint64_t number = map_get(&sources->inlines_by_pointer, (uintptr_t)frame);
  if (number) return (uint32_t)number - 1;
  ProfileInline call = {.caller = intern_inline(describer, frame->caller), .line = frame->call.line};
  call.callee = intern_inline_names(describer, frame);
  call.file = intern_file(describer, frame->call.file);
  VECTOR_PUSH(&sources->profile->inlines, call);
  map_put(&sources->inlines_by_pointer, (uintptr_t)frame, sources->profile->inlines.count);
  return (uint32_t)sources->profile->inlines.count - 1;
}

static bool row_at(const Describer *describer, ElfAddress address, SourceLine *row) {
  const Twin *twin = describer->twin;
  if (!twin || !twin->line_count) return binary_line_at(describer->binary, address, row);
  size_t index = SEARCH(i, 0, twin->line_count, twin->lines[i].end <= address);
  if (index < twin->line_count) *row = twin->lines[index];
  return index < twin->line_count;
}

// The position at an address. Sets `end` to an address above it up to which the answer is the same.
static ProfileLine line_at(const Describer *describer, ElfAddress address, ElfAddress *end) {
  SourceLine row;
  if (!row_at(describer, address, &row)) {
    *end = address + 1;
    return (ProfileLine){.file = PROFILE_NONE, .inlined = PROFILE_NONE};
  }
  const InlineFrame *frame = binary_inline_at(describer->binary, address, end);
  if (row.end < *end) *end = row.end;
  return (ProfileLine){.file = intern_file(describer, row.position.file),
                       .line = row.position.line,
                       .inlined = intern_inline(describer, describer->has_inlines ? frame : NULL),
                       .is_statement = row.is_statement};
}

static void add_lines(const Describer *describer, const Function *function, ProfileFunction *result) {
  Profile *profile = describer->sources->profile;
  result->first_line = (uint32_t)profile->lines.count;
  ProfileLine last = {.file = PROFILE_NONE, .inlined = PROFILE_NONE};
  for (ElfAddress address = function->address, end; address - function->address < function->size; address = end) {
    ProfileLine line = line_at(describer, address, &end);
    // A function that starts without a line was compiled without them, and is not searched byte by byte.
    if (line.file == PROFILE_NONE && address == function->address && result->file == PROFILE_NONE) return;
    if (line.file == last.file && line.line == last.line && line.inlined == last.inlined &&
        line.is_statement == last.is_statement)
      continue;
    line.offset = (uint32_t)(address - function->address);
    VECTOR_PUSH(&profile->lines, line);
    result->line_count++;
    last = line;
  }
}

static void add_alias(Text *text, const char *alias, const char *own) {
  if (strncmp(alias, "__GI_", strlen("__GI_")) != 0 && strcmp(alias, own) != 0)
    text_add_format(text, "%s%s", text->count ? " " : "", alias);
}

static const char *copy_aliases(Sources *sources, Binary *binary, const Function *function,
                                const ProfileFunctions *twins, const char *own) {
  Text text = {0};
  if (twins->count) add_alias(&text, binary_function_symbol(binary, function), own);
  const char *alias;
  for (size_t i = 0; (alias = binary_function_alias(binary, function, i)); i++) add_alias(&text, alias, own);
  VECTOR_EACH(twin, twins) {
    if (!text.count || !strstr(text_string(&text), twin->names.symbol)) add_alias(&text, twin->names.symbol, own);
  }
  const char *copy = text.count ? arena_string(&sources->profile->arena, text_string(&text)) : NULL;
  VECTOR_FREE(&text);
  return copy;
}

static void set_position(const Describer *describer, SourcePosition position, ProfileFunction *result) {
  result->file = intern_file(describer, position.file);
  result->line = position.line;
}

// Where the folding has left a twin no lines, all its code is on the line of its definition.
static ProfileFunction describe_twin(Describer describer, const Function *function, const Twin *first,
                                     ProfileFunction result) {
  const Twin *twin = describer.twin;
  Profile *profile = describer.sources->profile;
  result.names = sources_copy_names(describer.sources, twin->names);
  set_position(&describer, twin->position, &result);
  if (!twin->position.file) return result;
  bool has_same_source = first->position.file && first->position.line == result.line &&
                         strcmp(first->position.file, twin->position.file) == 0;
  describer.has_inlines = has_same_source;
  if (twin->line_count || has_same_source) {
    add_lines(&describer, function, &result);
    return result;
  }
  result.first_line = (uint32_t)profile->lines.count;
  result.line_count = 1;
  VECTOR_PUSH(&profile->lines, (ProfileLine){0, result.file, result.line, PROFILE_NONE, true});
  return result;
}

ProfileFunctions sources_describe(Sources *sources, Binary *binary, const Function *function, uint32_t module,
                                  bool hash_files, bool with_code) {
  static const FunctionNaming namings[] = {[FUNCTION_SYMBOL] = NAMED_BY_SYMBOL,
                                           [FUNCTION_UNWIND] = NAMED_BY_UNWIND_TABLE,
                                           [FUNCTION_PLT] = NAMED_BY_PLT,
                                           [FUNCTION_UNCLAIMED] = NAMED_BY_ADDRESS};
  ProfileFunction result = {.address = function->address,
                            .size = function->size,
                            .module = module,
                            .naming = namings[function->kind],
                            .parent = PROFILE_NONE,
                            .file = PROFILE_NONE};
  if (with_code) result.code = reopen_copy_code(sources->profile, binary, &result);
  ProfileFunctions all = {0};
  size_t count;
  const Twin *twins = binary_function_twins(binary, function, &count);
  for (size_t i = 1; i < count; i++) {
    ProfileFunction twin =
        describe_twin((Describer){sources, binary, hash_files, &twins[i], false}, function, twins, result);
    VECTOR_PUSH(&all, twin);
  }
  result.names = sources_copy_names(sources, count ? twins->names : binary_function_names(binary, function));
  result.aliases = copy_aliases(sources, binary, function, &all, result.names.symbol);
  if (binary_has_debug_info(binary)) {
    Describer describer = {sources, binary, hash_files, count ? twins : NULL, true};
    set_position(&describer,
                 count && twins->position.file ? twins->position : binary_function_position(binary, function), &result);
    add_lines(&describer, function, &result);
  }
  VECTOR_PUSH(&all, result);
  return all;
}

static void remember(Map *numbers, const char *text, size_t index) {
  uint64_t key = hash_string(text);
  while (map_get(numbers, key)) key++;
  map_put(numbers, key, index + 1);
}

Sources sources_resume(Profile *profile) {
  Sources sources = {.profile = profile};
  for (size_t i = 0; i < profile->files.count; i++) {
    remember(&sources.files_by_hash, profile->files.items[i].path, i);
    if (profile->files.items[i].hash) map_put(&sources.hashed_files, i, 1);
  }
  for (size_t i = 0; i < profile->inline_names.count; i++)
    remember(&sources.names_by_hash, profile->inline_names.items[i].full_name, i);
  return sources;
}

void sources_forget_binaries(Sources *sources) {
  map_free(&sources->files_by_pointer);
  map_free(&sources->inlines_by_pointer);
}

void sources_free(Sources *sources) {
  sources_forget_binaries(sources);
  map_free(&sources->files_by_hash);
  map_free(&sources->names_by_hash);
  map_free(&sources->hashed_files);
}
