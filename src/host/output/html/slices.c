// Offers the costliest ranks, threads, processes and regions, wherever the run has more than one; or a suite's
// benchmarks.
#include "html/slices.h"

#include <string.h>
#include <sys/param.h>

#include "query/benchmarks.h"
#include "query/ranking.h"
#include "query/ranks.h"

enum { MAX_SLICES_OF_A_KIND = 24, MIN_SLICES_OF_A_KIND = 4, BLOCKS_OF_A_KIND = 1 << 20 };
enum { BENCHMARKS_FACTOR = 8 };  // a suite has no other slices, and each of its own is small

// Each slice takes another pass over the profile, so a large one has fewer.
static size_t slice_limit(const Profile *profile) {
  size_t limit = MAX(MIN(BLOCKS_OF_A_KIND / (profile->blocks.count + 1), MAX_SLICES_OF_A_KIND), MIN_SLICES_OF_A_KIND);
  return profile_has_benchmarks(profile) ? BENCHMARKS_FACTOR * limit : limit;
}

typedef struct {
  const char *name, *plural;
  size_t scope_member;  // the offset of its index in a ProfileScope
  char *(*label)(const HtmlPage *page, uint32_t index);
  uint32_t *regrouping;  // leads from that index to its own; or NULL
} SliceKind;

static char *process_label(const HtmlPage *page, uint32_t index) {
  const char *name = page->profile->processes.items[index].name, *label = label_of(&page->labels.of_processes, name);
  return label == name ? memory_format("%s (process %u)", name, index + 1) : memory_format("%s", label);
}

static char *thread_label(const HtmlPage *page, uint32_t index) {
  const ProfileThread *thread = &page->profile->threads.items[index];
  char *process = page->profile->processes.count > 1 ? process_label(page, thread->process) : NULL;
  char *label = memory_format("thread %u: %s (tid %u)%s%s", index + 1, thread->name, thread->tid, process ? " of " : "",
                              process ? process : "");
  free(process);
  return label;
}

static char *region_label(const HtmlPage *page, uint32_t index) {
  const ProfileRegion *region = &page->profile->regions.items[index];
  return memory_format("region %u: %s", region->number, region->name);
}

static char *benchmark_label(const HtmlPage *page, uint32_t index) {
  return memory_format("%s", page->profile->regions.items[index].name);
}

static const SliceKind benchmark_kind = {"benchmark", "benchmarks", offsetof(ProfileScope, region), benchmark_label,
                                         NULL};

static char *rank_label(const HtmlPage *page, uint32_t index) {
  return index < page->profile->ranks.count ? memory_format("rank %u", page->profile->ranks.items[index].number)
                                            : memory_format("no rank");
}

static uint32_t index_in(const ProfileScope *scope, const SliceKind *kind) {
  uint32_t index;
  memcpy(&index, (const char *)scope + kind->scope_member, sizeof index);
  return kind->regrouping ? kind->regrouping[index] : index;
}

typedef struct {
  const HtmlPage *page;
  const bool *scopes;  // those that the page is about
  uint64_t *costs;     // by scope
  Slices slices;
} Slicer;

// Without a kind, it is the whole.
static void add_slice(Slicer *slicer, const SliceKind *kind, uint32_t index) {
  const Profile *profile = slicer->page->profile;
  Slice slice = {(unsigned)slicer->slices.all.count, kind ? kind->plural : "whole",
                 kind ? kind->label(slicer->page, index) : memory_format("everything"),
                 .scopes = memory_zeroed(profile->scopes.count, sizeof(bool)), .divisor = 1};
  for (size_t i = 0; i < profile->scopes.count; i++) {
    if (!slicer->scopes[i] || (kind && index_in(&profile->scopes.items[i], kind) != index)) continue;
    slice.scopes[i] = true;
    slice.instructions += profile->scopes.items[i].instructions;
    slice.cost += slicer->costs[i];
  }
  if (kind == &benchmark_kind) slice.benchmark = &profile->regions.items[index];
  VECTOR_PUSH(&slicer->slices.all, slice);
}

// In millionths of the greater of its two costs.
static uint64_t benchmark_change(const Comparison *comparison, const CostPair *pair) {
  Cost cost = comparison_cost(comparison, comparison_usual_name(comparison));
  uint64_t old = pair_value(pair, SIDE_OLD, cost), new = pair_value(pair, SIDE_NEW, cost);
  return old == new ? 0 : (uint64_t)(1e6 * (double)(MAX(old, new) - MIN(old, new)) / (double)MAX(old, new));
}

// Their totals depend on their laps, and say little.
static void weigh_benchmarks(const Slicer *slicer, uint64_t *weights) {
  const Profile *profile = slicer->page->profile;
  const Comparison *comparison = slicer->page->options->comparison;
  for (size_t i = 0; i < profile->regions.count; i++)
    if (weights[i]) weights[i] = profile->regions.items[i].laps ? 1 + weights[i] / profile->regions.items[i].laps : 0;
  for (size_t i = 0; comparison && i < profile->scopes.count; i++) {
    uint64_t *weight = &weights[profile->scopes.items[i].region];
    if (!*weight) continue;
    uint32_t item = comparison->runs[SIDE_NEW]->item_of[LEVEL_BENCHMARK][i];
    *weight = 1 + benchmark_change(
                      comparison,
                      &comparison->pairs[LEVEL_BENCHMARK].items[comparison->pair_of[SIDE_NEW][LEVEL_BENCHMARK][item]]);
  }
}

static void add_kind(Slicer *slicer, const SliceKind *kind, size_t count) {
  const Profile *profile = slicer->page->profile;
  uint64_t *weights = memory_zeroed(count, sizeof *weights);  // one more than the cost, for those that are chosen
  for (size_t i = 0; i < profile->scopes.count; i++) {
    uint64_t *weight = &weights[index_in(&profile->scopes.items[i], kind)];
    if (slicer->scopes[i]) *weight += slicer->costs[i] + !*weight;
  }
  bool is_suite = kind == &benchmark_kind;
  if (is_suite) weigh_benchmarks(slicer, weights);
  size_t chosen, limit = slice_limit(profile);
  uint32_t *order = rank_costs(weights, count, &chosen);
  for (size_t i = 0; (chosen > 1 || is_suite) && i < chosen && i < limit; i++) add_slice(slicer, kind, order[i]);
  if (chosen > limit)
    VECTOR_PUSH(
        &slicer->slices.notes,
        memory_format("the totals cover all %zu %s, but only the %zu %s can be chosen; for another, use "
                      "`census html --%s`",
                      chosen, kind->plural, limit,
                      is_suite && slicer->page->options->comparison ? "that changed most" : "costliest", kind->name));
  free(order);
  free(weights);
}

static void add_usual_kinds(Slicer *slicer) {
  static const SliceKind thread = {"thread", "threads", offsetof(ProfileScope, thread), thread_label, NULL};
  static const SliceKind process = {"process", "processes", offsetof(ProfileScope, process), process_label, NULL};
  static const SliceKind region = {"region", "regions", offsetof(ProfileScope, region), region_label, NULL};
  const Profile *profile = slicer->page->profile;
  SliceKind rank = {"rank", "ranks", offsetof(ProfileScope, process), rank_label, ranks_of_processes(profile)};
  add_kind(slicer, &rank, profile->ranks.count + 1);
  free(rank.regrouping);
  add_kind(slicer, &process, profile->processes.count);
  // Where no process has two threads, the processes are the threads.
  if (profile->processes.count < profile->threads.count) add_kind(slicer, &thread, profile->threads.count);
  add_kind(slicer, &region, profile->regions.count);
}

Slices slices_make(const HtmlPage *page, Query *query, const Metric *metric) {
  const Profile *profile = page->profile;
  Slicer slicer = {page, query->selection.scopes,
                   .costs = query_by_scope(query, metric, (Grouping){.count = profile->scopes.count})};
  add_slice(&slicer, NULL, 0);
  if (profile_has_benchmarks(profile))
    add_kind(&slicer, &benchmark_kind, profile->regions.count);
  else
    add_usual_kinds(&slicer);
  size_t count = slicer.slices.all.count - 1;
  for (size_t i = 1; i <= count; i++)
    slicer.slices.all.items[i].divisor = profile_has_benchmarks(profile) ? (count + 1) / 2 : 2 * count;
  free(slicer.costs);
  return slicer.slices;
}

void slices_free(Slices *slices) {
  VECTOR_EACH(slice, &slices->all) {
    free(slice->label);
    free(slice->scopes);
  }
  VECTOR_EACH(note, &slices->notes) free((char *)*note);
  VECTOR_FREE(&slices->all);
  VECTOR_FREE(&slices->notes);
}
