// An event costs its weight. A load that feeds its own address pays more, and only the code knows which those are.
#include "query/cycles/metrics.h"

#include <sys/param.h>

#include "profile/events.h"
#include "query/cycles/execution.h"

enum {
  FIRST_LEVEL_EVENTS = L1D_MISSES,
  SECOND_LEVEL_EVENTS = L2_MISSES | 1 << EVENT_L2_STREAMED,
  LAST_LEVEL_EVENTS = LL_MISSES | 1 << EVENT_LL_STREAMED,
  MEMORY_EVENTS =
      1 << EVENT_L1I_MISS | FIRST_LEVEL_EVENTS | SECOND_LEVEL_EVENTS | LAST_LEVEL_EVENTS | 1 << EVENT_TLB_MISS,
  CALL_EVENTS = 1 << EVENT_SYSCALL | 1 << EVENT_SLOW_SYSCALL | 1 << EVENT_SPAWN | 1 << EVENT_COPIED_LINE,
  KERNEL_EVENTS = CALL_EVENTS | 1 << EVENT_PAGE_FAULT,
  ALL_EVENTS = (1 << EVENT_KINDS) - 1,
};

// What each event adds to a metric, in hundredths.
typedef struct {
  uint64_t of[EVENT_KINDS];
  Events events;
  bool is_for_chained;
} Rates;

bool cycles_are_recorded(const Profile *profile, const Metric *metric, Error *why) {
  return profile->plan.cycles || error_set(why, "this profile has no metric '%s'; %s", metric->name, metric->remedy);
}

static uint64_t amount_of(const EventCounts *counts, const Rates *rates) {
  uint64_t sum = 0;
  for (Events left = counts->events & rates->events; left; left &= left - 1) {
    Event event = __builtin_ctz(left);
    sum += counts->amounts[event] * (rates->of[event] / CENTICYCLES);
  }
  return sum;
}

static void note_damage(Query *query) {
  error_set(&query->failure, "this profile is corrupt (its events are malformed); record again");
}

static void count_in_code(Query *query, const Rates *rates, Sink *sink) {
  const Profile *profile = query->profile;
  VECTOR_EACH(scope, &profile->events) {
    Unpacker unpacker = unpack(scope->in_code);
    for (EventCounts counts; sink->scopes[scope->scope] && event_counts_unpack(&unpacker, &counts);) {
      MetricEntry entry = {amount_of(&counts, rates), scope->scope, 0, PROFILE_NONE, .block = PROFILE_NONE};
      unpacker.failed |= counts.place > profile->blocks.count;
      if (!entry.amount || unpacker.failed) continue;
      if (counts.place) {
        const ProfileBlock *block = &profile->blocks.items[entry.block = (uint32_t)counts.place - 1];
        entry.function = block->function;
        entry.address = block->address + MIN(counts.offset, block->size - 1);
      }
      if (!rates->is_for_chained || execution_is_chained(query, entry.scope, entry.block, entry.address))
        sink->take(sink, &entry);
    }
    if (unpacker.failed) note_damage(query);
  }
}

static void count_on_paths(Query *query, const Rates *rates, Sink *sink) {
  size_t node_count = query_paths(query)->nodes.count;
  VECTOR_EACH(scope, &query->profile->events) {
    Unpacker unpacker = unpack(scope->on_paths);
    for (EventCounts counts; sink->scopes[scope->scope] && event_counts_unpack(&unpacker, &counts);) {
      uint64_t amount = amount_of(&counts, rates);
      unpacker.failed |= counts.place >= node_count;
      if (amount && !unpacker.failed)
        sink->take(sink, &(MetricEntry){amount, scope->scope, (uint32_t)counts.place, .function = PROFILE_NONE});
    }
    if (unpacker.failed) note_damage(query);
  }
}

static Rates rates_of(const Metric *metric, const Weights *weights) {
  Rates rates = {.events = (Events)metric->member};
  for (Event event = 0; event < EVENT_KINDS; event++) rates.of[event] = weights ? weights->of[event] : CENTICYCLES;
  return rates;
}

void cycles_count_events_in_code(Query *query, const Metric *metric, Sink *sink) {
  Rates rates = rates_of(metric, NULL);
  count_in_code(query, &rates, sink);
}

void cycles_count_events_on_paths(Query *query, const Metric *metric, Sink *sink) {
  Rates rates = rates_of(metric, NULL);
  count_on_paths(query, &rates, sink);
}

static void weigh_in_code(Query *query, const Metric *metric, Sink *sink) {
  Rates rates = rates_of(metric, &query->cycle_weights);
  count_in_code(query, &rates, sink);
}

static void weigh_on_paths(Query *query, const Metric *metric, Sink *sink) {
  Rates rates = rates_of(metric, &query->cycle_weights);
  count_on_paths(query, &rates, sink);
}

// What is left of the whole latency.
static void weigh_chained(Query *query, const Metric *metric, Sink *sink) {
  static const Weight whole[EVENT_KINDS] = {
      [EVENT_L1D_MISS] = WEIGHT_L2_LATENCY,          [EVENT_L2_MISS] = WEIGHT_LL_LATENCY,
      [EVENT_L2_OVERLAPPED] = WEIGHT_LL_LATENCY,     [EVENT_LL_MISS] = WEIGHT_MEMORY_LATENCY,
      [EVENT_LL_OVERLAPPED] = WEIGHT_MEMORY_LATENCY, [EVENT_TLB_MISS] = WEIGHT_WALK_LATENCY};
  const uint64_t *of = query->cycle_weights.of;
  Rates rates = {.events = (Events)metric->member, .is_for_chained = true};
  for (Event event = 0; event < EVENT_KINDS; event++) {
    rates.of[event] = whole[event] ? of[whole[event]] - MIN(of[whole[event]], of[event]) : 0;
    if (!rates.of[event]) rates.events &= ~(1U << event);
  }
  if (rates.events) count_in_code(query, &rates, sink);
}

// A note says that this is shared out among call paths.
#define SHARED_PART "part of cycles"
#define WEIGHED(events) \
  { &(const Metric){"events", .count_in_code = weigh_in_code, .count_on_paths = weigh_on_paths, .member = (events)}, 1 }
#define CHAINED(events) \
  { &(const Metric){SHARED_PART, .count_in_code = weigh_chained, .member = (events)}, 1 }
#define EXECUTED \
  { &(const Metric){SHARED_PART, .count_in_code = execution_count}, 1 }

const MetricTerm cycle_terms[] = {EXECUTED, WEIGHED(ALL_EVENTS), CHAINED(MEMORY_EVENTS), {0}};
const MetricTerm execution_terms[] = {EXECUTED, {0}};
const MetricTerm memory_terms[] = {WEIGHED(MEMORY_EVENTS), CHAINED(MEMORY_EVENTS), {0}};
const MetricTerm branch_terms[] = {WEIGHED(BRANCH_MISSES), {0}};
const MetricTerm kernel_terms[] = {WEIGHED(KERNEL_EVENTS), {0}};

#define CAUSE(name, events)                                                   \
  {                                                                           \
    name, .is_recorded = cycles_are_recorded, .terms = (const MetricTerm[]) { \
      WEIGHED(events), CHAINED(events), { 0 }                                 \
    }                                                                         \
  }

const Metric cycle_causes[CYCLE_CAUSES] = {
    {"execution", .is_recorded = cycles_are_recorded, .terms = execution_terms},
    CAUSE("instruction cache misses", 1 << EVENT_L1I_MISS),
    CAUSE("first-level misses", FIRST_LEVEL_EVENTS),
    CAUSE("second-level misses", SECOND_LEVEL_EVENTS),
    CAUSE("last-level misses", LAST_LEVEL_EVENTS),
    CAUSE("TLB misses", 1 << EVENT_TLB_MISS),
    CAUSE("mispredicted branches", BRANCH_MISSES),
    CAUSE("page faults", 1 << EVENT_PAGE_FAULT),
    CAUSE("system calls", CALL_EVENTS),
};

static const struct {
  const char *metric, *name;
} PARTS[CYCLE_PARTS] = {{"execution_cycles", "execution"},
                        {"memory_cycles", "memory"},
                        {"branch_cycles", "branches"},
                        {"kernel_cycles", "kernel"}};

const Metric *cycle_part_metric(CyclePart part) { return metric_known(PARTS[part].metric); }
const char *cycle_part_name(CyclePart part) { return PARTS[part].name; }

Filter cycles_prefer(const Profile *profile, Filter filter) {
  if (!filter.metrics && profile->plan.cycles) filter.metrics = "cycles,instructions";
  return filter;
}
