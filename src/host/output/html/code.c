// The listings of the costliest functions, and then of the program's that never ran, in parts of a few each.
#include "html/listing.h"
#include "html/parts.h"
#include "profile/twins.h"
#include "query/cycles/metrics.h"

enum { MAX_ROWS = 300000, ROWS_OF_A_PART = 6000 };

// By function. A cold part's figures go to its function, and twins have those of the code that they share.
typedef struct {
  uint64_t *own;  // after --own-code, if that was given
  uint64_t *inclusive;
  uint64_t *weights;  // they take in the inclusive cost, since a wide frame is one that a reader will click
} Worth;

static Worth weigh_functions(const SliceWriter *writer, Query *query) {
  const Profile *profile = writer->page->profile;
  Costs costs = query_by_function(query, query->metrics.items, (Grouping){0}, true);
  Worth worth = {memory_zeroed(profile->functions.count, sizeof(uint64_t)), costs.inclusive,
                 memory_zeroed(profile->functions.count, sizeof(uint64_t))};
  uint64_t *charged = query != writer->query ? query_by_own_function(query, query->metrics.items,
                                                                     (Grouping){.count = profile->functions.count})
                                             : NULL;
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = &profile->functions.items[i];
    if (!writer->selection->functions[i]) continue;
    uint32_t code = twins_holder(profile, i);
    uint64_t own = !charged ? costs.own[code] : query_ownership(query)->functions[i] ? charged[code] : 0;
    if (costs.own[code] || function->calls) page_frame(writer->page, i);  // a search must know of it
    uint32_t whole = listing_is_part(profile, i) ? function->parent : i;
    bool is_listed_anyway =
        !writer->slice->number && function->code && function->line_count && !function_is_twin(profile, i);
    if (costs.inclusive) costs.inclusive[i] = costs.inclusive[code];
    worth.own[whole] += own;
    worth.weights[whole] +=
        own + costs.own[code] + (costs.inclusive ? costs.inclusive[i] / 2 : 0) + (whole == i && is_listed_anyway);
  }
  free(charged);
  free(costs.own);
  return worth;
}

// The query's paths must be whole.
static void add_listings(const SliceWriter *writer, Query *query) {
  HtmlPage *page = writer->page;
  const Profile *profile = page->profile;
  Listing listing = listing_new(profile, writer->selection);
  Worth worth = weigh_functions(writer, query);
  Map calls = listing_sum_calls(query);
  CodeCosts cycles =
      profile->plan.cycles ? code_costs_new(writer->query, writer->query->metrics.items, 1) : (CodeCosts){0};
  size_t count, rows = 0, rows_written = 0, parts = 0;
  uint32_t *order = rank_costs(worth.weights, profile->functions.count, &count);
  json_t *index = json_array(), *part = json_array();
  for (size_t i = 0; i < count && rows < slice_allowance(writer->slice, MAX_ROWS); i++) {
    listing_load(&listing, order[i]);
    value_push(index, json_pack("[i, i, i, o, o]", (int)page_frame(page, order[i]), (int)parts,
                                (int)json_array_size(part), value_count(worth.own[order[i]]),
                                value_count(worth.inclusive ? worth.inclusive[order[i]] : 0)));
    value_push(part, listing_value(page, &listing, &calls, cycles.query ? &cycles : NULL, &rows));
    if (rows - rows_written < ROWS_OF_A_PART) continue;
    page_add_part(page, part, "%u/code/%zu", writer->slice->number, parts++);
    part = json_array();
    rows_written = rows;
  }
  page_add_part(page, part, "%u/code/%zu", writer->slice->number, parts);
  page_add_part(page, json_pack("{s:o, s:o}", "listed", index, "left_out", value_count(count - json_array_size(index))),
                "%u/code", writer->slice->number);
  free(order);
  free(worth.weights);
  free(worth.own);
  free(worth.inclusive);
  if (cycles.query) code_costs_free(&cycles);
  map_free(&calls);
  listing_free(&listing);
}

// --own-code takes the calls of libraries out of the paths, but a line still has their cost.
void parts_add_code(const SliceWriter *writer) {
  const Profile *profile = writer->page->profile;
  Filter filter = cycles_prefer(profile, slice_filter(writer->page, writer->slice));
  if (!filter.own_code || !profile_has_paths(profile)) {
    add_listings(writer, writer->query);
    return;
  }
  filter.own_code = false;
  Query query;
  Error *err = &writer->query->failure;
  bool is_open = query_open(profile, &filter, QUERY_OF_RUN, writer->query->notes, &query, err);
  query.lender = writer->page->lender;
  if (is_open && query_weigh_paths(&query, err)) add_listings(writer, &query);
  query_free(&query);
}
