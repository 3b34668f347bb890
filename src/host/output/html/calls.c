// Who calls whom: the rows of `census callers`, summed over the call sites of each pair of functions.
#include "html/parts.h"

enum { MAX_PAIRS = 80000 };

void parts_add_calls(const SliceWriter *writer) {
  HtmlPage *page = writer->page;
  CallSums pairs = call_sums_make(writer->query, (CallChoice){.merges_sites = true, .with_times = true});
  uint64_t *weights = memory_zeroed(pairs.all.count, sizeof *weights);
  for (size_t i = 0; i < pairs.all.count; i++) weights[i] = *pairs.all.items[i].inclusive + pairs.all.items[i].calls;
  size_t count;
  uint32_t *order = rank_costs(weights, pairs.all.count, &count);
  json_t *rows = json_array();
  for (size_t i = 0; i < count && i < slice_allowance(writer->slice, MAX_PAIRS); i++) {
    const CallSum *pair = &pairs.all.items[order[i]];
    uint32_t caller = page_frame(page, pair->caller), callee = page_frame(page, pair->callee);
    value_push(rows,
               json_pack("[i, i, o, o, o, o]", (int)caller, (int)callee, value_count(pair->calls),
                         value_count(*pair->inclusive), value_count(pair->time_ns), value_count(pair->edge->site)));
  }
  page_add_part(page, json_pack("{s:o, s:o}", "pairs", rows, "left_out", value_count(count - json_array_size(rows))),
                "%u/calls", writer->slice->number);
  free(order);
  free(weights);
  call_sums_free(&pairs);
}
