// Lays the two runs' lines of a function out as a text diff would: the new source, with the base's lines where they
// were removed. The text of those is shown only if a file with the base's fingerprint is found, on disk or in git.
#include "html/diff_lines.h"

#include <string.h>
#include <sys/param.h>

#include "compare/diff/line_changes.h"
#include "html/frames.h"
#include "profile/store/git.h"
#include "query/paths/calls.h"
#include "query/ranking.h"

enum { CONTEXT_LINES = 2, MAX_BRIDGED_LINES = 20, MAX_GIT_SEARCHES = 20 };

typedef struct {
  HtmlPage *page;
  OldSources *sources;
  Map calls[SIDE_COUNT];  // by line_key: the cost of the calls from there
  size_t rows;
} Writer;

void old_sources_free(OldSources *sources) {
  for (size_t i = 0; i < sources->texts.capacity; i++) {
    SourceText *text = (SourceText *)(uintptr_t)sources->texts.slots[i].value;
    if (text) source_text_free(text);
    free(text);
  }
  map_free(&sources->texts);
}

typedef struct {
  const char *hash;
  SourceText *text;
} Search;

static bool take_version(void *context, const char *copy) {
  Search *search = context;
  source_text_free(search->text);
  *search->text = source_text_read(&(ProfileFile){copy, search->hash}, &(SourceMap){0});
  return search->text->state == SOURCE_SAME;
}

// NULL if the base's version of the file is gone.
static const SourceText *old_source(const Writer *writer, const CostLine *line) {
  const HtmlOptions *options = writer->page->options;
  if (!line->hash || options->without_source) return NULL;
  SourceText *text = map_get_pointer(&writer->sources->texts, (uintptr_t)line->file);
  if (!text) {
    map_put(&writer->sources->texts, (uintptr_t)line->file, (uintptr_t)(text = memory_zeroed(1, sizeof *text)));
    *text = source_text_read(&(ProfileFile){line->file, line->hash}, &options->source_map);
    char *path = source_map_apply(&options->source_map, line->file);
    if (text->state != SOURCE_SAME && !source_is_system(path) && writer->sources->searches++ < MAX_GIT_SEARCHES)
      git_visit_versions(path, take_version, &(Search){line->hash, text});
    free(path);
  }
  return text->state == SOURCE_SAME ? text : NULL;
}

static uint64_t line_key(uint32_t function, const char *file, uint32_t line) {
  const uint64_t parts[] = {function, (uintptr_t)file, line};
  return hash_bytes(parts, sizeof parts);
}

// The run must be a profile with call paths. The caller frees the result.
static Map sum_calls(const RunCosts *run, const Metric *metric, const char *weights) {
  const Profile *profile = run->profile;
  Table notes = {0};
  Filter filter = {.metrics = metric_full_name(metric, &notes.arena), .weights = weights, .scopes = run->scopes};
  Query query;
  bool is_open = query_open(profile, &filter, QUERY_OF_RUN, &notes, &query, &(Error){0});
  query.lender = run->query;
  CallSums sums =
      is_open && query_weigh_paths(&query, &(Error){0}) ? call_sums_make(&query, (CallChoice){0}) : (CallSums){0};
  Map costs = {0};
  VECTOR_EACH(sum, &sums.all) {
    uint32_t caller = sum->edge->caller;
    if (caller == PROFILE_NONE || !*sum->inclusive) continue;
    const ProfileLine *line = profile_line_at(profile, &profile->functions.items[caller], sum->edge->site);
    uint64_t key = line_key(run->item_of[LEVEL_FUNCTION][caller], line ? profile_file_path(profile, line->file) : NULL,
                            line ? line->line : 0);
    map_put(&costs, key, map_get(&costs, key) + *sum->inclusive);
  }
  call_sums_free(&sums);
  query_free(&query);
  table_free(&notes);
  return costs;
}

static uint64_t calls_of(const Writer *writer, const LineChange *change, Side side) {
  const CostLine *line = change->of[side];
  return line ? map_get(&writer->calls[side], line_key(line->function, line->file, line->line)) : 0;
}

// A change, with the place of its row. A removed line goes after the last line before it that is in both runs.
typedef struct {
  const LineChange *change;
  const char *file;  // as the new run knows it, if it does
  uint32_t line;     // in the new run
} Placed;

typedef VECTOR(Placed) Layout;

static const CostLine *line_of(const LineChange *change) { return change->of[change->of[SIDE_NEW] != NULL]; }

static int compare_files(const char *left, const char *right) { return strcmp(left ? left : "", right ? right : ""); }

static int by_old_line(const void *left_item, const void *right_item) {
  const CostLine *left = ((const Placed *)left_item)->change->of[SIDE_OLD],
                 *right = ((const Placed *)right_item)->change->of[SIDE_OLD];
  if (!left || !right) return !left - !right;
  int order = compare_files(left->file, right->file);
  return order ? order : (left->line > right->line) - (left->line < right->line);
}

static int by_place(const void *left_item, const void *right_item) {
  const Placed *left = left_item, *right = right_item;
  int order = compare_files(left->file, right->file);
  if (!order) order = (left->line > right->line) - (left->line < right->line);
  if (!order) order = !left->change->of[SIDE_NEW] - !right->change->of[SIDE_NEW];
  return order ? order : by_old_line(left, right);
}

static bool is_in_old_file_of(const Placed *placed, const Placed *other) {
  const CostLine *old = other ? other->change->of[SIDE_OLD] : NULL;
  return old && !compare_files(old->file, placed->change->of[SIDE_OLD]->file);
}

static void lay_out(Layout *layout) {
  VECTOR_SORT(layout, by_old_line);
  const Placed *before = NULL, *after = NULL;
  for (size_t i = layout->count; i--;) {
    Placed *placed = &layout->items[i];
    if (placed->change->of[SIDE_NEW]) after = placed;
    if (after != placed && is_in_old_file_of(placed, after)) placed->file = after->file;
  }
  VECTOR_EACH(placed, layout) {
    if (placed->change->of[SIDE_NEW]) before = placed;
    if (before != placed && is_in_old_file_of(placed, before))
      *placed = (Placed){placed->change, before->file, before->line};
  }
  VECTOR_SORT(layout, by_place);
}

// Lines without a cost, from `first` up to `end`.
static void add_context(json_t *rows, const SourceText *text, bool is_old, uint32_t first, uint32_t end) {
  for (uint32_t line = first; line < end && text && source_text_line(text, line); line++) {
    json_t *number = value_count(line);
    value_push(rows, json_pack("[o, o, o]", is_old ? number : json_null(), is_old ? json_null() : number,
                               value_source_line(text, line)));
  }
}

static json_t *line_number(const CostLine *line) { return line ? value_count(line->line) : json_null(); }

// Where no line is left, the lines around are the base's.
static json_t *file_value(Writer *writer, const Placed *first, const Placed *end) {
  bool is_old = true, lacks_old_text = false;
  for (const Placed *placed = first; placed < end; placed++) is_old &= !placed->change->of[SIDE_NEW];
  uint32_t file = is_old ? PROFILE_NONE : page_file_at(writer->page, first->file);
  const SourceText *text = is_old ? old_source(writer, line_of(first->change)) : page_shown_source(writer->page, file);
  json_t *rows = json_array();
  uint32_t next = 0;
  for (const Placed *placed = first; placed < end; placed++) {
    const LineChange *change = placed->change;
    uint32_t line = line_of(change)->line;
    bool is_removed = !change->of[SIDE_NEW];
    if (is_removed == is_old && line >= next) {
      if (!next || line - next > MAX_BRIDGED_LINES) {
        if (next) add_context(rows, text, is_old, next, next + CONTEXT_LINES);
        next = line > CONTEXT_LINES ? line - CONTEXT_LINES : 1;
      }
      add_context(rows, text, is_old, next, line);
      next = line + 1;
    }
    const SourceText *own = is_removed ? old_source(writer, line_of(change)) : text;
    lacks_old_text |= is_removed && !own && line;
    value_push(rows, json_pack("[o, o, o, o, o, o]", line_number(change->of[SIDE_OLD]),
                               line_number(change->of[SIDE_NEW]), value_source_line(own, line),
                               change->is_old_unknown ? json_null() : value_count(change->values[SIDE_OLD]),
                               value_count(change->values[SIDE_NEW]),
                               value_count(calls_of(writer, change, SIDE_NEW) - calls_of(writer, change, SIDE_OLD))));
  }
  if (next) add_context(rows, text, is_old, next, next + 1);
  writer->rows += json_array_size(rows);
  json_t *value =
      json_pack("{s:o, s:o, s:b}", "file", value_text(first->file), "rows", rows, "lacks_old_text", lacks_old_text);
  page_describe_source(writer->page, file, value);
  return value;
}

static json_t *function_value(Writer *writer, Layout *layout) {
  lay_out(layout);
  json_t *files = json_array();
  for (const Placed *first = layout->items, *end = first; first < layout->items + layout->count; first = end) {
    while (end < layout->items + layout->count && !compare_files(end->file, first->file)) end++;
    value_push(files, file_value(writer, first, end));
  }
  return files;
}

json_t *diff_lines_value(HtmlPage *page, const Comparison *comparison, Cost cost, bool with_calls, OldSources *sources,
                         size_t row_limit) {
  const CostPairs *pairs = &comparison->pairs[LEVEL_FUNCTION];
  Writer writer = {page, sources, .rows = 0};
  for (Side side = 0; with_calls && side < SIDE_COUNT; side++)
    writer.calls[side] = sum_calls(comparison->runs[side], &cost.of[side]->metric, page->options->filter.weights);
  LineChanges changes = line_changes_find(comparison, cost, true);
  Layout *layouts = memory_zeroed(pairs->count, sizeof *layouts);
  uint64_t *weights = memory_zeroed(pairs->count, sizeof *weights);
  VECTOR_EACH(change, &changes) {
    size_t pair = (size_t)(change->function - pairs->items);
    uint64_t old = change->values[SIDE_OLD] + calls_of(&writer, change, SIDE_OLD),
             new = change->values[SIDE_NEW] + calls_of(&writer, change, SIDE_NEW);
    VECTOR_PUSH(&layouts[pair],
                (Placed){change, line_of(change)->file, change->of[SIDE_NEW] ? line_of(change)->line : 0});
    weights[pair] = MAX(weights[pair], MAX(old, new) - MIN(old, new));
  }
  for (size_t i = 0; i < pairs->count; i++) {
    if (layouts[i].count)
      weights[i] = weights[i] ? weights[i] + PROFILE_MAX_COUNT : pair_value(&pairs->items[i], SIDE_NEW, cost);
  }
  size_t count;
  uint32_t *order = rank_costs(weights, pairs->count, &count);
  json_t *functions = json_array();
  for (size_t i = 0; i < count && writer.rows < row_limit; i++)
    value_push(functions, json_pack("[i, o]", (int)page_frame(page, page_frame_of_label(page, comparison, order[i])),
                                    function_value(&writer, &layouts[order[i]])));
  for (size_t i = 0; i < pairs->count; i++) VECTOR_FREE(&layouts[i]);
  for (Side side = 0; side < SIDE_COUNT; side++) map_free(&writer.calls[side]);
  free(order);
  free(weights);
  free(layouts);
  VECTOR_FREE(&changes);
  return functions;
}
