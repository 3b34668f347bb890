// The two passes over the files.
#include <sys/param.h>

#include "compare/merge/blocks.h"
#include "compare/merge/code.h"
#include "compare/merge/merge.h"
#include "compare/merge/paths.h"
#include "compare/merge/restate.h"
#include "compare/merge/runs.h"
#include "compare/merge/tables.h"

typedef struct {
  Merger merger;
  const char *const *paths;
  Runs *runs;
  bool has_paths;
  Contexts contexts;
} Merge;

static bool learn_drafts(Merger *merger, Part *part, Error *err) {
  merge_tables_carry_sources(merger, part);
  merge_code_learn(merger, part);
  merge_blocks_learn(merger, part);
  return merge_paths_learn(&merger->paths, part, err);
}

static bool learn_part(Merge *merge, Part *part, Error *err) {
  for (const SchemaTable *table = schema_tables; table->name; table++)
    if (schema_rows(part->profile, table->offset).count && !merge_knows_table(table, err))
      return error_prefix(err, "cannot merge %s", part->path);
  merge->has_paths = profile_has_paths(part->profile);
  return merge_runs_learn(merge->runs, part, err) && learn_drafts(&merge->merger, part, err);
}

static void settle(Merger *merger) {
  merge_code_settle(merger);
  merge_blocks_settle(merger);
  merge_paths_settle(merger);
  merger->sums = sums_new(MAX(merger->result->blocks.count, merger->paths.paths.nodes.count));
  merger->is_settled = true;
}

static size_t count_drafts(const Merger *merger) {
  return merger->keys[SLOT(functions)].all.count + merger->blocks.all.count + merger->paths.paths.edges.count +
         merger->paths.trie.nodes.count;
}

static bool carry_part(Merge *merge, Part *part, Error *err) {
  Merger *merger = &merge->merger;
  size_t drafts = count_drafts(merger);
  if (!learn_drafts(merger, part, err)) return false;
  if (count_drafts(merger) != drafts || !merge_runs_number_ranks(merge->runs, part))
    return error_set(err, "%s changed while it was being merged; merge again once every rank has ended", part->path);
  uint32_t *functions = part->numbers[SLOT(functions)];
  for (size_t i = 0; i < part->profile->functions.count; i++) functions[i] = merger->function_places[functions[i]];
  merge_tables_carry_counts(merger, part);
  return restate_contexts(merger, part, &merge->contexts, err) &&
         (!part->is_damaged || error_set(err, "%s is corrupt (it refers to a missing row); record again", part->path));
}

static bool visit(Merge *merge, size_t position, bool (*step)(Merge *, Part *, Error *), Error *err) {
  Part part = {.profile = profile_read(merge->paths[position], err), merge->paths[position], position};
  bool done = part.profile && step(merge, &part, err);
  paths_free(&part.paths);
  map_free(&part.ranks);
  profile_free(part.profile);
  return done;
}

static bool finish(Merge *merge, Error *err) {
  Profile *result = merge->merger.result;
  merge_tables_finish(result);
  if (!profile_add_up(result) || merge->merger.paths.calls > PROFILE_MAX_COUNT)
    return error_set(err, "the profiles count more than 2^62 in all, which one profile cannot hold; merge fewer");
  if (merge->has_paths) paths_store(result, &merge->merger.paths.paths);
  contexts_store(result, &merge->contexts);
  return true;
}

static bool run_passes(Merge *merge, size_t count, Error *err) {
  for (size_t i = 0; i < count; i++)
    if (!visit(merge, i, learn_part, err)) return false;
  settle(&merge->merger);
  size_t *positions = merge_runs_settle(merge->runs);
  bool done = true;
  for (size_t i = 0; done && i < count; i++) done = visit(merge, positions[i], carry_part, err);
  free(positions);
  return done && finish(merge, err);
}

static void merger_free(Merger *merger) {
  for (size_t i = 0; i < SLOTS; i++) interner_free(&merger->keys[i]);
  interner_free(&merger->module_paths);
  free(merger->function_places);
  merge_blocks_free(&merger->blocks);
  merge_paths_free(&merger->paths);
  sums_free(&merger->sums);
}

Profile *merge_files(const char *const *paths, size_t count, MergeOptions options, Error *err) {
  Merge merge = {.merger = {.result = profile_new(), .options = options, .paths = merge_paths_new()}, .paths = paths};
  merge.runs = merge_runs_new(&merge.merger, count);
  bool done = run_passes(&merge, count, err);
  contexts_free(&merge.contexts);
  merge_runs_free(merge.runs);
  merger_free(&merge.merger);
  if (done) return merge.merger.result;
  profile_free(merge.merger.result);
  return NULL;
}
