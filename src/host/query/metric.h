// The registry: every metric that a command can show, compare or export, and where each one's amounts come from.
//
// A metric of census's own is one row in metric_table.c, beside its provider. A plug-in's comes from the profile.
#pragma once

#include "profile/profile.h"
#include "x86/classify.h"

typedef struct Metric Metric;
typedef struct Query Query;

typedef enum { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_BYTES } MetricUnit;

typedef enum {
  ADDS_UP,
  ADDS_UP_IN_A_HEAP,  // heaps peak at different moments, so across them the greatest sum stands
  DOES_NOT_ADD_UP,    // an amount is that of a whole call, callees included; a group of calls has the greatest
} MetricSum;

// Which instruction an amount belongs to.
typedef enum {
  SITE_COUNTED,   // the one that the provider names
  SITE_CALL,      // the call that led to its node
  SITE_OWN_CALL,  // the innermost call that the user's code made on the way to its node
  SITE_SHARED,    // that is not known, so a function's amount is shared among its instructions
} MetricSite;

// One amount, with as much of its place as was recorded.
typedef struct {
  uint64_t amount;
  uint32_t scope;
  uint32_t node;             // of the call paths; 0 from count_in_code
  uint32_t function, block;  // that hold the instruction; either may be PROFILE_NONE
  uint64_t address;
  uint32_t heap;  // for ADDS_UP_IN_A_HEAP
} MetricEntry;

// What a sink tells apart. A provider may add up the entries that differ in nothing else.
typedef enum { SINK_OF_ALL, SINK_OF_NODES, SINK_OF_EDGES } SinkDetail;

// Takes the entries of the scopes that it has a flag for.
typedef struct Sink {
  const bool *scopes;
  void (*take)(struct Sink *sink, const MetricEntry *entry);
  SinkDetail detail;  // one of nodes or edges has the query's scopes
} Sink;

typedef void EntryCounter(Query *query, const Metric *metric, Sink *sink);

// A figure for each function, node or group. `inclusive` is NULL where there is none.
typedef struct {
  uint64_t *own, *inclusive;
} Costs;

// A part of a derived metric. Its own metric adds up, and is not derived.
typedef struct {
  const Metric *metric;
  uint64_t weight;
} MetricTerm;

struct Metric {
  const char *name;
  const char *summary;
  const char *remedy;  // how to record it, as in "record with --heap"
  MetricUnit unit;
  MetricSum sum;
  MetricSite site;
  const char *tool;      // "heap", "data" or a plug-in's name; else NULL
  bool is_instructions;  // the blocks and the call paths are both counted in it
  bool varies;           // from run to run, even with --reproducible
  bool is_noisy;         // in the start-up of the system's libraries, with addresses and the lengths of paths
  bool holds_name;       // in limits and comparisons, even against a tool's metric of that name
  unsigned aspects;      // bit N: a gap in Aspect N spoils it, besides those that spoil the whole run

  // The provider. It counts in the code, on the call paths or both, and the query shares out what it leaves open.
  bool (*is_recorded)(const Profile *profile, const Metric *metric, Error *why);
  // What one execution of an instruction adds; for SITE_SHARED, the instruction's weight in the sharing.
  uint32_t (*weigh)(const InstructionClass *class);
  EntryCounter *count_in_code, *count_on_paths;
  // Fills in the figures that the profile keeps for each function, if they answer the query.
  bool (*read_kept)(const Query *query, Costs *costs);
  size_t member;  // for the provider
  // In place of a provider: it is the weighted sum of these, which end with a zeroed one.
  const MetricTerm *terms;

  // Of a metric that the profile describes; else NULL.
  const ProfileMetric *described;
  bool shares_name;  // with another tool's
};

typedef VECTOR(Metric) Metrics;

// census's own and its bundled tools', whether or not a profile has them. NULL from the first index past the last.
const Metric *metric_at(size_t index);
extern const Metric *const instructions_metric, *const calls_metric, *const time_metric, *const allocated_bytes_metric;
// The provider of any metric that a profile describes.
Metric metric_described(const ProfileMetric *described, const Profile *profile);

// The provider of a metric whose `member` is a TallyKind of instructions.
EntryCounter metric_count_tallies;

// Whether --data counted it.
bool metric_is_of_objects(const ProfileMetric *described);

// Whether NAME, TOOL:NAME or TOOL.NAME stands for it, in any letter case and with - or _. census's own have the tool
// "census" too.
bool metric_has_name(const Metric *metric, const char *name);
// The row of that name, or NULL.
const Metric *metric_known(const char *name);
// All that the profile recorded: census's own, then the tools'. The caller frees the vector.
Metrics metrics_recorded(const Profile *profile);
// Sets `chosen` to the one of that name, if there is one. A tool's comes before one of census's. Fails if several tools
// have it.
bool metrics_choose(const Metrics *metrics, const char *name, const Metric **chosen, Error *err);
// The same among those of a profile. If it lacks the metric, err names the option that records it, or else the metrics
// that there are.
bool metric_find(const Profile *profile, const char *name, Metric *metric, Error *err);
// Adds the names of --metric, which are kept in the arena. The list may be NULL.
bool metric_split_list(const char *list, ProfileTexts *names, Arena *arena, Error *err);
// Fails if the metric cannot be divided among lines and instructions.
bool metric_check_lines(const Metric *metric, Error *err);
// Why the metric was not seen whole in those scopes; or NULL.
const char *metric_find_gap(const Metric *metric, const Profile *profile, const bool *scopes);

// NAME, or TOOL:NAME where the name alone would not do. Kept in the arena.
const char *metric_label(const Metric *metric, Arena *arena);
const char *metric_full_name(const Metric *metric, Arena *arena);
// The label with the suffix of its unit, as in time_ns.
const char *metric_key(const Metric *metric, Arena *arena);

static inline bool metric_is_same(const Metric *left, const Metric *right) {
  return left->name == right->name && left->described == right->described;
}
static inline bool metric_is_exact_on_paths(const Metric *metric) {
  for (const MetricTerm *term = metric->terms; term && term->metric; term++)
    if (!metric_is_exact_on_paths(term->metric)) return false;
  return metric->is_instructions || metric->count_on_paths || metric->terms;
}
// Whether instructions have it without the call paths.
static inline bool metric_is_counted_in_code(const Metric *metric) {
  return metric->site == SITE_COUNTED && (metric->count_in_code || !metric->count_on_paths);
}
static inline bool metric_is_of_calls(const Metric *metric) {
  return metric->site == SITE_CALL || metric->site == SITE_OWN_CALL;
}

// Probes count blocks only with --coverage block, and then only those of the probed functions. That is enough to list
// code, but is no count of the run's instructions.
bool profile_check_blocks(const Profile *profile, Error *why);
static inline bool profile_counts_instructions(const Profile *profile) {
  return instructions_metric->is_recorded(profile, instructions_metric, &(Error){0});
}
