// Recovers the control flow of a family's functions from their file, and copies the edges that a profile lacks.
#include "query/loops/tables.h"

#include <string.h>

#include "x86/decode.h"

void tables_close(TableReader *tables) {
  if (tables->reader) flow_reader_free(tables->reader);
  binary_close(tables->binary);
  flow_graph_free(&tables->flow);
  *tables = (TableReader){0};
}

static bool open_module(TableReader *tables, const ProfileModule *module) {
  if (tables->module == module) return tables->reader != NULL;
  tables_close(tables);
  tables->module = module;
  Error ignored;
  if (module->kind != MODULE_FILE || !module->build_id) return false;
  tables->binary = binary_open(module->path, NULL, &ignored);
  if (tables->binary && strcmp(binary_build_id(tables->binary), module->build_id) == 0)
    tables->reader = flow_reader_new(tables->binary);
  return tables->reader != NULL;
}

static void add_successors(const FlowGraph *flow, const FlowBlock *block, RunGraph *graph, uint32_t from) {
  for (size_t i = 0; i < block->successor_count; i++) {
    const FlowBlock *successor = &flow->blocks.items[flow->successors.items[block->first_successor + i]];
    uint32_t to = graph_node_at(graph, successor->address);
    bool is_indirect = graph->nodes.items[from].is_hub || successor->flags & BLOCK_LANDING_PAD;
    if (is_indirect && to != PROFILE_NONE && graph->nodes.items[to].unexplained)
      graph_add_indirect_edge(graph, from, to, false);
  }
}

// `hubs` takes a list of successors to its hub, plus one.
static void add_edges_of(const FlowGraph *flow, const FlowBlock *block, RunGraph *graph, uint32_t node, Map *hubs) {
  if (flow_is_call(block->flow)) add_successors(flow, block, graph, node);
  if (!(block->flags & BLOCK_JUMP_TABLE)) return;
  uint32_t known = (uint32_t)map_get(hubs, block->first_successor) - 1;
  uint32_t hub = graph_join_hub(graph, node, known, false);
  if (known != PROFILE_NONE) return;
  map_put(hubs, block->first_successor, hub + 1);
  add_successors(flow, block, graph, hub);
}

bool tables_add_edges(TableReader *tables, RunGraph *graph) {
  const Profile *profile = graph->profile;
  const ProfileFunction *first = &profile->functions.items[profile->blocks.items[graph->blocks.items[0]].function];
  if (!open_module(tables, &profile->modules.items[first->module])) return false;
  Map hubs = {0};
  const Function *recovered = NULL;
  for (uint32_t node = 0, count = (uint32_t)graph->nodes.count; node < count; node++) {
    if (!graph->nodes.items[node].is_source && !flow_is_call(graph->nodes.items[node].flow)) continue;
    const ProfileBlock *block = &profile->blocks.items[graph->nodes.items[node].block];
    ElfAddress last = block->address + block->size - 1;
    const Function *function = binary_function_at(tables->binary, last);
    if (!function) continue;
    if (binary_function_parent(tables->binary, function)) function = binary_function_parent(tables->binary, function);
    if (function != recovered) {
      flow_recover(tables->reader, recovered = function, &tables->flow);
      map_free(&hubs);
    }
    const FlowBlock *found = flow_block_at(&tables->flow, last);
    if (found && found->flow == graph->nodes.items[node].flow) add_edges_of(&tables->flow, found, graph, node, &hubs);
  }
  map_free(&hubs);
  return true;
}
