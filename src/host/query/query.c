// Chooses a query's metrics, and unpacks the parts of the profile as they are needed.
#include "query/query.h"

static bool add_named(Query *query, const char *name, QueryKind kind, Error *err) {
  Metric metric;
  if (!metric_find(query->profile, name, &metric, err)) return false;
  if (kind == QUERY_OF_CODE && !metric_check_lines(&metric, err)) return false;
  VECTOR_EACH(earlier, &query->metrics) if (metric_is_same(earlier, &metric)) return true;
  VECTOR_PUSH(&query->metrics, metric);
  return true;
}

static bool choose_metrics(Query *query, const char *list, QueryKind kind, Error *err) {
  ProfileTexts names = {0};
  bool done = metric_split_list(list, &names, &query->notes->arena, err);
  VECTOR_EACH(name, &names) done = done && add_named(query, *name, kind, err);
  VECTOR_FREE(&names);
  if (!done || (kind == QUERY_OF_CODE && !profile_check_blocks(query->profile, err))) return false;
  query->is_named = list;
  query->shown = list ? query->metrics.count : 1;
  bool has_counts = profile_counts_instructions(query->profile);
  if (!has_counts && kind == QUERY_OF_CODE) table_note(query->notes, "only the probed functions are counted");
  if (list) return true;
  if (has_counts || kind == QUERY_OF_CODE) {
    VECTOR_PUSH(&query->metrics, *instructions_metric);
  } else {
    VECTOR_PUSH(&query->metrics, *time_metric);
    VECTOR_PUSH(&query->metrics, *calls_metric);  // a short call may take no time
  }
  return true;
}

// Those of the file, or else the profile's. A command opens many queries, and the file may be a pipe.
static bool choose_weights(const Profile *profile, const char *path, Weights *weights, Error *err) {
  static const char *read_path;
  static Weights read;
  if (path && path != read_path) {
    read = weights_usual();
    if (!weights_read_file(&read, path, err)) return false;
    read_path = path;
  }
  *weights = path ? read : weights_read_words(profile->options.items, profile->options.count);
  return !path || profile->plan.cycles || error_set(err, "--weights needs a profile that was recorded with --cycles");
}

bool query_open(const Profile *profile, const Filter *filter, QueryKind kind, Table *notes, Query *query, Error *err) {
  *query = (Query){.profile = profile, .notes = notes};
  return choose_metrics(query, filter->metrics, kind, err) &&
         choose_weights(profile, filter->weights, &query->cycle_weights, err) &&
         selection_make(profile, filter, kind == QUERY_OF_SYSCALLS, &query->selection, notes, err);
}

void query_costs_free(Costs *costs) {
  free(costs->own);
  free(costs->inclusive);
  *costs = (Costs){0};
}

void query_close_paths(Query *query) {
  for (size_t i = 0; query->on_paths && i < query->metrics.count; i++) {
    if (query->on_paths[i].own == query->selection.paths.instructions) query->on_paths[i].own = NULL;
    query_costs_free(&query->on_paths[i]);
  }
  free(query->on_paths);
  free(query->own_calls);
  query_forget_below(query);
  contexts_free(&query->contexts);
  if (query->lender && query->lender->selection.paths.calls == query->selection.paths.calls)
    query->selection.paths = (Paths){0};
  paths_free(&query->selection.paths);
  query->on_paths = NULL;
  query->own_calls = NULL;
  query->has_contexts = false;
}

void query_free(Query *query) {
  query_close_paths(query);
  free(query->block_counts);
  VECTOR_EACH(weights, &query->weights) free(weights->of_blocks);
  VECTOR_FREE(&query->weights);
  classified_free(&query->own_classified);
  if (query->execution) query->free_execution(query->execution);
  ownership_free(&query->ownership);
  copies_free(&query->copies);
  selection_free(&query->selection);
  VECTOR_FREE(&query->metrics);
  *query = (Query){0};
}

bool query_is_sound(const Query *query, Error *err) {
  return !query->failure.text[0] || error_set(err, "%s", query->failure.text);
}

const Paths *query_paths(Query *query) {
  Paths *paths = &query->selection.paths;
  if (query->lender && query->lender->selection.paths.nodes.count) *paths = query->lender->selection.paths;
  if (paths->nodes.count || selection_open_paths(query->profile, &query->selection, &query->failure)) return paths;
  paths_free(paths);
  VECTOR_PUSH(&paths->edges, (PathEdge){.caller = PROFILE_NONE, .callee = PROFILE_NONE});
  VECTOR_PUSH(&paths->nodes, (PathNode){.end = 1});
  paths->instructions = memory_zeroed(1, sizeof(uint64_t));
  paths->calls = memory_zeroed(1, sizeof(uint64_t));
  return paths;
}

const Contexts *query_contexts(Query *query) {
  if (!query->has_contexts && !contexts_open(query->profile, query_paths(query), &query->contexts, &query->failure))
    contexts_free(&query->contexts);
  query->has_contexts = true;
  return &query->contexts;
}

const BlockCount *query_block_counts(Query *query) {
  if (!query->block_counts)
    query->block_counts = selection_block_counts(query->profile, &(Selection){.scopes = query->selection.scopes});
  return query->block_counts;
}

const ClassifiedCode *query_classified_code(Query *query) {
  if (query->lender) return query_classified_code(query->lender);
  if (query->classified) return query->classified;
  query->own_classified = classified_make(query->profile, false);
  return query->classified = &query->own_classified;
}

const Ownership *query_ownership(Query *query) {
  if (!query->ownership.profile) query->ownership = ownership_find(query->profile);
  return &query->ownership;
}

const Copies *query_copies(Query *query) {
  if (!query->copies.profile) query->copies = copies_find(query->profile);
  return &query->copies;
}

InstructionClass query_class_of_tally(Query *query, const ProfileTally *tally) {
  uint32_t class = classified_tally_class(query_classified_code(query), tally);
  return class == PROFILE_NONE ? (InstructionClass){0} : query_classified_code(query)->classes.items[class];
}

static uint64_t *weigh_blocks(const ClassifiedCode *classified, const Metric *metric) {
  uint32_t *of_classes = memory_zeroed(classified->classes.count, sizeof *of_classes);
  for (size_t i = 0; i < classified->classes.count; i++) of_classes[i] = metric->weigh(&classified->classes.items[i]);
  uint64_t *of_blocks = memory_zeroed(classified->profile->blocks.count, sizeof *of_blocks);
  for (size_t block = 0; block < classified->profile->blocks.count; block++) {
    ClassList list = classified_block(classified, block);
    for (size_t i = 0; i < list.count; i++) of_blocks[block] += of_classes[list.items[i]];
  }
  free(of_classes);
  return of_blocks;
}

uint64_t query_block_weight(Query *query, const Metric *metric, uint32_t block) {
  if (!metric->weigh) return query->profile->blocks.items[block].instruction_count;
  VECTOR_EACH(weights, &query->weights) if (weights->weigh == metric->weigh) return weights->of_blocks[block];
  VECTOR_PUSH(&query->weights,
              (struct BlockWeights){metric->weigh, weigh_blocks(query_classified_code(query), metric)});
  return query->weights.items[query->weights.count - 1].of_blocks[block];
}

uint32_t query_own_call(Query *query, uint32_t node) {
  if (query->own_calls) return query->own_calls[node];
  const Paths *paths = query_paths(query);
  const bool *is_own = query_ownership(query)->functions;
  uint32_t *calls = query->own_calls = memory_zeroed(paths->nodes.count, sizeof *calls);
  for (uint32_t i = 1; i < paths->nodes.count; i++) {
    uint32_t caller = paths_edge(paths, i)->caller;
    calls[i] = caller != PROFILE_NONE && is_own[caller] ? i : calls[paths->nodes.items[i].parent];
  }
  return calls[node];
}

uint32_t query_owner(Query *query, const Metric *metric, uint32_t node) {
  if (!query->source_functions || metric->site != SITE_OWN_CALL) return node;
  uint32_t call = query_own_call(query, node);
  return query->selection.paths.nodes.items[call ? call : node].parent;
}

uint64_t share_take(uint64_t *rest, uint64_t *whole, uint64_t part) {
  if (!part) return 0;
  uint64_t share = *rest ? (uint64_t)(((unsigned __int128)*rest * part + *whole / 2) / *whole) : 0;
  *rest -= share;
  *whole -= part;
  return share;
}

void metric_note_path_sharing(const Metric *metric, Table *notes) {
  if (metric_is_exact_on_paths(metric)) return;
  table_note(notes,
             "%s is not counted by call path, so inclusive figures and paths are estimates: each function's own are "
             "shared out among its paths by their instructions",
             metric->name);
}

void metric_note_code_sharing(const Metric *metric, Table *notes) {
  if (metric->site != SITE_SHARED) return;
  table_note(notes,
             "%s is counted by function, so figures within one are estimates: it is shared out among the instructions "
             "by %s",
             metric->name, metric->weigh ? "the sizes of their accesses" : "how often they ran");
}
