// Expands nodes and contexts to chains of frames.
#include "query/paths/frames.h"

#include "libcensus/private.h"
#include "x86/format.h"

static const char *disassemble(CensusProfile *opened, uint32_t function, uint64_t address) {
  const Profile *profile = opened->profile;
  uint32_t index = profile_block_at(profile, &profile->functions.items[function], address);
  if (index == PROFILE_NONE) return NULL;
  const ProfileBlock *block = &profile->blocks.items[index];
  size_t at = address - block->address;
  InstructionText instruction;
  format_instruction(block->bytes + at, block->size - at, address, &instruction);
  return arena_string(&opened->arena, instruction.text);
}

// The frames of a node's function and of what was inlined at `place`, inside `caller`. Returns the innermost.
static const CensusFrame *add_frames(CensusProfile *opened, const CensusFrame *caller, uint32_t node,
                                     const PathEdge *place) {
  const Profile *profile = opened->profile;
  Frame frames[MAX_SITE_FRAMES];
  size_t count = frames_at_site(profile, frame_of_callee(profile, paths_edge(opened->paths, node)), place, frames);
  bool has_code = place->caller != PROFILE_NONE;
  const ProfileFunction *holder = frame_function(profile, has_code ? place->caller : frames[0].id);
  const char *disassembly = has_code ? disassemble(opened, place->caller, place->site) : NULL;
  for (size_t i = 0; i < count; i++) {
    const ProfileNames *names = frame_names(profile, frames[i].id);
    CensusFrame frame = {.size = sizeof frame,
                         .caller = caller,
                         .function = names->name,
                         .full_name = names->full_name,
                         .module = holder ? profile->modules.items[holder->module].name : NULL,
                         .file = profile_file_path(profile, frames[i].file),
                         .line = frames[i].line,
                         .is_inlined = i > 0,
                         .address = frames[i].address,
                         .disassembly = disassembly};
    caller = arena_copy(&opened->arena, &frame, sizeof frame);
  }
  return caller;
}

// All that is outside the node's own frame.
static const CensusFrame *callers_of(CensusProfile *opened, uint32_t node) {
  const PathNode *nodes = opened->paths->nodes.items;
  VECTOR(uint32_t) pending = {0};
  for (uint32_t at = node; nodes[at].parent && !opened->callers[at]; at = nodes[at].parent) VECTOR_PUSH(&pending, at);
  while (pending.count) {
    uint32_t at = pending.items[--pending.count], parent = nodes[at].parent;
    opened->callers[at] = add_frames(opened, opened->callers[parent], parent, paths_edge(opened->paths, at));
  }
  VECTOR_FREE(&pending);
  return opened->callers[node];
}

static const CensusFrame *frames_at(CensusProfile *opened, uint32_t node, uint32_t function, uint64_t address) {
  return add_frames(opened, callers_of(opened, node), node, &(PathEdge){.site = address, .caller = function});
}

const CensusFrame *library_context_frames(CensusProfile *profile, uint32_t context) {
  const Context *place = &profile->contexts->all.items[context];
  const CensusFrame **known = &profile->context_frames[context];
  if (!*known) *known = frames_at(profile, place->node, place->function, place->address);
  return *known;
}

const CensusFrame *census_profile_frames(CensusProfile *profile, uint32_t handle) {
  uint64_t number = map_get(&profile->context_numbers, handle);
  return number ? library_context_frames(profile, (uint32_t)number - 1) : NULL;
}

const CensusFrame *census_profile_node_frames(CensusProfile *profile, uint32_t node) {
  if (!node || node >= profile->paths->nodes.count) return NULL;
  if (profile->entries[node]) return profile->entries[node];
  const PathEdge *edge = paths_edge(profile->paths, node);
  Frame entry = frame_at_entry(profile->profile, frame_of_callee(profile->profile, edge));
  const CensusFrame *frame = frames_at(profile, node, edge->callee, entry.address);
  while (frame->is_inlined) frame = frame->caller;  // into the function's first instruction
  return profile->entries[node] = frame;
}
