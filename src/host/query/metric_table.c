// The providers, and the table of metrics.
#include <string.h>

#include "profile/counts.h"
#include "profile/heap.h"
#include "query/cycles/metrics.h"
#include "query/heap/sums.h"
#include "query/query.h"

// Counts of blocks, and tallies.

#define NO_COUNTS "this profile has no instruction counts, because it comes from probes; record without --probe"

static bool has_counts(const Profile *profile, const Metric *metric, Error *why) {
  (void)metric;
  return !profile_is_probed(profile) || error_set(why, NO_COUNTS);
}

bool profile_check_blocks(const Profile *profile, Error *why) {
  return !profile_is_probed(profile) || profile->plan.coverage == COVERAGE_BLOCK ||
         error_set(why, NO_COUNTS ", or with --coverage block");
}

static bool read_kept_instructions(const Query *query, Costs *costs) {
  if (!query_has_all_scopes(query)) return false;
  for (size_t i = 0; i < query->profile->functions.count; i++) {
    costs->own[i] = query->profile->functions.items[i].instructions;
    if (costs->inclusive) costs->inclusive[i] = query->profile->functions.items[i].inclusive;
  }
  return true;
}

static uint32_t weigh_syscalls(const InstructionClass *class) { return (class->traits & CLASS_SYSCALL) != 0; }
static uint32_t weigh_branches(const InstructionClass *class) { return (class->traits & CLASS_BRANCH) != 0; }
static uint32_t weigh_flops(const InstructionClass *class) { return class->flops; }
static uint32_t weigh_read_bytes(const InstructionClass *class) {
  return (uint32_t) class->read_count * class->read_size;
}
static uint32_t weigh_written_bytes(const InstructionClass *class) { return class->write_size; }

// A REP instruction accesses memory when it repeats, not when it runs.
static uint32_t reads_of(const InstructionClass *class) { return class->read_count; }
static uint32_t writes_of(const InstructionClass *class) { return class->write_size != 0; }
static uint32_t weigh_reads(const InstructionClass *class) { return class->traits & CLASS_REP ? 0 : reads_of(class); }
static uint32_t weigh_writes(const InstructionClass *class) { return class->traits & CLASS_REP ? 0 : writes_of(class); }

// A metric with a weight counts each repetition as one execution of the instruction without its prefix.
void metric_count_tallies(Query *query, const Metric *metric, Sink *sink) {
  const Profile *profile = query->profile;
  for (uint32_t scope = 0; scope < profile->scopes.count; scope++) {
    if (!sink->scopes[scope]) continue;
    for (CountReader reader = counts_read(profile->scopes.items[scope].tallies); counts_next(&reader);) {
      const ProfileTally *tally = &profile->tallies.items[reader.count.index];
      if (tally->kind != metric->member) continue;
      MetricEntry entry = {reader.count.count, scope, .function = PROFILE_NONE, tally->block, tally->subject};
      if (tally->block != PROFILE_NONE) entry.function = profile->blocks.items[tally->block].function;
      if (metric->weigh) {
        InstructionClass class = query_class_of_tally(query, tally);
        class.traits &= ~CLASS_REP;
        entry.amount *= metric->weigh(&class);
      }
      sink->take(sink, &entry);
    }
  }
}

// Calls.

static bool has_paths(const Profile *profile, const Metric *metric, Error *why) {
  (void)metric;
  return paths_are_recorded(profile, why);
}

// GCC splits f into a head and f.part.0. Going from one to the other is no call in the source.
static bool enters_own_part(const Query *query, const PathEdge *edge) {
  const ProfileFunction *functions = query->profile->functions.items;
  return edge->caller != PROFILE_NONE && edge->callee != PROFILE_NONE &&
         query->source_functions[edge->caller] == query->source_functions[edge->callee] &&
         strstr(functions[edge->callee].names.symbol, ".part.") &&
         !strstr(functions[edge->caller].names.symbol, ".part.");
}

static void count_calls_in_scopes(Query *query, const bool *is_no_call, Sink *sink) {
  const Paths *paths = query_paths(query);
  for (uint32_t scope = 0; scope < query->profile->scopes.count; scope++) {
    if (!sink->scopes[scope]) continue;
    for (CountReader reader = counts_read(query->profile->scopes.items[scope].paths); counts_next(&reader);) {
      Count count = reader.count;
      if (count.taken && count.index < paths->nodes.count && !is_no_call[paths->nodes.items[count.index].edge])
        sink->take(sink, &(MetricEntry){count.taken, scope, .node = count.index});
    }
  }
}

static void count_merged_calls(const Paths *paths, const bool *is_no_call, Sink *sink) {
  MetricEntry *of_edges = memory_zeroed(paths->edges.count, sizeof *of_edges);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    uint32_t edge = paths->nodes.items[node].edge;
    if (!paths->calls[node] || is_no_call[edge]) continue;
    if (sink->detail == SINK_OF_NODES) {
      sink->take(sink, &(MetricEntry){paths->calls[node], .node = node});
    } else {
      of_edges[edge].amount += paths->calls[node];
      of_edges[edge].node = node;
    }
  }
  for (size_t i = 0; i < paths->edges.count; i++)
    if (of_edges[i].amount) sink->take(sink, &of_edges[i]);
  free(of_edges);
}

static void count_calls(Query *query, const Metric *metric, Sink *sink) {
  (void)metric;
  const Paths *paths = query_paths(query);
  bool *is_no_call = memory_zeroed(paths->edges.count, sizeof *is_no_call);
  for (size_t i = 0; query->source_functions && i < paths->edges.count; i++)
    is_no_call[i] = enters_own_part(query, &paths->edges.items[i]);
  // Once the paths are weighed, --own-code may have changed their calls.
  bool are_changed = query->selection.owners || (query->lender && query->lender->selection.owners);
  if (sink->detail != SINK_OF_ALL && !are_changed)
    count_merged_calls(paths, is_no_call, sink);
  else
    count_calls_in_scopes(query, is_no_call, sink);
  free(is_no_call);
}

static bool read_kept_calls(const Query *query, Costs *costs) {
  if (!query_has_all_scopes(query) || costs->inclusive || query->source_functions) return false;
  for (size_t i = 0; i < query->profile->functions.count; i++) costs->own[i] = query->profile->functions.items[i].calls;
  return true;
}

// Times. An amount leaves out the timed functions that were called.

static bool has_times(const Profile *profile, const Metric *metric, Error *why) {
  return profile->timers.count || profile_is_probed(profile) ||
         error_set(why, "this profile has no times; %s, and select a function that runs", metric->remedy);
}

static void count_function_times(Query *query, const Metric *metric, Sink *sink) {
  (void)metric;
  VECTOR_EACH(timer, &query->profile->timers) {
    if (timer->kind == TIMER_FUNCTION && sink->scopes[timer->scope])
      sink->take(sink, &(MetricEntry){timer->self_time_ns, timer->scope, .function = timer->function});
  }
}

static void count_path_times(Query *query, const Metric *metric, Sink *sink) {
  (void)metric;
  const Paths *paths = query_paths(query);
  VECTOR_EACH(timer, &query->profile->timers) {
    if (timer->kind == TIMER_PATH && sink->scopes[timer->scope] && timer->address < paths->nodes.count)
      sink->take(sink, &(MetricEntry){timer->self_time_ns, timer->scope, .node = (uint32_t)timer->address});
  }
}

// The heap. An amount is the own cost of an allocator's node.

static bool has_heap(const Profile *profile, const Metric *metric, Error *why) {
  return profile_has_heap(profile) || error_set(why, "this profile has no heap; %s", metric->remedy);
}

static bool has_leak_scan(const Profile *profile, const Metric *metric, Error *why) {
  return has_heap(profile, metric, why) &&
         (heap_sum_all(profile, NULL, NULL).is_judged ||
          error_set(why, "this run was not scanned for leaks; `census heap` says why"));
}

static void count_heap(Query *query, const Metric *metric, Sink *sink) {
  size_t node_count = query_paths(query)->nodes.count;
  VECTOR_EACH(site, &query->profile->heap_sites) {
    MetricEntry entry = {.scope = site->scope, .node = site->node, .heap = site->heap};
    memcpy(&entry.amount, (const char *)&site->figures + metric->member, sizeof entry.amount);
    if (site->node >= node_count)
      error_set(&query->failure, "this profile is corrupt (its heap is malformed); record again");
    else if (sink->scopes[site->scope])
      sink->take(sink, &entry);
  }
}

// What --data and plug-ins charged to contexts.

static bool is_described(const Profile *profile, const Metric *metric, Error *why) {
  (void)profile;
  return metric->described || error_set(why, "this profile has no metric '%s'; %s", metric->name, metric->remedy);
}

static const char data_tool[] = "data";

bool metric_is_of_objects(const ProfileMetric *described) { return strcmp(described->tool, data_tool) == 0; }

static void count_charges(Query *query, const Metric *metric, Sink *sink) {
  const Contexts *contexts = query_contexts(query);
  VECTOR_EACH(charge, &contexts->charges) {
    const Context *context = &contexts->all.items[charge->context];
    if (charge->metric == metric->member && sink->scopes[context->scope])
      sink->take(sink, &(MetricEntry){charge->amount, context->scope, context->node, context->function,
                                      .address = context->address});
  }
}

#define OF_BLOCKS .remedy = "record without --probe", .is_recorded = has_counts
#define OF_WORK OF_BLOCKS, .is_noisy = true
#define OF_REPETITIONS .count_in_code = metric_count_tallies, .member = TALLY_REP_ITERATIONS
#define OF_MODEL .remedy = "record with --cycles", .is_recorded = cycles_are_recorded, .is_noisy = true
#define OF_EVENTS(events)                                                                                 \
  OF_MODEL, .count_in_code = cycles_count_events_in_code, .count_on_paths = cycles_count_events_on_paths, \
            .member = (events)
#define OF_HEAP(figure)                                                                                \
  .remedy = "record with --heap", .tool = "heap", .site = SITE_OWN_CALL, .count_on_paths = count_heap, \
  .member = offsetof(HeapFigures, figure)
#define OF_ALLOCATIONS(figure) OF_HEAP(figure), .is_recorded = has_heap, .aspects = 1 << ASPECT_ALLOCATIONS
#define OF_DATA .remedy = "record with --data", .tool = data_tool, .site = SITE_SHARED, .is_recorded = is_described
#define OF_TOOL(its_name) .remedy = "record with --tool " its_name, .tool = (its_name), .is_recorded = is_described

static const Metric metrics[] = {
    {"instructions", "instructions that ran", OF_WORK, .is_instructions = true, .holds_name = true,
     .read_kept = read_kept_instructions},
    {"time", "time in the timed functions", "record with --time", UNIT_NANOSECONDS, .site = SITE_SHARED, .varies = true,
     .aspects = 1 << ASPECT_TIMES, .is_recorded = has_times, .count_in_code = count_function_times,
     .count_on_paths = count_path_times},
    {"calls", "calls of functions", "record without --flat", .site = SITE_CALL, .is_recorded = has_paths,
     .count_on_paths = count_calls, .read_kept = read_kept_calls, .holds_name = true},
    {"allocations", "heap blocks that were allocated", OF_ALLOCATIONS(allocations), .holds_name = true},
    {"bytes", "bytes that were allocated", OF_ALLOCATIONS(bytes), .unit = UNIT_BYTES, .holds_name = true},
    {"peak_bytes", "bytes that were held when the heap was at its peak", OF_ALLOCATIONS(peak_bytes), .unit = UNIT_BYTES,
     .sum = ADDS_UP_IN_A_HEAP, .holds_name = true},
    {"temporary", "heap blocks that were freed before the next allocation", OF_ALLOCATIONS(temporary)},
    {"lost_bytes", "bytes that leaked", OF_HEAP(lost_bytes), .unit = UNIT_BYTES, .is_recorded = has_leak_scan,
     .aspects = 1 << ASPECT_ALLOCATIONS | 1 << ASPECT_LEAKS},
    {"rep_iterations", "repetitions of REP string instructions", OF_WORK, OF_REPETITIONS, .holds_name = true},
    {"syscalls", "system calls", OF_BLOCKS, .weigh = weigh_syscalls},
    {"memory_reads", "reads of memory", OF_WORK, .weigh = weigh_reads, OF_REPETITIONS},
    {"memory_writes", "writes to memory", OF_WORK, .weigh = weigh_writes, OF_REPETITIONS},
    {"branches", "jumps, calls and returns, taken or not", OF_WORK, .weigh = weigh_branches},
    {"flops", "floating-point operations", OF_BLOCKS, .weigh = weigh_flops},
    {"cycles", "estimated time, on a fixed model of a machine", OF_MODEL, .terms = cycle_terms},
    {"execution_cycles", "cycles of the instructions themselves", OF_MODEL, .terms = execution_terms},
    {"memory_cycles", "cycles lost to misses of the caches and the TLB", OF_MODEL, .terms = memory_terms},
    {"branch_cycles", "cycles lost to mispredicted branches", OF_MODEL, .terms = branch_terms},
    {"kernel_cycles", "cycles of system calls and page faults", OF_MODEL, .terms = kernel_terms},
    {"l1i_misses", "misses of the first-level instruction cache", OF_EVENTS(1 << EVENT_L1I_MISS)},
    {"l1d_misses", "misses of the first-level data cache", OF_EVENTS(L1D_MISSES)},
    {"l2_misses", "misses of the second level that were not prefetched", OF_EVENTS(L2_MISSES)},
    {"ll_misses", "misses of the last level that were not prefetched", OF_EVENTS(LL_MISSES)},
    {"tlb_misses", "misses of the TLB", OF_EVENTS(1 << EVENT_TLB_MISS)},
    {"branch_misses", "mispredicted branches and returns", OF_EVENTS(BRANCH_MISSES)},
    {"page_faults", "first touches of pages", OF_EVENTS(1 << EVENT_PAGE_FAULT)},
    {"bytes_read", "bytes that were read", OF_DATA, .weigh = weigh_read_bytes},
    {"bytes_written", "bytes that were written", OF_DATA, .weigh = weigh_written_bytes},
    {"dead_bytes", "bytes that were written and never read", OF_TOOL("dead-stores")},
    {"silent_bytes", "bytes that were written with the value that they had", OF_TOOL("silent-stores")},
    {"redundant_bytes", "bytes that were read again unchanged", OF_TOOL("redundant-loads")},
    {"footprint", "different bytes that a call touched", OF_TOOL("footprint")},
    {"accessed_bytes", "bytes that were read or written", OF_TOOL("footprint")},
    {"reuses", "accesses to memory that was used before", OF_TOOL("reuse")},
};

const Metric *const instructions_metric = &metrics[0], *const time_metric = &metrics[1],
                    *const calls_metric = &metrics[2], *const allocated_bytes_metric = &metrics[4];

const Metric *metric_at(size_t index) { return index < COUNT_OF(metrics) ? &metrics[index] : NULL; }

Metric metric_described(const ProfileMetric *described, const Profile *profile) {
  Metric metric = {described->name, .remedy = "record with its --tool", .tool = described->tool,
                   .is_recorded = is_described};
  for (const Metric *row = metrics; row < metrics + COUNT_OF(metrics); row++)
    if (row->is_recorded == is_described && !strcmp(row->tool, metric.tool) && !strcmp(row->name, metric.name))
      metric = *row;
  metric.unit = described->unit && strcmp(described->unit, "bytes") == 0 ? UNIT_BYTES : UNIT_COUNT;
  metric.sum = described->kind == METRIC_WHOLE ? DOES_NOT_ADD_UP : ADDS_UP;
  metric.count_on_paths = count_charges;
  metric.aspects = 1 << ASPECT_ACCESSES;
  metric.member = (size_t)(described - profile->metrics.items);
  metric.described = described;
  VECTOR_EACH(other, &profile->metrics) metric.shares_name |= other != described && !strcmp(other->name, metric.name);
  return metric;
}
