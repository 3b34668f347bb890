// The listings of the costliest functions, and then of the program's that never ran, in parts of a few each.
#include "html/listing.h"
#include "html/parts.h"

enum { MAX_ROWS = 300000, ROWS_OF_A_PART = 6000 };

// The functions that are not cold parts get a weight, with their parts' cost. The caller frees the result.
static uint64_t *weigh_functions(const SliceWriter *writer, const uint64_t *instructions) {
  const Profile *profile = writer->page->profile;
  uint64_t *weights = memory_zeroed(profile->functions.count, sizeof *weights);
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = &profile->functions.items[i];
    if (!writer->selection->functions[i]) continue;
    bool is_listed_anyway = !writer->slice->number && function->code && function->line_count;
    uint32_t whole = listing_is_part(profile, i) ? function->parent : i;
    weights[whole] += 2 * instructions[i] + (whole == i && (is_listed_anyway || function->calls));
  }
  return weights;
}

void parts_add_code(const SliceWriter *writer) {
  HtmlPage *page = writer->page;
  const Profile *profile = page->profile;
  Listing listing = listing_new(profile, writer->selection);
  uint64_t *instructions = selection_function_instructions(profile, writer->selection);
  uint64_t *weights = weigh_functions(writer, instructions);
  Map calls = listing_sum_calls(profile, &writer->selection->paths);
  size_t count, rows = 0, rows_written = 0, parts = 0;
  uint32_t *order = rank_costs(weights, profile->functions.count, &count);
  json_t *index = json_array(), *part = json_array();
  for (size_t i = 0; i < count && rows < slice_allowance(writer->slice, MAX_ROWS); i++) {
    listing_load(&listing, order[i]);
    value_push(index, json_pack("[i, i, i, o]", (int)page_frame(page, order[i]), (int)parts, (int)json_array_size(part),
                                value_count(weights[order[i]] / 2)));
    value_push(part, listing_value(page, &listing, &calls, &rows));
    if (rows - rows_written < ROWS_OF_A_PART) continue;
    page_add_part(page, part, "%u/code/%zu", writer->slice->number, parts++);
    part = json_array();
    rows_written = rows;
  }
  page_add_part(page, part, "%u/code/%zu", writer->slice->number, parts);
  page_add_part(page, json_pack("{s:o, s:o}", "listed", index, "left_out", value_count(count - json_array_size(index))),
                "%u/code", writer->slice->number);
  for (size_t i = 0; i < profile->functions.count; i++)
    if (instructions[i]) page_frame(page, (FrameId)i);  // tables link to these by name
  free(order);
  free(weights);
  free(instructions);
  map_free(&calls);
  listing_free(&listing);
}
