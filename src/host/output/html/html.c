// Writes a page: the parts of each slice of the run, and the part that describes the run itself.
#include <string.h>

#include "html/html.h"
#include "html/parts.h"
#include "profile/runtimes.h"
#include "query/benchmarks.h"
#include "query/cycles/explain.h"
#include "query/cycles/metrics.h"

enum { LARGE_TREE_BYTES = 1 << 20 };  // packed; some 300,000 paths

const char *html_view_name(unsigned index) {
  static const char *const names[] = {"overview", "flame",  "treemap",    "sunburst",  "functions", "blocks",
                                      "source",   "loops",  "mix",        "arguments", "heap",      "objects",
                                      "findings", "tables", "benchmarks", "diff",      "growth"};
  return index < COUNT_OF(names) ? names[index] : NULL;
}

// What shares are of: the totals of these scopes, or of the whole run if they are NULL, whatever the page's filter.
static json_t *base_value(const HtmlPage *page, const bool *scopes, const Metrics *metrics) {
  Filter filter = cycles_prefer(page->profile, (Filter){.weights = page->options->filter.weights, .scopes = scopes});
  Table notes = {0};
  Query query;
  json_t *totals = json_object(), *blocks = NULL;
  if (query_open(page->profile, &filter, QUERY_OF_RUN, &notes, &query, &(Error){0})) {
    query.lender = page->lender;
    const Metrics *lists[] = {&query.metrics, metrics};
    for (size_t i = 0; i < COUNT_OF(lists); i++) VECTOR_EACH(metric, lists[i])
    value_set(totals, metric_full_name(metric, &notes.arena), value_count(query_chosen_total(&query, metric)));
    blocks = blocks_total_value(&query);
  }
  query_free(&query);
  table_free(&notes);
  return json_pack("{s:o, s:o*}", "totals", totals, "blocks", blocks);
}

static bool add_slice(HtmlPage *page, const Slice *slice, const Metrics *metrics, Error *err) {
  Filter filter = cycles_prefer(page->profile, slice_filter(page, slice));
  Table repeated_notes = {0};
  Query query;
  SliceWriter writer = {page, slice, &query, &query.selection,
                        json_pack("{s:[], s:{}, s:{}}", "hot_paths", "tables", "troubles")};
  bool has_paths = profile_has_paths(page->profile);
  bool done = query_open(page->profile, &filter, QUERY_OF_RUN, &repeated_notes, &query, err);
  query.lender = page->lender;
  query.classified = page->lender->classified;
  done = done && (!has_paths || query_weigh_paths(&query, err));
  if (done && has_paths) parts_add_calls(&writer);
  if (done) {
    if (slice->benchmark) value_set(writer.overview, "base", base_value(page, slice->scopes, metrics));
    cycles_explain(&query, NULL);
    value_set(writer.overview, "explanation", value_text(explanation_of(&repeated_notes)));
    parts_add_tables(&writer);
    parts_add_blocks(&writer);
    parts_add_arguments(&writer);
    if (has_paths) parts_add_trees(&writer, metrics);
    parts_add_code(&writer);
    done = query_is_sound(&query, err);
  }
  page_add_part(page, writer.overview, "%u/overview", slice->number);
  query_free(&query);
  table_free(&repeated_notes);
  return done;
}

static void add_option(json_t *words, const char *option, const char *const *values, size_t count) {
  for (size_t i = 0; i < count && values[i]; i++) {
    value_push(words, json_string(option));
    value_push(words, value_text(values[i]));
  }
}

static json_t *filter_value(const Filter *filter) {
  json_t *words = json_array();
  add_option(words, "--focus", filter->focus, filter->focus_count);
  add_option(words, "--ignore", filter->ignore, filter->ignore_count);
  add_option(words, "--process", &filter->process, 1);
  add_option(words, "--thread", &filter->thread, 1);
  add_option(words, "--region", &filter->region, 1);
  add_option(words, "--benchmark", &filter->benchmark, 1);
  add_option(words, "--rank", &filter->rank, 1);
  if (filter->main_only) value_push(words, json_string("--main-only"));
  return words;
}

static json_t *slices_value(const Slices *slices) {
  json_t *array = json_array();
  VECTOR_EACH(slice, &slices->all) {
    value_push(array, json_pack("{s:s, s:o, s:o, s:o, s:o*}", "kind", slice->kind, "label", value_text(slice->label),
                                "instructions", value_count(slice->instructions), "cost", value_count(slice->cost),
                                "laps", slice->benchmark ? value_count(slice->benchmark->laps) : NULL));
  }
  return array;
}

// Costliest first, with the programs and scripts before the libraries. The page gives out its colours in this order.
static json_t *modules_value(const HtmlPage *page) {
  const Profile *profile = page->profile;
  uint64_t *weights = memory_zeroed(profile->modules.count, sizeof *weights);
  for (size_t i = 0; i < profile->modules.count; i++)
    weights[i] = 1 + profile->modules.items[i].instructions + profile->modules.items[i].is_program * PROFILE_MAX_COUNT;
  for (size_t i = 0; profile->plan.script_frames && i < profile->functions.count; i++)
    if (runtime_of_function(&profile->functions.items[i])) weights[profile->functions.items[i].module] = UINT64_MAX;
  size_t count;
  uint32_t *order = rank_costs(weights, profile->modules.count, &count);
  json_t *names = json_array();
  for (size_t i = 0; i < count; i++) value_push(names, page_module(page, order[i]));
  free(order);
  free(weights);
  return names;
}

static json_t *metric_value(const Metric *metric) {
  Table notes = {0};
  metric_note_path_sharing(metric, &notes);
  json_t *value = json_pack("{s:o, s:o, s:o*}", "name", value_text(metric_full_name(metric, &notes.arena)), "unit",
                            value_unit(metric), "sharing", notes.notes.count ? value_text(notes.notes.items[0]) : NULL);
  table_free(&notes);
  return value;
}

static json_t *roles_value(const Profile *profile) {
  json_t *array = json_array();
  VECTOR_EACH(metric, &profile->metrics) {
    const char *const texts[] = {metric->tool, metric->name, metric->role, metric->other_role};
    value_push(array, value_texts(texts, COUNT_OF(texts)));
  }
  return array;
}

static json_t *run_value(const HtmlPage *page, const Slices *slices, const Metric *usual, const Metrics *metrics,
                         const Table *notes) {
  const Profile *profile = page->profile;
  const ProfileRun *run = &profile->run;
  json_t *value = json_object(), *all_notes = value_texts(notes->notes.items, notes->notes.count);
  VECTOR_EACH(note, &slices->notes) value_push(all_notes, value_text(*note));
  value_set(value, "view", json_string(page->options->view));
  value_set(value, "command", value_command(&profile->command));
  value_set(value, "options", value_texts(profile->options.items, profile->options.count));
  value_set(value, "filter", filter_value(&page->options->filter));
  value_set(value, "version", value_text(run->version));
  value_set(value, "cpu_level", value_text(run->cpu_level));
  value_set(value, "exit_status", run->exit_status == PROFILE_NONE ? json_null() : value_count(run->exit_status));
  value_set(value, "wall_time_ns", value_count(run->wall_time_ns));
  value_set(value, "instructions", value_count(profile_counts_instructions(profile) ? run->instructions : 0));
  value_set(value, "complete", json_boolean(run->complete));
  value_set(value, "has_benchmarks", json_boolean(profile_has_benchmarks(profile)));
  value_set(value, "own_code", json_boolean(page->options->filter.own_code));
  value_set(value, "has_source", json_boolean(!page->options->without_source));
  value_set(value, "warnings", value_texts(profile->warnings.items, profile->warnings.count));
  value_set(value, "notes", all_notes);
  value_set(value, "modules", modules_value(page));
  json_t *of_trees = json_array();
  VECTOR_EACH(metric, metrics) value_push(of_trees, metric_value(metric));
  value_set(value, "metrics", of_trees);
  value_set(value, "cost", metric_value(usual));
  value_set(value, "base", base_value(page, NULL, metrics));
  value_set(value, "roles", roles_value(profile));
  value_set(value, "slices", slices_value(slices));
  return value;
}

// Those that the charts of the call paths can show: the ones that were named, or else all. Sharing a metric out takes
// several passes over the paths, so a large tree has only those that were counted on it.
static bool choose_metrics(const Query *query, Metrics *metrics, Error *err) {
  Metrics recorded = metrics_recorded(query->profile);
  const Metrics *offered = query->is_named ? &query->metrics : &recorded;
  bool done = true,
       is_large = profile_has_paths(query->profile) && query->profile->paths.items->nodes.size > LARGE_TREE_BYTES;
  VECTOR_EACH(metric, offered) {
    if (is_large && !query->is_named && !metric_is_exact_on_paths(metric) && metric->terms != cycle_terms) continue;
    if (metric->sum != DOES_NOT_ADD_UP && profile_has_paths(query->profile))
      VECTOR_PUSH(metrics, *metric);
    else if (query->is_named && metric->sum == DOES_NOT_ADD_UP)
      done = error_set(err, "%s does not add up along call paths; the page has it among the findings", metric->name);
  }
  VECTOR_FREE(&recorded);
  return done;
}

bool html_write(const Profile *profile, const HtmlOptions *options, FILE *stream, Table *notes, Error *err) {
  Query whole = {0};
  Metrics metrics = {0};
  bool done = source_map_check(&options->source_map, err) &&
              query_open(profile, &options->filter, QUERY_OF_RUN, notes, &whole, err) &&
              choose_metrics(&whole, &metrics, err);
  if (done) {
    ClassifiedCode classified = classified_make(profile, true);
    HtmlPage page = page_begin(profile, options, stream);
    Query lender = page_lender(&whole);
    lender.classified = &classified;
    page.lender = whole.lender = &lender;
    page.subjects = subjects_of_profile(profile);
    const Metric *usual = profile->plan.cycles                   ? metric_known("cycles")
                          : profile_counts_instructions(profile) ? instructions_metric
                                                                 : time_metric;
    Slices slices = slices_make(&page, &whole, usual);
    if (options->growth || options->growth_trouble) parts_add_growth(&page);
    if (options->comparison) done = parts_add_diff(&page, &whole, &slices, notes, err);
    page_add_part(&page, run_value(&page, &slices, usual, &metrics, notes), "run");
    for (size_t i = 0; done && i < slices.all.count; i++) done = add_slice(&page, &slices.all.items[i], &metrics, err);
    parts_add_frames(&page);
    page_end(&page);
    query_free(&lender);
    whole.lender = NULL;
    classified_free(&classified);
    slices_free(&slices);
  }
  VECTOR_FREE(&metrics);
  query_free(&whole);
  return done;
}
