// Walks each function that is near the clock, into the callees that read it or are given a time. A branch on the time
// that did leave a loop is a deadline. A loop that only takes the time of its laps has none, and one that formats a
// time or waits for it does too little to matter.
#include "compare/pace/deadlines.h"

#include <string.h>

#include "compare/pace/values.h"
#include "query/loops/loops.h"

enum { MAX_DEPTH = 8, MAX_CALLEE_SIZE = 400, STEPS_FOR_EACH_ROOT = 100000, LEAST_SHARE = 10, BLOCKS_AFTER_SLEEP = 3 };
enum { TIMESPEC_BYTES = 16, WORD = 8 };

typedef struct {
  RunCode *code;
  RunLoops loops;    // only those of the functions that are `looped`
  bool *looped;      // by function
  bool lacks_loops;  // a function has joined them since
  Map timed;         // see Surroundings
  uint8_t widths;    // the sizes, as bits, of the flags that are set after a sleep and have no fixed address
  uint8_t *exits;    // by loop: the strongest Origin of a branch that left it
  uint32_t *tests;   // by loop: that branch's block
  DataFlow **flows;  // by block, once it has been walked
  Arena arena;
  size_t steps_left;
} Search;

// One call of a function.
typedef struct {
  Map values;  // by block: those at its start
  VECTOR(uint32_t) pending;
  Map decided;  // blocks
  Values *result;
  size_t depth;
} Walk;

static bool walk_function(Search *search, uint32_t function, Values *values, size_t depth);

static bool loop_holds(const RunLoops *loops, uint32_t loop, uint32_t block) {
  uint32_t inner = loops->of_blocks[block];
  while (inner != PROFILE_NONE && inner != loop) inner = loops->all.items[inner].parent;
  return inner == loop;
}

static void follow_call(Search *search, uint32_t callee, Values *values, size_t depth) {
  FunctionFacts facts = callee == PROFILE_NONE ? (FunctionFacts){0} : search->code->functions[callee];
  Value time = {.origin = ORIGIN_READING}, *holders = values->holders;
  if (facts.role == ROLE_TIME_TO_FIRST) values_store(values, holders[RDI].address, TIMESPEC_BYTES, time);
  if (facts.role == ROLE_TIME_TO_SECOND) values_store(values, holders[RSI].address, TIMESPEC_BYTES, time);
  Value rsp = holders[RSP], rbp = holders[RBP];
  if (!facts.role && facts.size && facts.size <= MAX_CALLEE_SIZE && depth < MAX_DEPTH && rsp.address &&
      (facts.distance || values_pass_time(values, &search->timed))) {
    holders[RSP].address -= WORD;
    bool has_returned = walk_function(search, callee, values, depth + 1);
    holders[RSP] = rsp;
    holders[RBP] = rbp;
    values_drop_frames(values);
    if (has_returned) return;
  }
  values_forget_scratch(values);
  if (facts.role != ROLE_RETURNS_TIME) return;
  holders[RAX] = holders[RDX] = holders[HOLDER_VECTOR] = time;
  if (name_fits(search->code->profile->functions.items[callee].names.name, "time.Now")) holders[RBX] = time;  // Go's
}

static void go_to(Walk *walk, uint32_t block, const Values *values, bool is_decided) {
  if (block == PROFILE_NONE) return;
  Values *known = map_get_pointer(&walk->values, block);
  bool is_new = !known || values_join(known, values) || (is_decided && !map_get(&walk->decided, block));
  if (!known)
    map_put(&walk->values, block, (uintptr_t)memcpy(memory_resize(NULL, 1, sizeof *values), values, sizeof *values));
  if (is_decided) map_put(&walk->decided, block, true);
  if (is_new) VECTOR_PUSH(&walk->pending, block);
}

static void leave(Walk *walk, const Values *values) {
  if (walk->result)
    values_join(walk->result, values);
  else
    walk->result = memcpy(memory_resize(NULL, 1, sizeof *values), values, sizeof *values);
}

static void branch(Search *search, Walk *walk, uint32_t block, const Values *values) {
  const RunCode *code = search->code;
  BlockCount count = code->counts[block];
  const uint32_t ways[] = {code->blocks[block].next, code->blocks[block].target};
  const uint64_t counts[] = {count.executions - count.taken, count.taken};
  Origin origin = counts[0] && counts[1] ? values->holders[HOLDER_FLAGS].origin : ORIGIN_OTHER;
  uint32_t function = code->profile->blocks.items[block].function;
  if (origin && !search->looped[function] && run_code_is_own(code, function))
    search->lacks_loops = search->looped[function] = true;
  uint32_t loop = search->loops.of_blocks ? search->loops.of_blocks[block] : PROFILE_NONE;
  bool leaves = false;
  for (size_t i = 0; i < COUNT_OF(ways); i++)
    leaves |= loop != PROFILE_NONE && ways[i] != PROFILE_NONE && !loop_holds(&search->loops, loop, ways[i]);
  if (leaves && origin > search->exits[loop]) {
    search->exits[loop] = origin;
    search->tests[loop] = block;
  }
  for (size_t i = 0; i < COUNT_OF(ways); i++) {
    if (!counts[i] || ways[i] == PROFILE_NONE) continue;
    go_to(walk, ways[i], values, origin && !leaves && code->counts[ways[i]].executions == counts[i]);
  }
}

// One for each of its instructions.
static const DataFlow *flows_of(Search *search, uint32_t index) {
  if (search->flows[index]) return search->flows[index];
  const ProfileBlock *block = &search->code->profile->blocks.items[index];
  DataFlow *flows = search->flows[index] = arena_allocate(&search->arena, block->instruction_count * sizeof *flows);
  FlowCursor cursor = {.block = block};
  for (uint32_t i = 0; i < block->instruction_count && flow_next(&cursor); i++) flows[i] = cursor.flow;
  return flows;
}

static void go_to_cases(const RunCode *code, Walk *walk, uint32_t block, const Values *values) {
  const ProfileFunction *function = &code->profile->functions.items[code->profile->blocks.items[block].function];
  for (uint32_t i = function->first_block; i < function->first_block + function->block_count; i++)
    if (code->blocks[i].is_case) go_to(walk, i, values, false);
}

static void walk_block(Search *search, Walk *walk, uint32_t block) {
  const Profile *profile = search->code->profile;
  const BlockFacts *facts = &search->code->blocks[block];
  Values values = *(const Values *)map_get_pointer(&walk->values, block);
  Surroundings around = {profile->functions.items[profile->blocks.items[block].function].module,
                         map_get(&walk->decided, block), &search->timed};
  const DataFlow *flows = flows_of(search, block);
  for (uint32_t i = 0; i < profile->blocks.items[block].instruction_count && search->steps_left;
       i++, search->steps_left--)
    values_step(&values, &flows[i], &around);
  bool is_call = flow_is_call(facts->flow);
  if (is_call || facts->callee != PROFILE_NONE) follow_call(search, facts->callee, &values, walk->depth);
  if (flow_is_conditional(facts->flow))
    branch(search, walk, block, &values);
  else if (facts->flow == FLOW_RETURN || (!is_call && facts->callee != PROFILE_NONE))
    leave(walk, &values);
  else if (facts->flow == FLOW_INDIRECT_JUMP)
    go_to_cases(search->code, walk, block, &values);
  else
    go_to(walk, facts->flow == FLOW_JUMP ? facts->target : facts->next, &values, false);
}

// If it returns, leaves the values as they are then.
static bool walk_function(Search *search, uint32_t function, Values *values, size_t depth) {
  Walk walk = {.depth = depth};
  go_to(&walk, run_code_entry_block(search->code, function), values, false);
  for (size_t i = 0; i < walk.pending.count && search->steps_left; i++)
    walk_block(search, &walk, walk.pending.items[i]);
  bool has_returned = walk.result;
  if (has_returned) *values = *walk.result;
  VECTOR_EACH(block, &walk.pending) {
    free(map_get_pointer(&walk.values, *block));
    map_remove(&walk.values, *block);
  }
  free(walk.result);
  map_free(&walk.values);
  map_free(&walk.decided);
  VECTOR_FREE(&walk.pending);
  return has_returned;
}

static bool sets_timers(const Profile *profile) {
  VECTOR_EACH(tally, &profile->tallies) {
    if (tally->name && name_fits(tally->name, "alarm|setitimer|timer_settime")) return true;
  }
  return false;
}

static uint64_t variable_of(const Profile *profile, const FlowCursor *cursor) {
  const DataFlow *flow = &cursor->flow;
  if (!flow->has_memory || flow->base != NO_HOLDER || flow->is_indexed) return 0;
  return values_variable(profile->functions.items[cursor->block->function].module, flow->displacement);
}

// Those that are set just after a sleep, or by a signal handler in a run with a timer.
static void find_timed_variables(Search *search) {
  const RunCode *code = search->code;
  const Profile *profile = code->profile;
  bool has_timers = sets_timers(profile);
  if (has_timers) run_code_read_paths(search->code);
  size_t after_sleep = 0;
  for (uint32_t i = 0; i < profile->blocks.count; i++) {
    const ProfileBlock *block = &profile->blocks.items[i];
    if (i && block[-1].function != block->function) after_sleep = 0;
    if (!code->counts[i].executions || !run_code_is_own(code, block->function)) continue;
    bool is_timed = after_sleep || (has_timers && code->functions[block->function].is_handler);
    for (FlowCursor cursor = {.block = block}; is_timed && flow_next(&cursor);) {
      bool is_flag = cursor.flow.action == DATA_SETS || (cursor.flow.action == DATA_COPIES && cursor.flow.reads_memory);
      if (!is_flag || !cursor.flow.writes_memory) continue;
      if (variable_of(profile, &cursor))
        map_put(&search->timed, variable_of(profile, &cursor), true);
      else if (after_sleep && cursor.flow.bytes < WORD && (cursor.flow.reads_memory || cursor.flow.constant == 1))
        search->widths |= cursor.flow.bytes;
    }
    uint32_t callee = code->blocks[i].callee;
    after_sleep -= after_sleep > 0;
    if (callee != PROFILE_NONE) after_sleep = code->functions[callee].role == ROLE_SLEEPS ? BLOCKS_AFTER_SLEEP : 0;
  }
}

// If the block ends by testing for zero what a pointer leads to, the instruction that reads that. Else NULL.
static const DataFlow *load_of_flag(Search *search, uint32_t block) {
  const DataFlow *first = flows_of(search, block);
  const DataFlow *test = first + search->code->profile->blocks.items[block].instruction_count - 1;
  if (test-- == first || test->constant || (test->action != DATA_MASKS && test->action != DATA_SUBTRACTS)) return NULL;
  if (test->reads && (test == first || test[-1].action != DATA_COPIES || test[-1].writes != test->reads)) return NULL;
  const DataFlow *load = test->reads ? test - 1 : test;
  bool is_by_pointer = load->reads_memory && !load->is_indexed && load->base != RSP && load->base != NO_HOLDER;
  return is_by_pointer && load->bytes & search->widths ? load : NULL;
}

// Whether the loop neither moves the pointer on nor writes there.
static bool only_watches(Search *search, uint32_t loop, const ProfileFunction *function, const DataFlow *load) {
  for (uint32_t block = function->first_block; block < function->first_block + function->block_count; block++) {
    if (!loop_holds(&search->loops, loop, block)) continue;
    const DataFlow *flow = flows_of(search, block);
    for (uint32_t left = search->code->profile->blocks.items[block].instruction_count; left--; flow++) {
      bool steps = flow->action != DATA_COPIES && (flow->writes & flow->reads) >> load->base & 1;
      if (steps || (flow->writes_memory && flow->base == load->base && flow->displacement == load->displacement))
        return false;
    }
  }
  return true;
}

// A flag on a stack or the heap is known only by its size, and by a loop that each of the other threads leaves once.
static void find_watched_flags(Search *search) {
  const RunCode *code = search->code;
  const RunLoops *loops = &search->loops;
  for (uint32_t block = 0; block < code->profile->blocks.count; block++) {
    const BlockFacts *facts = &code->blocks[block];
    uint32_t loop = loops->of_blocks[block];
    if (loop == PROFILE_NONE || !flow_is_conditional(facts->flow)) continue;
    BlockCount count = code->counts[block];
    uint64_t exits = facts->target == PROFILE_NONE || !loop_holds(loops, loop, facts->target) ? count.taken
                     : facts->next == PROFILE_NONE || !loop_holds(loops, loop, facts->next)
                         ? count.executions - count.taken
                         : 0;
    const ProfileFunction *function = &code->profile->functions.items[code->profile->blocks.items[block].function];
    const DataFlow *load = exits && exits < code->profile->threads.count ? load_of_flag(search, block) : NULL;
    if (!load || !only_watches(search, loop, function, load)) continue;
    bool loads_pointer = load > flows_of(search, block) && load[-1].reads_memory && load[-1].writes >> load->base & 1;
    if (loads_pointer && load[-1].base != NO_HOLDER && !only_watches(search, loop, function, load - 1)) continue;
    search->exits[loop] = ORIGIN_SPAN;
    search->tests[loop] = block;
  }
}

static bool is_root(const Search *search, uint32_t function) {
  const Profile *profile = search->code->profile;
  if (!run_code_is_own(search->code, function)) return false;
  if (search->code->functions[function].distance) return true;
  const ProfileFunction *own = &profile->functions.items[function];
  for (uint32_t i = 0; search->timed.count && i < own->block_count; i++)
    for (FlowCursor cursor = {.block = &profile->blocks.items[own->first_block + i]}; flow_next(&cursor);)
      if (map_get(&search->timed, variable_of(profile, &cursor))) return true;
  return false;
}

// Without call paths, the cost of a call is not known, and any but a wait may be the whole run's.
static uint64_t cost_of_block(const RunCode *code, uint32_t block, uint64_t executions) {
  const BlockFacts *facts = &code->blocks[block];
  FunctionFacts callee = facts->callee == PROFILE_NONE ? (FunctionFacts){0} : code->functions[facts->callee];
  if (!profile_has_paths(code->profile) && executions && flow_is_call(facts->flow) && callee.role != ROLE_SLEEPS &&
      !callee.distance)
    return code->instructions;
  return executions * code->profile->blocks.items[block].instruction_count + facts->call_cost;
}

static uint32_t weigh(const Search *search) {
  const RunCode *code = search->code;
  const RunLoops *loops = &search->loops;
  size_t first = 0;
  while (first < loops->all.count && !search->exits[first]) first++;
  if (first == loops->all.count) return PROFILE_NONE;
  run_code_read_paths(search->code);
  BlockCount *chosen = selection_block_counts(code->profile, &(Selection){.scopes = (bool *)code->chosen});
  double *costs = memory_zeroed(loops->all.count, sizeof *costs), total = 0;
  bool *reads_clock = memory_zeroed(loops->all.count, sizeof *reads_clock);
  for (uint32_t i = 0; i < code->profile->blocks.count; i++) {
    for (uint32_t loop = loops->of_blocks[i]; loop != PROFILE_NONE; loop = loops->all.items[loop].parent) {
      costs[loop] += (double)cost_of_block(code, i, chosen[i].executions);
      reads_clock[loop] |= run_code_reads_clock(code, i);
    }
  }
  uint32_t worst = PROFILE_NONE;
  for (uint32_t loop = 0; loop < loops->all.count; loop++) {
    if (search->exits[loop] < (reads_clock[loop] ? ORIGIN_DECISION : ORIGIN_SPAN)) continue;
    total += costs[loop];
    if (worst == PROFILE_NONE || costs[loop] > costs[worst]) worst = loop;
  }
  free(chosen);
  free(costs);
  free(reads_clock);
  return worst != PROFILE_NONE && total * LEAST_SHARE >= (double)code->instructions ? search->tests[worst]
                                                                                    : PROFILE_NONE;
}

static void find_loops(Search *search) {
  run_loops_free(&search->loops);
  free(search->exits);
  free(search->tests);
  search->loops =
      run_loops_find(search->code->profile, &(Selection){.scopes = search->code->scopes, .functions = search->looped});
  search->exits = memory_zeroed(search->loops.all.count, sizeof *search->exits);
  search->tests = memory_zeroed(search->loops.all.count, sizeof *search->tests);
  search->lacks_loops = false;
}

uint32_t deadlines_find(RunCode *code) {
  const Profile *profile = code->profile;
  Search search = {code, .looped = memory_zeroed(profile->functions.count, sizeof(bool)),
                   .flows = memory_zeroed(profile->blocks.count, sizeof(DataFlow *))};
  find_timed_variables(&search);
  if (profile->threads.count == profile->processes.count) search.widths = 0;
  VECTOR(uint32_t) roots = {0};
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    search.lacks_loops |= search.looped[i] = search.widths && run_code_is_own(code, i);
    if (is_root(&search, i)) VECTOR_PUSH(&roots, i);
  }
  // Few functions branch on the time, and only their loops are looked for.
  do {
    if (search.lacks_loops) find_loops(&search);
    VECTOR_EACH(root, &roots) {
      Values values;
      values_begin(&values);
      search.steps_left = STEPS_FOR_EACH_ROOT;
      walk_function(&search, *root, &values, 0);
    }
  } while (search.lacks_loops);
  if (search.widths && search.loops.all.count) find_watched_flags(&search);
  uint32_t block = weigh(&search);
  run_loops_free(&search.loops);
  map_free(&search.timed);
  arena_free(&search.arena);
  free(search.flows);
  free(search.exits);
  free(search.tests);
  free(search.looped);
  VECTOR_FREE(&roots);
  return block;
}
