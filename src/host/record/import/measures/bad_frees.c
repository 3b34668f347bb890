// Tells an allocator's own calls by where they were made, and words the warnings.
#include "import/measures/bad_frees.h"

#include <inttypes.h>

#include "profile/heap.h"
#include "profile/paths.h"
#include "x86/decode.h"

enum { MAX_WARNINGS = 10, MAX_LIBRARY_FRAMES = 8 };

static bool is_direct(const Profile *profile, const PathEdge *edge, Decoder *decoder) {
  uint32_t index = profile_block_at(profile, &profile->functions.items[edge->caller], edge->site);
  if (index == PROFILE_NONE) return false;
  const ProfileBlock *block = &profile->blocks.items[index];
  size_t at = edge->site - block->address;
  Instruction instruction;
  return decode(decoder, block->bytes + at, block->size - at, &instruction) == DECODE_OK &&
         flow_is_direct(instruction.flow) &&
         instruction_target(&instruction, edge->site) == profile->functions.items[edge->callee].address;
}

// A static program has symbols. The shared library may not, but all its other parts call `free` through the PLT.
static bool is_allocators_own(const Profile *profile, const PathEdge *edge, Decoder *decoder) {
  if (edge->caller == PROFILE_NONE || edge->callee == PROFILE_NONE) return false;
  const ProfileFunction *caller = &profile->functions.items[edge->caller];
  if (caller->module != profile->functions.items[edge->callee].module) return false;
  if (strstr(caller->names.symbol, "arena_thread_freeres") || strstr(caller->names.symbol, "tcache_thread_shutdown"))
    return true;
  return strncmp(profile->modules.items[caller->module].name, "libc.so", strlen("libc.so")) == 0 &&
         is_direct(profile, edge, decoder);
}

static void drop_calls(Profile *profile, ProfileTrace *trace, const Map *nodes) {
  Packer packer = {0};
  HeapCall call = {0}, kept = {0};
  for (Unpacker calls = unpack(trace->calls); heap_call_unpack(&calls, &call);) {
    if (map_get(nodes, call.node)) {
      trace->count--;
      continue;
    }
    heap_call_pack(&packer, &kept, &call);
    kept = call;
  }
  trace->calls = packer_keep(&packer, &profile->arena);
}

static void drop_allocators_own(Profile *profile, const Paths *paths) {
  Decoder *decoder = decoder_new();
  Map dropped = {0};  // nodes
  size_t kept = 0;
  for (size_t i = 0; i < profile->bad_frees.count; i++) {
    ProfileBadFree bad = profile->bad_frees.items[i];
    if (is_allocators_own(profile, paths_edge(paths, bad.node), decoder))
      map_put(&dropped, bad.node, 1);
    else
      profile->bad_frees.items[kept++] = bad;
  }
  profile->bad_frees.count = kept;
  VECTOR_EACH(trace, &profile->heap_traces) {
    if (dropped.count) drop_calls(profile, trace, &dropped);
  }
  map_free(&dropped);
  decoder_free(decoder);
}

// The innermost call of a path that is made outside the system's libraries, if one is near.
static const PathEdge *telling_edge(const Profile *profile, const Paths *paths, uint32_t innermost) {
  uint32_t node = innermost;
  for (int left = MAX_LIBRARY_FRAMES; node && left; left--, node = paths->nodes.items[node].parent) {
    const PathEdge *edge = paths_edge(paths, node);
    if (edge->caller == PROFILE_NONE) break;
    if (!profile->modules.items[profile->functions.items[edge->caller].module].is_system) return edge;
  }
  return paths_edge(paths, innermost);
}

// As in "parse (parser.c:12)". The caller frees the result.
static char *describe_site(const Profile *profile, const Paths *paths, uint32_t node) {
  const PathEdge *edge = telling_edge(profile, paths, node);
  if (edge->caller == PROFILE_NONE) return memory_format("unknown code");
  const ProfileFunction *caller = &profile->functions.items[edge->caller];
  const ProfileLine *line = profile_line_at(profile, caller, edge->site);
  if (!line) return memory_format("%s", caller->names.name);
  return memory_format("%s (%s:%u)", caller->names.name, basename(profile_file_path(profile, line->file)), line->line);
}

static void warn_of(const Profile *profile, const Paths *paths, const ProfileBadFree *bad, Warnings *warnings) {
  char *site = describe_site(profile, paths, bad->node), *origin = describe_site(profile, paths, bad->allocation_node);
  char *text = bad->kind == BAD_FREE_DOUBLE
                   ? memory_format("double free in %s, of a block from %s", site, origin)
                   : memory_format("wild free in %s, of an invalid pointer: 0x%" PRIx64 " is not a live block", site,
                                   bad->address);
  warnings_add(warnings, text);
  free(text);
  free(origin);
  free(site);
}

void bad_frees_review(Profile *profile, Warnings *warnings) {
  if (!profile->bad_frees.count) return;
  Paths paths = {0};
  Error err;
  if (paths_open(profile, NULL, &paths, &err)) {
    drop_allocators_own(profile, &paths);
    for (size_t i = 0; i < profile->bad_frees.count && i < MAX_WARNINGS; i++)
      warn_of(profile, &paths, &profile->bad_frees.items[i], warnings);
    if (profile->bad_frees.count > MAX_WARNINGS)
      warnings_add(warnings, "there were more bad frees; `census heap --by bad-free` lists them all");
  }
  paths_free(&paths);
}
