// A loop is judged by its likeliest lap.
#include "query/cycles/execution.h"

#include <sys/param.h>

#include "base/map.h"
#include "profile/counts.h"
#include "query/cycles/chains.h"

enum {
  LEAST_LAPS = 32,
  MAX_LAP_BLOCKS = 48,
  OVERLAPPED_INSTRUCTIONS = 48,  // of a loop's first laps, which run beside the code before them
  LINE_BYTES = 64,
};

typedef struct {
  uint64_t cost;         // in hundredths of a cycle, with its branch not taken
  uint32_t taken, next;  // blocks of the same function, or PROFILE_NONE
  bool is_known, always_branches, calls;
} BlockCost;

struct Execution {
  const Profile *profile;
  Weights weights;
  BlockCost *blocks;
  VECTOR(MetricEntry) waits;  // of loops, and the repetitions of REP instructions
  Map chained;
  ChainSteps steps;
  Count *counts;  // by block, of the scope at hand
};

static void read_steps(Execution *execution, uint32_t index) {
  const ProfileBlock *block = &execution->profile->blocks.items[index];
  for (size_t at = 0, left = block->instruction_count; left && at < block->size; left--) {
    ChainStep step = {.address = block->address + at, .block = index};
    if (!data_flow_of(block->bytes + at, block->size - at, step.address, &step.flow))
      step.flow = (DataFlow){.length = 1};
    VECTOR_PUSH(&execution->steps, step);
    at += step.flow.length;
  }
}

static uint64_t cost_of_step(const Weights *weights, const DataFlow *flow) {
  const uint64_t *of = weights->of;
  return of[WEIGHT_INSTRUCTION] + step_loads(flow) * of[WEIGHT_LOAD] + step_stores(flow) * of[WEIGHT_STORE] +
         (uint64_t)flow->timing.busy * CENTICYCLES + flow->timing.is_locked * of[WEIGHT_LOCKED] +
         (flow->timing.string_bytes ? of[WEIGHT_REP] : 0);
}

static uint32_t block_starting_at(const Profile *profile, uint32_t function, uint64_t address) {
  uint32_t block = profile_block_at(profile, &profile->functions.items[function], address);
  return block != PROFILE_NONE && profile->blocks.items[block].address == address ? block : PROFILE_NONE;
}

static const BlockCost *cost_of_block(Execution *execution, uint32_t index) {
  BlockCost *known = &execution->blocks[index];
  if (known->is_known) return known;
  const ProfileBlock *block = &execution->profile->blocks.items[index];
  *known = (BlockCost){0, PROFILE_NONE, PROFILE_NONE, .is_known = true};
  execution->steps.count = 0;
  read_steps(execution, index);
  if (!execution->steps.count) return known;
  VECTOR_EACH(step, &execution->steps) known->cost += cost_of_step(&execution->weights, &step->flow);
  known->cost += chains_longest(&execution->steps) * execution->weights.of[WEIGHT_BLOCK_LATENCY];
  known->cost += (uint64_t)chains_stalls(&execution->steps) * CENTICYCLES;
  const DataFlow *last = &execution->steps.items[execution->steps.count - 1].flow;
  uint64_t end = block->address + block->size;
  known->calls = last->is_call;
  known->always_branches = last->is_branch && !block->is_conditional;
  if (last->is_branch && !last->is_call && last->constant)
    known->taken = block_starting_at(execution->profile, block->function, end + (uint64_t)last->constant);
  if (!known->always_branches || known->calls)
    known->next = block_starting_at(execution->profile, block->function, end);
  return known;
}

static uint64_t whole_cycles(unsigned __int128 hundredths) {
  return (uint64_t)((hundredths + CENTICYCLES / 2) / CENTICYCLES);
}

static uint64_t key_of(uint32_t scope, uint32_t block, uint64_t address) {
  const uint64_t words[] = {scope, block, address};
  return hash_bytes(words, sizeof words);
}

typedef struct {
  uint32_t blocks[MAX_LAP_BLOCKS];
  size_t count;
  uint64_t runs;  // of its least used arc
  uint64_t cost;  // of one, without its chains
  bool calls;
} Lap;

// False unless the likely way leads back to the head, and through no earlier block.
static bool find_lap(Execution *execution, uint32_t head, Lap *lap) {
  *lap = (Lap){.runs = UINT64_MAX};
  for (uint32_t index = head; lap->count < MAX_LAP_BLOCKS;) {
    const BlockCost *block = cost_of_block(execution, index);
    Count count = execution->counts[index];
    uint64_t taken = block->always_branches ? count.count * !block->calls : MIN(count.taken, count.count);
    bool takes = taken > count.count - taken;
    lap->blocks[lap->count++] = index;
    lap->runs = MIN(lap->runs, takes ? taken : count.count - taken);
    lap->cost += block->cost + takes * execution->weights.of[WEIGHT_TAKEN_BRANCH];
    lap->calls |= block->calls;
    index = takes ? block->taken : block->next;
    if (index == PROFILE_NONE || index <= head) return index == head && lap->runs;
  }
  return false;
}

static void add_wait(Execution *execution, uint32_t scope, uint32_t block, uint64_t address, uint64_t cycles) {
  if (cycles)
    VECTOR_PUSH(&execution->waits, (MetricEntry){cycles, scope, 0, execution->profile->blocks.items[block].function,
                                                 block, .address = address});
}

// `entries` is how often the loop was begun.
static void judge_loop(Execution *execution, uint32_t scope, uint32_t head, uint64_t entries) {
  Lap lap;
  if (!find_lap(execution, head, &lap)) return;
  ChainSteps *steps = &execution->steps;
  steps->count = 0;
  for (size_t i = 0; i < lap.count; i++) read_steps(execution, lap.blocks[i]);
  uint64_t chain = chains_follow_lap(steps), critical = 0;
  VECTOR_EACH(step, steps) {
    if (step->is_chained) map_put(&execution->chained, key_of(scope, step->block, step->address), 1);
    critical += step->critical_cycles;
  }
  if (lap.calls || chain <= lap.cost) return;
  unsigned __int128 instructions = (unsigned __int128)execution->counts[head].count * steps->count;
  unsigned __int128 hidden = (unsigned __int128)entries * OVERLAPPED_INSTRUCTIONS;
  uint64_t exposed = (uint64_t)(lap.runs * instructions / (instructions + hidden));
  uint64_t cycles = whole_cycles((unsigned __int128)exposed * (chain - lap.cost) *
                                 execution->weights.of[WEIGHT_LOOP_LATENCY] / CENTICYCLES);
  VECTOR_EACH(step, steps)
  add_wait(execution, scope, step->block, step->address, share_take(&cycles, &critical, step->critical_cycles));
}

static void judge_loops(Execution *execution, uint32_t scope) {
  Packed packed = execution->profile->scopes.items[scope].blocks;
  Map returns = {0};  // by a loop's head: how often a branch went back to it
  for (CountReader reader = counts_read(packed); counts_next(&reader);) {
    Count count = execution->counts[reader.count.index] = reader.count;
    const BlockCost *block = cost_of_block(execution, count.index);
    uint64_t taken = block->always_branches ? count.count : count.taken;
    if (taken && block->taken <= count.index) map_put(&returns, block->taken, map_get(&returns, block->taken) + taken);
  }
  for (CountReader reader = counts_read(packed); counts_next(&reader);) {
    uint64_t runs = reader.count.count, laps = runs >= LEAST_LAPS ? map_get(&returns, reader.count.index) : 0;
    if (laps) judge_loop(execution, scope, reader.count.index, runs - MIN(runs, laps));
  }
  for (CountReader reader = counts_read(packed); counts_next(&reader);)
    execution->counts[reader.count.index] = (Count){0};
  map_free(&returns);
}

static void add_repetitions(Execution *execution, uint32_t scope) {
  const Profile *profile = execution->profile;
  for (CountReader reader = counts_read(profile->scopes.items[scope].tallies); counts_next(&reader);) {
    const ProfileTally *tally = &profile->tallies.items[reader.count.index];
    if (tally->kind != TALLY_REP_ITERATIONS || tally->block == PROFILE_NONE) continue;
    const ProfileBlock *block = &profile->blocks.items[tally->block];
    uint64_t offset = tally->subject - block->address;
    DataFlow flow;
    if (offset >= block->size || !data_flow_of(block->bytes + offset, block->size - offset, 0, &flow)) continue;
    unsigned __int128 bytes = (unsigned __int128)reader.count.count * flow.timing.string_bytes;
    add_wait(execution, scope, tally->block, tally->subject,
             whole_cycles(bytes * execution->weights.of[WEIGHT_REP_LINE] / LINE_BYTES));
  }
}

static void execution_free(Execution *execution) {
  free(execution->blocks);
  VECTOR_FREE(&execution->waits);
  VECTOR_FREE(&execution->steps);
  map_free(&execution->chained);
  free(execution);
}

static Execution *execution_of(Query *query) {
  if (query->lender) return execution_of(query->lender);
  if (query->execution) return query->execution;
  const Profile *profile = query->profile;
  Execution *execution = query->execution = memory_zeroed(1, sizeof *execution);
  query->free_execution = execution_free;
  execution->profile = profile;
  execution->weights = query->cycle_weights;
  execution->blocks = memory_zeroed(profile->blocks.count, sizeof(BlockCost));
  execution->counts = memory_zeroed(profile->blocks.count, sizeof(Count));
  for (uint32_t scope = 0; scope < profile->scopes.count; scope++) {
    judge_loops(execution, scope);
    add_repetitions(execution, scope);
  }
  free(execution->counts);
  return execution;
}

bool execution_is_chained(Query *query, uint32_t scope, uint32_t block, uint64_t address) {
  return map_get(&execution_of(query)->chained, key_of(scope, block, address));
}

// One is added to each cost, so that there are shares whatever the weights.
static void divide_block(Execution *execution, MetricEntry entry, Sink *sink) {
  uint64_t rest = entry.amount, whole = 0;
  execution->steps.count = 0;
  read_steps(execution, entry.block);
  VECTOR_EACH(step, &execution->steps) whole += cost_of_step(&execution->weights, &step->flow) + 1;
  VECTOR_EACH(step, &execution->steps) {
    entry.address = step->address;
    entry.amount = share_take(&rest, &whole, cost_of_step(&execution->weights, &step->flow) + 1);
    sink->take(sink, &entry);
  }
}

void execution_count(Query *query, const Metric *metric, Sink *sink) {
  (void)metric;
  const Profile *profile = query->profile;
  Execution *execution = execution_of(query);
  uint64_t *sums = query->needs_instructions ? memory_zeroed(profile->blocks.count, sizeof *sums) : NULL;
  for (uint32_t scope = 0; scope < profile->scopes.count; scope++) {
    if (!sink->scopes[scope]) continue;
    for (CountReader reader = counts_read(profile->scopes.items[scope].blocks); counts_next(&reader);) {
      Count count = reader.count;
      const BlockCost *block = &execution->blocks[count.index];
      uint64_t taken = block->always_branches ? count.count : count.taken;
      uint64_t cycles = whole_cycles((unsigned __int128)count.count * block->cost +
                                     (unsigned __int128)taken * execution->weights.of[WEIGHT_TAKEN_BRANCH]);
      if (sums)
        sums[count.index] += cycles;
      else
        sink->take(sink, &(MetricEntry){cycles, scope, .function = profile->blocks.items[count.index].function});
    }
  }
  for (uint32_t i = 0; sums && i < profile->blocks.count; i++)
    if (sums[i])
      divide_block(execution, (MetricEntry){sums[i], .function = profile->blocks.items[i].function, i}, sink);
  free(sums);
  VECTOR_EACH(wait, &execution->waits) if (sink->scopes[wait->scope]) sink->take(sink, wait);
}
