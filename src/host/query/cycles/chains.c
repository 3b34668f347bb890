// Runs the steps on a core of unlimited width. Values pass through registers and the flags, and through memory where a
// store and a load name it alike.
#include "query/cycles/chains.h"

#include <sys/param.h>

#include "base/machine.h"

enum { LOAD_CYCLES = 4, VECTOR_LOAD_CYCLES = 7, SLOTS = 16, WARM_LAPS = 2, TIMED_LAPS = 4, MAX_FOLLOWED_LOADS = 64 };

enum { STALL_CYCLES = 16, STALL_STEPS = 24 };  // a store further back than that has reached the cache

static const uint64_t KEPT_BY_CALLS = 1 << RBX | 1 << RSP | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15;

typedef struct {
  uint32_t ready;
  uint32_t maker;  // the number of the run of a step that made it, from 1
  uint64_t loads;  // a bit for each load that it depends on
} Value;

typedef struct {
  uint8_t base;
  int64_t displacement;
  Value value;
} Slot;

typedef struct {
  Value holders[HOLDERS];
  Slot slots[SLOTS];
  uint32_t runs;
} Values;

static Value later(Value left, Value right) {
  Value result = right.ready > left.ready ? right : left;
  result.loads = left.loads | right.loads;
  return result;
}

static Value latest_of(const Values *values, uint64_t holders) {
  Value result = {0};
  for (; holders; holders &= holders - 1) result = later(result, values->holders[__builtin_ctzll(holders)]);
  return result;
}

// NULL if the address has an index.
static Slot *slot_of(Values *values, const DataFlow *flow) {
  if (!flow->has_memory || flow->is_indexed) return NULL;
  return &values->slots[((uint64_t)flow->displacement / 4 + (uint64_t)flow->base * 5) % SLOTS];
}

static Value loaded(Values *values, const DataFlow *flow, uint64_t own_bit, bool *is_chained) {
  Value value = latest_of(values, flow->address_reads);
  *is_chained |= (value.loads & own_bit) != 0;
  const Slot *slot = slot_of(values, flow);
  if (slot && slot->base == flow->base && slot->displacement == flow->displacement) value = later(value, slot->value);
  value.ready += flow->writes >> HOLDER_VECTOR & UINT32_MAX ? VECTOR_LOAD_CYCLES : LOAD_CYCLES + flow->is_indexed;
  value.loads |= own_bit;
  return value;
}

static void write_result(Values *values, const DataFlow *flow, Value result) {
  Slot *slot = flow->writes_memory ? slot_of(values, flow) : NULL;
  if (slot) *slot = (Slot){flow->base, flow->displacement, result};
  for (uint64_t left = flow->writes; left; left &= left - 1) values->holders[__builtin_ctzll(left)] = result;
  for (slot = values->slots; (flow->writes & ALL_REGISTERS) && slot < values->slots + SLOTS; slot++)
    if (flow->writes >> slot->base & 1) slot->value = (Value){0};
  for (unsigned holder = 0; flow->is_call && holder < HOLDERS; holder++)
    if (!(KEPT_BY_CALLS >> holder & 1)) values->holders[holder] = (Value){.loads = holder == RAX ? result.loads : 0};
}

// Returns when its result is ready, and the run that it waited for.
static Value run_step(Values *values, const DataFlow *flow, uint64_t own_bit, bool *is_chained) {
  Value input = latest_of(values, flow->reads);
  if (flow->reads_memory) input = later(input, loaded(values, flow, own_bit, is_chained));
  input.ready += flow->timing.latency;
  write_result(values, flow, (Value){input.ready, ++values->runs, input.loads});
  return input;
}

uint32_t chains_longest(const ChainSteps *steps) {
  Values values = {0};
  uint32_t longest = 0;
  VECTOR_EACH(step, steps) {
    uint32_t ready = run_step(&values, &step->flow, 0, &(bool){0}).ready;
    longest = MAX(longest, ready);
  }
  return longest;
}

static bool is_stalled(const ChainStep *first, const ChainStep *step) {
  const DataFlow *load = &step->flow;
  if (!load->reads_memory || load->is_indexed) return false;
  for (const ChainStep *end = step; end > first && step - end < STALL_STEPS; end--) {
    const DataFlow *store = &end[-1].flow;
    bool moves_stack = store->action == DATA_PUSHES || store->action == DATA_POPS;
    if ((store->writes | (uint64_t)moves_stack << RSP) & load->address_reads) return false;
    if (!store->writes_memory || store->is_indexed || store->base != load->base) continue;
    int64_t offset = (int64_t)((uint64_t)load->displacement - (uint64_t)store->displacement);
    if (offset < store->bytes && offset > -load->bytes) return offset < 0 || offset + load->bytes > store->bytes;
  }
  return false;
}

uint32_t chains_stalls(const ChainSteps *steps) {
  VECTOR_EACH(step, steps) if (is_stalled(steps->items, step)) return STALL_CYCLES;
  return 0;
}

uint64_t chains_follow_lap(ChainSteps *steps) {
  Values values = {0};
  size_t count = steps->count;
  Value *runs = memory_zeroed((WARM_LAPS + TIMED_LAPS) * count + 1, sizeof *runs);
  for (size_t lap = 0; lap < WARM_LAPS + TIMED_LAPS; lap++) {
    size_t loads = 0;
    VECTOR_EACH(step, steps) {
      uint64_t bit = step->flow.reads_memory && loads < MAX_FOLLOWED_LOADS ? (uint64_t)1 << loads++ : 0;
      Value run = run_step(&values, &step->flow, bit, &step->is_chained);
      runs[values.runs] = run;
    }
  }
  uint32_t growth = 0, last = 0;
  for (uint32_t run = values.runs; run > values.runs - count; run--) {
    uint32_t earlier = runs[run - TIMED_LAPS * count].ready, own = runs[run].ready - MIN(runs[run].ready, earlier);
    if (own <= growth) continue;
    growth = own;
    last = run;
  }
  for (uint32_t run = last; run > WARM_LAPS * count; run = runs[run].maker)
    steps->items[(run - 1) % count].critical_cycles += runs[run].ready - runs[runs[run].maker].ready;
  free(runs);
  return (uint64_t)growth * CENTICYCLES / TIMED_LAPS;
}
