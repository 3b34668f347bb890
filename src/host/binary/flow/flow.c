// The second step of control-flow recovery: making blocks and edges of the instructions that the walk found.
#include "binary/flow/flow.h"
#include "binary/flow/walk.h"

#define NO_BLOCK UINT32_MAX

typedef struct {
  Walk walk;
  FlowGraph *graph;
  uint32_t *listed_by;     // for each block, one more than the last block that has it as a successor
  uint32_t *table_owners;  // for each table, one more than the first block that jumps through it
  uint32_t guess_owner;    // likewise for the jumps whose targets are not known
} Builder;

FlowReader *flow_reader_new(Binary *binary) {
  size_t count;
  const Function *functions = binary_functions(binary, &count);
  FlowReader *reader = memory_zeroed(1, sizeof *reader);
  *reader = (FlowReader){.binary = binary,
                         .decoder = decoder_new(),
                         .dynamic = dynamic_read(binary),
                         .unwind = unwind_read(binary),
                         .next_part = memory_zeroed(count + 1, sizeof *reader->next_part),
                         .returning = memory_zeroed(count + 1, sizeof *reader->returning)};
  reader->got = got_read(binary, &reader->dynamic);
  for (size_t i = 0; i < count; i++) {
    if (!functions[i].parent) continue;
    reader->next_part[i] = reader->next_part[functions[i].parent - 1];
    reader->next_part[functions[i].parent - 1] = (uint32_t)i + 1;
  }
  return reader;
}

void flow_reader_free(FlowReader *reader) {
  if (!reader) return;
  decoder_free(reader->decoder);
  map_free(&reader->got);
  VECTOR_FREE(&reader->unwind);
  free(reader->next_part);
  free(reader->returning);
  free(reader);
}

static int compare_parts(const void *a, const void *b) {
  return ORDER_OF(((const Part *)a)->function->address, ((const Part *)b)->function->address);
}

static void add_blocks(FlowGraph *graph, const Part *part) {
  for (uint32_t at = 0; at < part->function->size; at++) {
    uint8_t mark = part->marks[at];
    if (!(mark & MARK_LEADER) || !(mark & MARK_VISITED)) continue;
    uint8_t flags = (mark & MARK_LANDING_PAD ? BLOCK_LANDING_PAD : 0) | (mark & MARK_UNREACHED ? BLOCK_UNREACHED : 0);
    VECTOR_PUSH(&graph->blocks, (FlowBlock){.address = part->function->address + at, .loop = NO_LOOP, .flags = flags});
  }
  graph->size += part->function->size;
}

static uint32_t block_starting(const FlowGraph *graph, ElfAddress address) {
  size_t after = count_up_to(graph->blocks.items, graph->blocks.count, sizeof(FlowBlock), address);
  return after && graph->blocks.items[after - 1].address == address ? (uint32_t)after - 1 : NO_BLOCK;
}

// Returns whether a block starts there.
static bool add_edge(Builder *builder, FlowBlock *from, ElfAddress address) {
  FlowGraph *graph = builder->graph;
  uint32_t number = (uint32_t)(from - graph->blocks.items) + 1;
  uint32_t to = number < graph->blocks.count && from[1].address == address ? number : block_starting(graph, address);
  if (to == NO_BLOCK || builder->listed_by[to] == number) return to != NO_BLOCK;
  builder->listed_by[to] = number;
  VECTOR_PUSH(&graph->successors, to);
  from->successor_count++;
  return true;
}

static void add_edge_or_exit(Builder *builder, FlowBlock *from, ElfAddress address) {
  if (add_edge(builder, from, address)) return;
  from->flags |= BLOCK_LEAVES;
  if (!from->target) from->target = address;
}

// Returns false if the block is the first with this list of successors, and must fill it.
static bool share_edges(const FlowGraph *graph, FlowBlock *block, uint32_t *owner) {
  if (!*owner) {
    *owner = (uint32_t)(block - graph->blocks.items) + 1;
    return false;
  }
  block->first_successor = graph->blocks.items[*owner - 1].first_successor;
  block->successor_count = graph->blocks.items[*owner - 1].successor_count;
  return true;
}

// Without a table, the jump is a tail call or a computed goto, which may go wherever nothing else does.
static void add_indirect_edges(Builder *builder, FlowBlock *block, const Instruction *jump, ElfAddress address) {
  uint64_t number = map_get(&builder->walk.table_numbers, address);
  block->flags |= number ? BLOCK_JUMP_TABLE : BLOCK_LEAVES;
  if (!number && jump->traits & TRAIT_RIP_RELATIVE) return;
  if (share_edges(builder->graph, block, number ? &builder->table_owners[number - 1] : &builder->guess_owner)) return;
  if (number) {
    const TableUse *use = &builder->walk.tables.items[number - 1];
    for (uint64_t i = 0; i < use->count; i++)
      if (!add_edge(builder, block, jump_table_target(builder->walk.reader->binary, &use->table, i)))
        block->flags |= BLOCK_LEAVES;
    return;
  }
  VECTOR_EACH(other, &builder->graph->blocks) {
    if (other->flags & BLOCK_UNREACHED) add_edge(builder, block, other->address);
  }
}

static void add_edges(Builder *builder, const Function *part, FlowBlock *block, const Instruction *last) {
  ElfAddress end = block->address + block->size;
  ElfAddress address = end - last->length;
  Flow flow = block->flow = last->flow;
  block->first_successor = (uint32_t)builder->graph->successors.count;
  if (flow_is_call(flow) || flow == FLOW_INDIRECT_JUMP) {
    Callee callee = flow_callee(builder->walk.reader, last, address);
    block->target = callee.address;
    block->import = callee.import;
  }
  if (flow_is_conditional(flow) || flow == FLOW_JUMP || flow == FLOW_XBEGIN)
    add_edge_or_exit(builder, block, instruction_target(last, address));
  if (walk_falls_through(&builder->walk, part, last, address))
    add_edge_or_exit(builder, block, end);
  else if (flow_is_call(flow))
    block->flags |= BLOCK_NEVER_RETURNS;
  ElfAddress pad = flow_is_call(flow) ? walk_landing_pad(&builder->walk, address) : 0;
  if (pad) add_edge(builder, block, pad);
  if (flow == FLOW_INDIRECT_JUMP) add_indirect_edges(builder, block, last, address);
  if (flow == FLOW_RETURN || flow == FLOW_FAR) block->flags |= BLOCK_LEAVES;
}

static void complete_block(Builder *builder, const Part *part, FlowBlock *block) {
  const uint8_t *marks = part->marks + (block->address - part->function->address);
  uint64_t room = part->function->address + part->function->size - block->address;
  Instruction last;
  do {
    flow_decode(builder->walk.reader, part->function, block->address + block->size, &last);
    block->size += last.length;
    block->instruction_count++;
  } while (last.flow == FLOW_NONE && block->size < room &&
           (marks[block->size] & (MARK_LEADER | MARK_VISITED)) == MARK_VISITED);
  builder->graph->instruction_count += block->instruction_count;
  add_edges(builder, part->function, block, &last);
}

static bool has_no_call(const FlowGraph *graph, const TryRange *range) {
  const FlowBlock *block = range->start < range->end ? flow_block_at(graph, range->start) : NULL;
  if (!block) return false;
  for (; block < graph->blocks.items + graph->blocks.count && block->address + block->size <= range->end; block++)
    if (flow_is_call(block->flow) || block->flow == FLOW_SYSCALL) return false;
  return true;
}

void flow_recover(FlowReader *reader, const Function *function, FlowGraph *graph) {
  graph->blocks.count = graph->successors.count = graph->loops.count = 0;
  graph->instruction_count = graph->size = 0;
  Builder builder = {.walk = walk_function(reader, function), .graph = graph};
  VECTOR_SORT(&builder.walk.parts, compare_parts);
  VECTOR_EACH(part, &builder.walk.parts) add_blocks(graph, part);
  graph->entry = block_starting(graph, function->address);
  if (graph->entry == NO_BLOCK) graph->entry = graph->blocks.count = 0;

  builder.listed_by = memory_zeroed(graph->blocks.count + 1, sizeof *builder.listed_by);
  builder.table_owners = memory_zeroed(builder.walk.tables.count + 1, sizeof *builder.table_owners);
  const Part *part = builder.walk.parts.items;
  VECTOR_EACH(block, &graph->blocks) {
    while (block->address - part->function->address >= part->function->size) part++;
    complete_block(&builder, part, block);
  }
  graph->catches_faults = false;
  VECTOR_EACH(range, &builder.walk.try_ranges) graph->catches_faults |= has_no_call(graph, range);
  free(builder.listed_by);
  free(builder.table_owners);
  walk_free(&builder.walk);
  flow_find_loops(graph);
}

void flow_graph_free(FlowGraph *graph) {
  VECTOR_FREE(&graph->blocks);
  VECTOR_FREE(&graph->successors);
  VECTOR_FREE(&graph->loops);
}

bool flow_calls_setjmp(Binary *binary, const FlowBlock *block) {
  const Function *callee = block->target ? binary_function_at(binary, block->target) : NULL;
  const Names *names = callee ? binary_function_names(binary, callee) : block->import;
  return names && strstr(names->name, "setjmp");
}

const FlowBlock *flow_block_at(const FlowGraph *graph, ElfAddress address) {
  size_t after = count_up_to(graph->blocks.items, graph->blocks.count, sizeof(FlowBlock), address);
  const FlowBlock *block = after ? &graph->blocks.items[after - 1] : NULL;
  return block && address - block->address < block->size ? block : NULL;
}
