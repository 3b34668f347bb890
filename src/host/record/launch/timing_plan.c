// Lists the selected functions, their loops and blocks, and the places where control passes from one to another.
#include "launch/timing_plan.h"

#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "raw/times.h"
#include "select/plan.h"

typedef struct {
  Survey *survey;
  TimingParts parts;
  VECTOR(RawTimeable) timeables;
  VECTOR(RawMark) marks;
  VECTOR(RawArgument) arguments;
} Draft;

static RawArgument argument_of(const ValueLocation *location) {
  static const RawPlace places[] = {[PLACE_UNKNOWN] = RAW_PLACE_UNKNOWN,
                                    [PLACE_REGISTER] = RAW_PLACE_REGISTER,
                                    [PLACE_XMM] = RAW_PLACE_XMM,
                                    [PLACE_STACK] = RAW_PLACE_STACK,
                                    [PLACE_CONSTANT] = RAW_PLACE_CONSTANT};
  return (RawArgument){location->at, places[location->place], location->size, location->kind == VALUE_STRING};
}

static void add_functions(Draft *draft, Error *warning) {
  FunctionPlan plan = function_plan_make(draft->survey, draft->parts.arguments ? PLAN_ARGUMENTS : 0, warning);
  VECTOR_EACH(function, &plan.functions) {
    VECTOR_PUSH(&draft->timeables, (RawTimeable){function->offset, RAW_TIMED_FUNCTION, 0, function->first_argument,
                                                 MIN(function->argument_count, RAW_MAX_ARGUMENTS)});
  }
  VECTOR_EACH(location, &plan.arguments) VECTOR_PUSH(&draft->arguments, argument_of(location));
  function_plan_free(&plan);
}

static uint64_t offset_of(const Draft *draft, const FlowBlock *block) {
  uint64_t offset = 0;
  binary_address_to_offset(draft->survey->binary, block->address, &offset);
  return offset;
}

// For each block, whether control can come to it from outside its own loop. The caller frees the result.
static bool *find_borders(Binary *binary, const FlowGraph *graph) {
  bool *borders = memory_zeroed(graph->blocks.count, sizeof *borders);
  borders[graph->entry] = graph->blocks.items[graph->entry].loop != NO_LOOP;
  Map tables = {0};  // jumps through one table from one loop need only one look
  VECTOR_EACH(block, &graph->blocks) {
    borders[block - graph->blocks.items] |= (block->flags & (BLOCK_LANDING_PAD | BLOCK_UNREACHED)) != 0;
    if (block->flags & BLOCK_JUMP_TABLE) {
      uint64_t key = (uint64_t)block->first_successor << 32 | block->loop;
      if (map_get(&tables, key)) continue;
      map_put(&tables, key, 1);
    }
    for (uint32_t i = 0; i < block->successor_count; i++) {
      uint32_t next = graph->successors.items[block->first_successor + i];
      borders[next] |= graph->blocks.items[next].loop != block->loop || flow_calls_setjmp(binary, block);
    }
  }
  map_free(&tables);
  return borders;
}

static void add_parts(Draft *draft, const FlowGraph *graph, uint32_t function) {
  uint32_t first_loop = (uint32_t)draft->timeables.count;
  bool has_loops = draft->parts.loops && graph->loops.count;
  if (!graph->blocks.count || !(has_loops || draft->parts.blocks)) return;
  for (size_t i = 0; has_loops && i < graph->loops.count; i++) {
    const FlowLoop *loop = &graph->loops.items[i];
    VECTOR_PUSH(&draft->timeables,
                (RawTimeable){.offset = offset_of(draft, &graph->blocks.items[loop->header]),
                              .timed = RAW_TIMED_LOOP,
                              .parent = loop->parent == NO_LOOP ? function : first_loop + loop->parent});
  }
  bool *borders = find_borders(draft->survey->binary, graph);
  VECTOR_EACH(block, &graph->blocks) {
    uint32_t holder = has_loops && block->loop != NO_LOOP ? first_loop + block->loop : function;
    uint64_t offset = offset_of(draft, block);
    if (draft->parts.blocks) {
      VECTOR_PUSH(&draft->marks, (RawMark){offset, draft->timeables.count});
      VECTOR_PUSH(&draft->timeables, (RawTimeable){.offset = offset, .timed = RAW_TIMED_BLOCK, .parent = holder});
    } else if (borders[block - graph->blocks.items]) {
      VECTOR_PUSH(&draft->marks, (RawMark){offset, holder});
    }
  }
  free(borders);
}

static void add_all_parts(Draft *draft, size_t function_count) {
  VECTOR_EACH(candidate, &draft->survey->candidates) {
    uint64_t offset;
    if (!candidate->selected || !binary_address_to_offset(draft->survey->binary, candidate->function->address, &offset))
      continue;
    const RawTimeable *function =
        bsearch(&offset, draft->timeables.items, function_count, sizeof *function, raw_compare_offsets);
    uint32_t index = (uint32_t)(function - draft->timeables.items);
    add_parts(draft, survey_graph(draft->survey, candidate), index);
  }
  VECTOR_SORT(&draft->marks, raw_compare_offsets);
}

static size_t size_of(const Draft *draft) {
  return sizeof(RawPlan) + draft->timeables.count * sizeof(RawTimeable) + draft->marks.count * sizeof(RawMark) +
         draft->arguments.count * sizeof(RawArgument);
}

#define APPEND(to, vector) \
  ((vector).count ? mempcpy(to, (vector).items, (vector).count * sizeof *(vector).items) : (to))

static PlanBytes encode(const Draft *draft, size_t function_count, Arena *arena) {
  RawPlan *plan = arena_allocate(arena, size_of(draft));
  *plan = (RawPlan){(uint32_t)function_count, (uint32_t)draft->timeables.count, (uint32_t)draft->marks.count,
                    (uint32_t)draft->arguments.count};
  void *next = APPEND((void *)(plan + 1), draft->timeables);
  next = APPEND(next, draft->marks);
  (void)APPEND(next, draft->arguments);
  return (PlanBytes){plan, size_of(draft)};
}

PlanBytes timing_plan_make(Survey *survey, TimingParts parts, Arena *arena, Error *warning) {
  Draft draft = {.survey = survey, .parts = parts};
  add_functions(&draft, warning);
  VECTOR_SORT(&draft.timeables, raw_compare_offsets);
  size_t function_count = draft.timeables.count;
  if (function_count && (parts.loops || parts.blocks)) add_all_parts(&draft, function_count);
  PlanBytes plan = {"", 0};
  if (size_of(&draft) > RAW_MAX_PLAN_BYTES)
    error_set(warning, "nothing in %s is timed, because its plan would take over %d MB; select fewer functions",
              binary_name(survey->binary), RAW_MAX_PLAN_BYTES >> 20);
  else if (function_count)
    plan = encode(&draft, function_count, arena);
  VECTOR_FREE(&draft.timeables);
  VECTOR_FREE(&draft.marks);
  VECTOR_FREE(&draft.arguments);
  return plan;
}
