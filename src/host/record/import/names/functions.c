// Drafts functions, and puts them and their modules in the profile.
#include "import/names/functions.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "profile/runtimes.h"

#include "profile/twins.h"

enum { MAX_UNRUN_BYTES = 16 << 20, DRAFTS_AT_ONCE = 32, PIECES_AT_ONCE = 4096 };

static bool is_small_enough(const Binary *binary) {
  size_t count;
  const Segment *segments = binary_segments(binary, &count);
  uint64_t bytes = 0;
  for (size_t i = 0; i < count; i++) bytes += segments[i].executable ? segments[i].file_size : 0;
  return bytes <= MAX_UNRUN_BYTES;
}

// Like a system's library, it needs only the functions that ran.
static bool is_script_runtime(const Functions *functions, const Space *space) {
  return raw_reader_header(functions->spaces->reader)->plan.script_frames &&
         runtime_of_module(&(ProfileModule){.name = basename(space->path)});
}

static SpaceDrafts *drafts_of(Functions *functions, uint32_t space_index) {
  while (functions->of_spaces.count <= space_index) VECTOR_PUSH(&functions->of_spaces, (SpaceDrafts){0});
  SpaceDrafts *drafts = &functions->of_spaces.items[space_index];
  const Space *space = &functions->spaces->all.items[space_index];
  if (drafts->generation != space->generation) {
    free(drafts->drafts);
    *drafts = (SpaceDrafts){.generation = space->generation};
  }
  if (space->binary && !drafts->drafts) {
    // Its strings may have the addresses of some that a closed binary had.
    if (space->generation) sources_forget_binaries(&functions->sources);
    size_t count;
    binary_functions(space->binary, &count);
    drafts->drafts = memory_zeroed(count, sizeof *drafts->drafts);
    drafts->keeps_unrun_code = functions->is_probed
                                   ? functions->has_coverage
                                   : !functions->is_brief && !binary_path_is_system(space->path) &&
                                         is_small_enough(space->binary) && !is_script_runtime(functions, space);
  }
  return drafts;
}

static uint32_t add_draft(Functions *functions, ProfileFunction function) {
  VECTOR_PUSH(&functions->drafts, (Draft){.function = function});
  return (uint32_t)functions->drafts.count - 1;
}

static uint32_t draft_function(Functions *functions, uint32_t space_index, const Function *function) {
  const Space *space = &functions->spaces->all.items[space_index];
  const SpaceDrafts *drafts = drafts_of(functions, space_index);
  size_t count;
  uint32_t *number = &drafts->drafts[function - binary_functions(space->binary, &count)];
  if (*number) return *number - 1;

  ProfileFunctions all = sources_describe(&functions->sources, space->binary, function, space_index,
                                          !binary_path_is_system(space->path), drafts->keeps_unrun_code);
  for (size_t i = 0; i < all.count; i++)
    VECTOR_PUSH(&functions->drafts, (Draft){.function = all.items[i], .is_twin = i + 1 < all.count});
  *number = (uint32_t)functions->drafts.count;
  VECTOR_FREE(&all);
  const Function *parent = binary_function_parent(space->binary, function);
  if (parent && !binary_function_parent(space->binary, parent)) {
    uint32_t parent_draft = draft_function(functions, space_index, parent);
    functions->drafts.items[*number - 1].function.parent = parent_draft;
  }
  return *number - 1;
}

// Drafts up to `limit` more of a space's functions, if it keeps those that did not run. False if there were none.
static bool sweep(Functions *functions, uint32_t space_index, size_t limit) {
  SpaceDrafts *drafts = drafts_of(functions, space_index);
  if (!drafts->keeps_unrun_code || functions->is_probed) return false;
  size_t count, first = drafts->swept;
  const Function *all = binary_functions(functions->spaces->all.items[space_index].binary, &count);
  for (; drafts->swept < count && drafts->swept - first < limit; drafts->swept++) {
    if (all[drafts->swept].flags & FUNCTION_UNUSED) continue;
    draft_function(functions, space_index, &all[drafts->swept]);
  }
  return drafts->swept != first;
}

static const Function *function_at(const Space *space, uint64_t position, uint64_t *bias) {
  ElfAddress address = position;
  bool is_mapped = binary_offset_to_address(space->binary, position, &address);
  *bias = is_mapped ? address - position : 0;
  return is_mapped ? binary_function_at(space->binary, address) : NULL;
}

static void draft_for_pieces(Functions *functions, const Pieces *pieces) {
  size_t last_draft = functions->drafts.count + DRAFTS_AT_ONCE, last_piece = functions->pieces_seen + PIECES_AT_ONCE;
  Map trust = {0};  // by space: 1 if it is not trusted, 2 if it is
  Location start = {.space = PROFILE_NONE};
  uint64_t size = 0, bias;
  while (functions->pieces_seen < pieces->all.count && functions->pieces_seen < last_piece &&
         functions->drafts.count < last_draft) {
    const Piece *piece = &pieces->all.items[functions->pieces_seen++];
    if (piece->space == start.space && piece->position - start.position < size) continue;
    const Space *space = &functions->spaces->all.items[piece->space];
    if (!map_get(&trust, piece->space)) map_put(&trust, piece->space, 1 + space_is_trusted(space));
    const Function *function = map_get(&trust, piece->space) == 2 ? function_at(space, piece->position, &bias) : NULL;
    if (!function) continue;
    draft_function(functions, piece->space, function);
    start = (Location){function->address - bias, piece->space};
    size = function->size;
  }
  map_free(&trust);
}

static bool has_unswept_code(Functions *functions, uint32_t space_index) {
  const Space *space = &functions->spaces->all.items[space_index];
  if (!space->has_pieces || space_index >= functions->of_spaces.count) return false;
  const SpaceDrafts *drafts = &functions->of_spaces.items[space_index];
  size_t count = 0;
  if (drafts->keeps_unrun_code && !functions->is_probed) binary_functions(space->binary, &count);
  return drafts->swept < count;
}

bool functions_work_ahead(Functions *functions, const Pieces *pieces) {
  if (functions->pieces_seen < pieces->all.count) {
    draft_for_pieces(functions, pieces);
    return true;
  }
  for (uint32_t i = 0; i < functions->spaces->all.count; i++)
    if (has_unswept_code(functions, i) && space_is_trusted(&functions->spaces->all.items[i]))
      return sweep(functions, i, DRAFTS_AT_ONCE);
  return false;
}

// Its name, if it has none, and its extent come from its blocks.
static uint32_t draft_without_binary(Functions *functions, uint32_t space, const char *name) {
  ProfileFunction function = {
      .module = space, .naming = NAMED_BY_ADDRESS, .parent = PROFILE_NONE, .file = PROFILE_NONE};
  if (name) {
    function.names = sources_copy_names(&functions->sources, &(Names){name, name, name});
    function.naming = NAMED_BY_PERF_MAP;
  }
  return add_draft(functions, function);
}

static uint32_t draft_rest(Functions *functions, uint32_t space) {
  SpaceDrafts *drafts = drafts_of(functions, space);
  if (!drafts->rest) drafts->rest = draft_without_binary(functions, space, NULL) + 1;
  return drafts->rest - 1;
}

static uint32_t draft_generated(Functions *functions, uint32_t space, const PerfEntry *entry) {
  const char *symbol = entry->script ? entry->script->name.names.symbol : entry->range.name;
  uint64_t key = hash_string(symbol);
  for (uint64_t number; (number = map_get(&functions->generated, key)); key++)
    if (strcmp(functions->drafts.items[number - 1].function.names.symbol, symbol) == 0) return (uint32_t)number - 1;
  uint32_t draft = draft_without_binary(functions, space, symbol);
  if (entry->script)
    scripts_describe(&functions->scripts, entry->script, &functions->sources, &functions->drafts.items[draft].function);
  map_put(&functions->generated, key, draft + 1);
  return draft;
}

// A child may run code that its parent generated and named.
static Stretch stretch_of_generated(Functions *functions, Location location) {
  uint64_t end = UINT64_MAX;
  for (uint32_t owner = location.space; owner != PROFILE_NONE; owner = functions->spaces->all.items[owner].parent) {
    PerfRange range = perf_map_find(&functions->spaces->all.items[owner].names, location.position);
    if (range.end < end) end = range.end;
    if (range.entry) return (Stretch){end, range.entry->bias, draft_generated(functions, location.space, range.entry)};
  }
  return (Stretch){.end = end, .draft = draft_rest(functions, location.space)};
}

static Stretch stretch_at(Functions *functions, Location location) {
  const Space *space = &functions->spaces->all.items[location.space];
  if (space->kind == MODULE_GENERATED) return stretch_of_generated(functions, location);
  if (!space->binary) return (Stretch){.end = UINT64_MAX, .draft = draft_rest(functions, location.space)};
  uint64_t bias;
  const Function *function = function_at(space, location.position, &bias);
  if (!function) return (Stretch){location.position + 1, bias, draft_rest(functions, location.space)};
  return (Stretch){function->address + function->size - bias, bias,
                   draft_function(functions, location.space, function)};
}

Stretch functions_claim(Functions *functions, Location location) {
  Stretch stretch = stretch_at(functions, location);
  Draft *draft = &functions->drafts.items[stretch.draft];
  draft->is_needed = true;
  if (draft->function.parent != PROFILE_NONE) functions->drafts.items[draft->function.parent].is_needed = true;
  return stretch;
}

void functions_claim_call(Functions *functions, Location location) { functions_claim(functions, location); }

void functions_claim_counted(Functions *functions, Location location) {
  uint32_t draft = functions_claim(functions, location).draft;
  functions->drafts.items[draft].is_counted = true;
}

static void claim_unrun_code(Functions *functions, uint32_t space_index) {
  sweep(functions, space_index, SIZE_MAX);
  const SpaceDrafts *drafts = drafts_of(functions, space_index);
  size_t count;
  const Function *all =
      drafts->swept ? binary_functions(functions->spaces->all.items[space_index].binary, &count) : NULL;
  for (size_t i = 0; i < drafts->swept; i++)
    if (drafts->drafts[i] && !(all[i].flags & FUNCTION_UNUSED))
      functions->drafts.items[drafts->drafts[i] - 1].is_needed = true;
}

static void set_extent(ProfileModule *module, const Binary *binary) {
  enum { PAGE_BYTES = 4096 };
  size_t count;
  const Segment *segments = binary_segments(binary, &count);
  module->start_address = UINT64_MAX;
  for (const Segment *segment = segments; segment < segments + count; segment++) {
    module->start_address = MIN(module->start_address, ALIGN_DOWN(segment->address, PAGE_BYTES));
    module->end_address = MAX(module->end_address, ALIGN_UP(segment->address + segment->memory_size, PAGE_BYTES));
  }
  module->entry_address = binary_entry(binary);
}

static ProfileModule module_of(Functions *functions, uint32_t space_index) {
  const Space *space = &functions->spaces->all.items[space_index];
  Arena *arena = &functions->sources.profile->arena;
  const char *path = arena_string(arena, space->path), *build_id = space->binary ? binary_build_id(space->binary) : "";
  ProfileModule module = {.name = basename(path),
                          .path = path,
                          .build_id = *build_id ? arena_string(arena, build_id) : NULL,
                          .kind = space->kind,
                          .is_system = binary_path_is_system(path),
                          .has_unrun_code = drafts_of(functions, space_index)->keeps_unrun_code};
  if (space->binary) set_extent(&module, space->binary);
  return module;
}

static void export_modules(Functions *functions, uint32_t *modules) {
  Profile *profile = functions->sources.profile;
  uint32_t generated = PROFILE_NONE;
  for (uint32_t i = 0; i < functions->spaces->all.count; i++) {
    const Space *space = &functions->spaces->all.items[i];
    modules[i] = space->kind == MODULE_GENERATED ? generated : PROFILE_NONE;
    if (!space->ran || modules[i] != PROFILE_NONE) continue;
    claim_unrun_code(functions, i);
    modules[i] = (uint32_t)profile->modules.count;
    VECTOR_PUSH(&profile->modules, module_of(functions, i));
    if (space->kind == MODULE_GENERATED) generated = modules[i];
  }
}

// A function that no binary describes spans its blocks, as far as its size can say.
static void span_blocks(Functions *functions) {
  VECTOR_EACH(block, &functions->sources.profile->blocks) {
    ProfileFunction *function = &functions->drafts.items[block->function].function;
    if (function->names.name && function->naming != NAMED_BY_PERF_MAP) continue;
    uint64_t end = block->address + block->size;
    if (function->size && function->address + function->size > end) end = function->address + function->size;
    if (!function->size || block->address < function->address) function->address = block->address;
    function->size = end - function->address < UINT32_MAX ? (uint32_t)(end - function->address) : UINT32_MAX;
  }
}

typedef struct {
  uint64_t address;
  uint32_t module;
  uint32_t draft;
} Rank;

static int compare_ranks(const void *left_item, const void *right_item) {
  const Rank *left = left_item, *right = right_item;
  if (left->module != right->module) return left->module < right->module ? -1 : 1;
  if (left->address != right->address) return left->address < right->address ? -1 : 1;
  return left->draft < right->draft ? -1 : 1;
}

static void name_by_address(Profile *profile, ProfileFunction *function) {
  char *text = memory_format("%s+0x%" PRIx64, profile->modules.items[function->module].name, function->address);
  const char *name = arena_string(&profile->arena, text);
  function->names = (ProfileNames){name, name, name};
  free(text);
}

static void claim_twins(Functions *functions) {
  for (size_t i = functions->drafts.count; i-- > 1;) {
    Draft *draft = &functions->drafts.items[i - 1];
    if (!draft->is_twin) continue;
    draft->is_needed = draft[1].is_needed;
    draft->is_counted = draft[1].is_counted;
  }
}

void functions_export(Functions *functions, uint32_t *modules) {
  Profile *profile = functions->sources.profile;
  export_modules(functions, modules);
  claim_twins(functions);
  span_blocks(functions);
  VECTOR(Rank) ranks = {0};
  for (uint32_t i = 0; i < functions->drafts.count; i++) {
    const Draft *draft = &functions->drafts.items[i];
    if (draft->is_needed) VECTOR_PUSH(&ranks, (Rank){draft->function.address, modules[draft->function.module], i});
  }
  VECTOR_SORT(&ranks, compare_ranks);
  for (uint32_t i = 0; i < ranks.count; i++) functions->drafts.items[ranks.items[i].draft].index = i;
  VECTOR_RESERVE(&profile->functions, ranks.count);
  VECTOR_EACH(rank, &ranks) {
    ProfileFunction function = functions->drafts.items[rank->draft].function;
    function.module = rank->module;
    if (functions->is_probed && !functions->drafts.items[rank->draft].is_counted) function.code = NULL;
    if (function.parent != PROFILE_NONE) function.parent = functions->drafts.items[function.parent].index;
    if (!function.names.name) name_by_address(profile, &function);
    VECTOR_PUSH(&profile->functions, function);
  }
  VECTOR_EACH(block, &profile->blocks) block->function = functions->drafts.items[block->function].index;
  twins_link_parts(profile);
  VECTOR_FREE(&ranks);
}

uint32_t functions_find_exported(Functions *functions, Location location, uint64_t *address) {
  Stretch stretch = stretch_at(functions, location);
  const Draft *draft = &functions->drafts.items[stretch.draft];
  *address = location.position + stretch.bias;
  return draft->is_needed ? draft->index : PROFILE_NONE;
}

bool functions_start_at(Functions *functions, Location location) {
  return stretch_at(functions, (Location){location.position - 1, location.space}).end == location.position;
}

void functions_free(Functions *functions) {
  VECTOR_EACH(drafts, &functions->of_spaces) free(drafts->drafts);
  VECTOR_FREE(&functions->of_spaces);
  VECTOR_FREE(&functions->drafts);
  map_free(&functions->generated);
  scripts_free(&functions->scripts);
  sources_free(&functions->sources);
}
