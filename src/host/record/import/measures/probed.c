// Takes from the call trees what is otherwise taken from the blocks.
#include "import/measures/probed.h"

#include <string.h>

#include "binary/flow/flow.h"
#include "import/paths/tree_reader.h"
#include "x86/decode.h"

void probed_add_scopes(Trees *trees, Ledger *ledger) {
  TreeReader reader = {0};
  VECTOR_EACH(generation, &trees->all) {
    ledger_scope(ledger, generation->of.thread, 0);
    for (tree_reader_open(&reader, trees, generation); tree_reader_next(&reader);) continue;  // for its steps
  }
  tree_reader_free(&reader);
}

void probed_mark_spaces(const Trees *trees, const Pieces *pieces, Spaces *spaces) {
  VECTOR_EACH(step, &trees->steps) {
    if (step->callee.space != PROFILE_NONE) spaces->all.items[step->callee.space].has_probes = true;
  }
  VECTOR_EACH(piece, &pieces->all) spaces->all.items[piece->space].has_probes = true;
}

void probed_claim_functions(const Trees *trees, const Pieces *pieces, Functions *functions) {
  VECTOR_EACH(step, &trees->steps) {
    if (step->callee.space != PROFILE_NONE) functions_claim_call(functions, step->callee);
  }
  VECTOR_EACH(piece, &pieces->all) functions_claim_counted(functions, (Location){piece->position, piece->space});
}

// The last branch that goes round again, as the view by loop has it.
static ElfAddress find_test(const FlowGraph *graph, uint32_t loop) {
  uint32_t header = graph->loops.items[loop].header;
  ElfAddress test = graph->blocks.items[header].address + graph->blocks.items[header].size - 1;
  VECTOR_EACH(block, &graph->blocks) {
    if (block->loop != loop || !flow_is_conditional(block->flow)) continue;
    for (uint32_t i = 0; i < block->successor_count; i++)
      if (graph->successors.items[block->first_successor + i] == header) test = block->address + block->size - 1;
  }
  return test;
}

static void describe_loops(Profile *profile, const Space *space) {
  FlowReader *reader = NULL;
  FlowGraph graph = {0};
  const Function *recovered = NULL;
  VECTOR_EACH(timer, &profile->timers) {
    const ProfileModule *module = &profile->modules.items[profile->functions.items[timer->function].module];
    if (timer->kind != TIMER_LOOP || strcmp(module->path, space->path) != 0) continue;
    const Function *function = binary_function_at(space->binary, timer->address);
    if (function && binary_function_parent(space->binary, function))
      function = binary_function_parent(space->binary, function);
    if (!function) continue;
    if (!reader) reader = flow_reader_new(space->binary);
    if (function != recovered) flow_recover(reader, recovered = function, &graph);
    const FlowBlock *header = flow_block_at(&graph, timer->address);
    if (!header || header->loop == NO_LOOP) continue;
    timer->depth = graph.loops.items[header->loop].depth;
    timer->test = find_test(&graph, header->loop);
  }
  flow_graph_free(&graph);
  flow_reader_free(reader);
}

void probed_finish(const RawHeader *header, Functions *functions) {
  Profile *profile = functions->sources.profile;
  VECTOR_EACH(space, &functions->spaces->all) if (space->binary) describe_loops(profile, space);
  if (profile->plan.probe) return;
  Words words = {0};  // a rewritten program has no note from `record`
  recording_plan_spell(&header->plan, &words, &profile->arena);
  VECTOR_EACH(word, &words) VECTOR_PUSH(&profile->options, *word);
  VECTOR_FREE(&words);
  profile_read_plan(profile);
}
