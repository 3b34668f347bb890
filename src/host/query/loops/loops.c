// Groups functions into families, and finds the loops of each. A loop may run through a cold part, which in stripped
// code is known only by its jump back into the middle of its function.
#include "query/loops/loops.h"

#include <string.h>

#include "query/loops/indirect.h"
#include "query/loops/nest.h"
#include "x86/decode.h"

static Ending ending_of(Decoder *decoder, const ProfileBlock *block) {
  Instruction last = {0};
  size_t at = 0;
  for (; at < block->size; at += last.length)
    if (decode(decoder, block->bytes + at, block->size - at, &last) != DECODE_OK) return (Ending){.flow = FLOW_TRAP};
  return (Ending){instruction_target(&last, block->address + at - last.length), last.flow,
                  (last.traits & TRAIT_RIP_RELATIVE) != 0};
}

// Only in the modules that ran. The caller frees the result.
static Ending *find_endings(const Profile *profile, const BlockCount *counts) {
  const ProfileFunction *functions = profile->functions.items;
  bool *has_run = memory_zeroed(profile->modules.count, sizeof *has_run);
  for (size_t i = 0; i < profile->blocks.count; i++)
    has_run[functions[profile->blocks.items[i].function].module] |= counts[i].executions != 0;
  Ending *endings = memory_zeroed(profile->blocks.count, sizeof *endings);
  Decoder *decoder = decoder_new();
  VECTOR_EACH(block, &profile->blocks) {
    endings[block - profile->blocks.items] =
        has_run[functions[block->function].module] ? ending_of(decoder, block) : (Ending){.flow = FLOW_TRAP};
  }
  free(has_run);
  decoder_free(decoder);
  return endings;
}

// The function of the module that holds the address past its start, or PROFILE_NONE.
static uint32_t function_around(const Profile *profile, uint32_t module, uint64_t address) {
  uint32_t found = profile_function_at(profile, module, address);
  return found != PROFILE_NONE && profile->functions.items[found].address != address ? found : PROFILE_NONE;
}

static uint32_t leader_of(uint32_t *leaders, uint32_t function) {
  while (leaders[function] != function) function = leaders[function] = leaders[leaders[function]];
  return function;
}

static void unite(uint32_t *leaders, uint32_t one, uint32_t other) {
  if (other == PROFILE_NONE) return;
  one = leader_of(leaders, one);
  other = leader_of(leaders, other);
  leaders[one > other ? one : other] = one > other ? other : one;
}

// For each function, the first of its family. The caller frees the result.
static uint32_t *find_families(const Profile *profile, const Ending *endings) {
  const ProfileFunction *functions = profile->functions.items;
  uint32_t *leaders = memory_zeroed(profile->functions.count, sizeof *leaders);
  for (uint32_t i = 0; i < profile->functions.count; i++) leaders[i] = i;
  for (uint32_t i = 0; i < profile->functions.count; i++) unite(leaders, i, functions[i].parent);
  for (size_t i = 0; i < profile->blocks.count; i++) {
    uint32_t index = profile->blocks.items[i].function;
    const ProfileFunction *function = &functions[index];
    bool jumps = flow_is_conditional(endings[i].flow) || endings[i].flow == FLOW_JUMP;
    if (jumps && endings[i].target - function->address >= function->size)
      unite(leaders, index, function_around(profile, function->module, endings[i].target));
    // A symbol in assembly code may be no more than a label.
    bool runs_on = flow_is_conditional(endings[i].flow) || endings[i].flow == FLOW_NONE;
    const ProfileBlock *block = &profile->blocks.items[i];
    if (runs_on && i + 1 < profile->blocks.count && block[1].address == block->address + block->size &&
        functions[block[1].function].module == function->module)
      unite(leaders, index, block[1].function);
  }
  for (uint32_t i = 0; i < profile->functions.count; i++) leaders[i] = leader_of(leaders, i);
  return leaders;
}

// For each function, the next of its family, or 0. The caller frees the result.
static uint32_t *chain_families(const uint32_t *leaders, size_t count) {
  uint32_t *next = memory_zeroed(count, sizeof *next);
  for (uint32_t i = (uint32_t)count; i--;) {
    if (leaders[i] == i) continue;
    next[i] = next[leaders[i]];
    next[leaders[i]] = i;
  }
  return next;
}

// Returns whether any of them ran, and any is in a chosen function.
static bool gather_blocks(RunGraph *graph, const Selection *selection, const BlockCount *counts, const uint32_t *next,
                          uint32_t member) {
  bool is_chosen = false, has_run = false;
  graph->blocks.count = 0;
  do {
    const ProfileFunction *function = &graph->profile->functions.items[member];
    for (uint32_t i = 0; i < function->block_count; i++) VECTOR_PUSH(&graph->blocks, function->first_block + i);
    is_chosen |= selection_touches(selection, member) && function->block_count;
  } while ((member = next[member]));
  VECTOR_EACH(block, &graph->blocks) has_run |= counts[*block].executions != 0;
  return is_chosen && has_run;
}

// In all functions, and in the given scopes or, for NULL, all. The caller frees the result.
static BlockCount *count_blocks(const Profile *profile, bool *scopes) {
  size_t size = profile->scopes.count;
  bool *all = memset(memory_resize(NULL, size, sizeof *all), true, size);
  BlockCount *counts = selection_block_counts(profile, &(Selection){.scopes = scopes ? scopes : all});
  free(all);
  return counts;
}

RunLoops run_loops_find(const Profile *profile, const Selection *selection) {
  RunLoops loops = {.of_blocks = memory_zeroed(profile->blocks.count, sizeof(uint32_t))};
  for (size_t i = 0; i < profile->blocks.count; i++) loops.of_blocks[i] = PROFILE_NONE;
  BlockCount *whole = count_blocks(profile, NULL);
  loops.counts = count_blocks(profile, selection->scopes);
  Ending *endings = find_endings(profile, loops.counts);
  uint32_t *leaders = find_families(profile, endings), *next = chain_families(leaders, profile->functions.count);
  RunGraph graph = {profile, .nodes_of_blocks = memory_zeroed(profile->blocks.count, sizeof(uint32_t))};
  TableReader tables = {0};
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    if (leaders[i] != i || !gather_blocks(&graph, selection, loops.counts, next, i)) continue;
    graph_build(&graph, endings, whole);
    indirect_add_edges(&graph, &tables, whole);
    graph_weigh(&graph, loops.counts);
    nest_add_loops(&graph, &loops);
  }
  tables_close(&tables);
  graph_free(&graph);
  free(leaders);
  free(next);
  free(endings);
  free(whole);
  return loops;
}

void run_loops_free(RunLoops *loops) {
  VECTOR_FREE(&loops->all);
  free(loops->of_blocks);
  free(loops->counts);
}
