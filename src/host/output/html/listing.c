// The source is that of the function's own file. Code that was inlined from another is shown at the line of its call,
// apart from that line's own cost, as `census annotate --source-only` does.
#include "html/listing.h"

#include <string.h>

#include "html/frames.h"
#include "profile/runtimes.h"
#include "profile/twins.h"
#include "query/line_counts.h"
#include "query/metric.h"
#include "query/paths/calls.h"
#include "x86/format.h"

enum { CONTEXT_LINES = 2, MAX_BRIDGED_LINES = 40, LINES_OF_A_BODY = 15 };

typedef struct {
  HtmlPage *page;
  const Listing *listing;
  const ProfileFunction *function;
  uint32_t file;
  Map costs;    // by line of that file: its cost, plus one
  Map inlined;  // by line: the cost of the code that was inlined there
  VECTOR(uint32_t) lines;
  Map origin_numbers;  // by ProfileLine: its index in `origins`, plus one
  json_t *origins;
  const Map *call_costs;
  json_t *calls;
  Map cycles;            // by address, until an instruction takes them
  json_t *cycle_values;  // NULL if the run has none; else they are the lines' costs
} Lister;

static uint64_t site_key(const Profile *profile, uint32_t function, uint64_t address) {
  return (uint64_t)function << 32 | (uint32_t)(address - profile->functions.items[function].address);
}

static bool is_in_script(const Profile *profile, const PathEdge *edge) {
  return edge->caller != PROFILE_NONE && runtime_of_function(&profile->functions.items[edge->caller]);
}

static void charge_site(Map *costs, const Profile *profile, const PathEdge *edge, uint64_t cost) {
  if (edge->caller == PROFILE_NONE || !cost) return;
  uint64_t key = site_key(profile, edge->caller, edge->site);
  map_put(costs, key, map_get(costs, key) + cost);
}

// A script calls an interpreter that is running already. That is no recursion unless the script's own frame is.
Map listing_sum_calls(const Query *query) {
  const Profile *profile = query->profile;
  const Paths *paths = &query->selection.paths;
  Map costs = {0};
  if (!query->on_paths) return costs;
  CallSums sums = call_sums_make(query, (CallChoice){0});
  VECTOR_EACH(sum, &sums.all)
  if (!is_in_script(profile, sum->edge)) charge_site(&costs, profile, sum->edge, *sum->inclusive);
  call_sums_free(&sums);
  for (uint32_t node = 1, end = profile_has_scripts(profile) ? (uint32_t)paths->nodes.count : 0; node < end; node++)
    if (is_in_script(profile, paths_edge(paths, node)) &&
        !paths->nodes.items[paths->nodes.items[node].parent].is_nested)
      charge_site(&costs, profile, paths_edge(paths, node), query->on_paths->inclusive[node]);
  return costs;
}

// The line of the lister's file that the code belongs to, or 0.
static uint32_t home_line(const Lister *lister, const ProfileLine *line) {
  uint32_t file = line->file, number = line->line;
  for (uint32_t inlined = line->inlined; file != lister->file && inlined != PROFILE_NONE;) {
    const ProfileInline *call = &lister->page->profile->inlines.items[inlined];
    file = call->file;
    number = call->line;
    inlined = call->caller;
  }
  return file == lister->file ? number : 0;
}

static void charge_line(Lister *lister, uint32_t line, uint64_t instructions) {
  if (!line) return;
  uint64_t cost = map_get(&lister->costs, line);
  if (!cost) VECTOR_PUSH(&lister->lines, line);
  map_put(&lister->costs, line, (cost ? cost : 1) + instructions);
}

static void charge_instruction(Lister *lister, const ListedInstruction *instruction, uint64_t cost) {
  uint32_t line = home_line(lister, instruction->line);
  bool is_own = instruction->line->file == lister->file;
  charge_line(lister, line, is_own ? cost : 0);
  if (!is_own && cost) map_put(&lister->inlined, line, map_get(&lister->inlined, line) + cost);
}

static json_t *origin_of(Lister *lister, const ProfileLine *line) {
  const Profile *profile = lister->page->profile;
  if (!line) return json_null();
  if (!map_get(&lister->origin_numbers, (uintptr_t)line)) {
    json_t *origin = json_pack("[o]", value_count(home_line(lister, line)));
    if (line->file != lister->file || line->inlined != PROFILE_NONE) {
      bool is_inlined = line->inlined != PROFILE_NONE;
      value_push(origin, value_text(profile_file_path(profile, line->file)));
      value_push(origin, value_count(line->line));
      value_push(origin,
                 value_text(is_inlined ? frame_names(profile, frame_of_inline(profile, line->inlined))->name : NULL));
    }
    value_push(lister->origins, origin);
    map_put(&lister->origin_numbers, (uintptr_t)line, json_array_size(lister->origins));
  }
  return value_count(map_get(&lister->origin_numbers, (uintptr_t)line) - 1);
}

static json_t *instruction_value(Lister *lister, const ListedInstruction *instruction, uint64_t previous_address) {
  const Profile *profile = lister->page->profile;
  InstructionText text;
  format_instruction(instruction->bytes, instruction->length, instruction->address, &text);
  json_t *value = json_pack("[o, s, o, o, i]", value_count(instruction->address - previous_address), text.text,
                            value_count(instruction->executions), origin_of(lister, instruction->line),
                            (int)instruction->starts_block);
  const ProfileFunction *target = listing_target(profile, instruction);
  bool is_branch = flow_is_conditional(instruction->flow);
  if (is_branch || target) value_push(value, is_branch ? value_count(instruction->taken) : json_null());
  if (target) value_push(value, value_count(page_frame(lister->page, (FrameId)(target - profile->functions.items))));
  return value;
}

// A probe knows only where a call returns to, so the site that it gives is the instruction's last byte.
static uint64_t cost_of_calls(const Lister *lister, const ListedInstruction *instruction) {
  const Profile *profile = lister->page->profile;
  uint64_t key = site_key(profile, twins_holder(profile, instruction->function), instruction->address);
  uint64_t cost = map_get(lister->call_costs, key);
  return cost || instruction->flow == FLOW_NONE ? cost : map_get(lister->call_costs, key + instruction->length - 1);
}

static json_t *instructions_value(Lister *lister) {
  json_t *array = json_array();
  uint64_t address = 0;
  VECTOR_EACH(instruction, &lister->listing->instructions) {
    if (!instruction->executions && lister->listing->blocks.items[instruction->block].is_padding) continue;
    uint64_t cost = lister->cycle_values ? map_get(&lister->cycles, instruction->address) : instruction->executions;
    map_remove(&lister->cycles, instruction->address);
    if (lister->cycle_values) value_push(lister->cycle_values, value_count(cost));
    if (instruction->line) charge_instruction(lister, instruction, cost);
    uint64_t called = cost_of_calls(lister, instruction);
    if (called)
      value_push(lister->calls, json_pack("[o, o]", value_count(json_array_size(array)), value_count(called)));
    value_push(array, instruction_value(lister, instruction, address));
    address = instruction->address;
  }
  return array;
}

static int by_rising_line(const void *left_item, const void *right_item) {
  uint32_t left = *(const uint32_t *)left_item, right = *(const uint32_t *)right_item;
  return (left > right) - (left < right);
}

// Lines without code, from `first` up to `end`.
static void add_context(Lister *lister, json_t *array, uint64_t first, uint64_t end) {
  for (uint64_t line = first; line < end; line++) {
    json_t *text = page_source_line(lister->page, lister->file, (uint32_t)line);
    if (json_is_null(text)) return;
    value_push(array, json_pack("[o, o]", value_count(line), text));
  }
}

// Long gaps between the lines that have code are left out, such as the one up to an inlined function.
static json_t *lines_value(Lister *lister, const LineCounts *counts) {
  VECTOR_EACH(count, &counts->lines) if (count->file == lister->file) charge_line(lister, count->line, 0);
  VECTOR_SORT(&lister->lines, by_rising_line);
  json_t *array = json_array();
  uint64_t next = 0;
  VECTOR_EACH(line, &lister->lines) {
    if (!next || *line - next > MAX_BRIDGED_LINES) {
      if (next) add_context(lister, array, next, next + CONTEXT_LINES);
      uint32_t start = lister->function->line, first = *line - start <= MAX_BRIDGED_LINES / 2 ? start : *line;
      next = first > CONTEXT_LINES ? first - CONTEXT_LINES : 1;
    }
    add_context(lister, array, next, *line);
    const LineCount *count = line_counts_find(counts, lister->file, *line);
    value_push(
        array,
        json_pack("[o, o, o, o, o]", value_count(*line), page_source_line(lister->page, lister->file, *line),
                  value_count(map_get(&lister->costs, *line) - 1), count ? value_count(count->executions) : json_null(),
                  value_count(map_get(&lister->inlined, *line))));
    next = (uint64_t)*line + 1;
  }
  bool lacks_body = runtime_of_function(lister->function) && lister->lines.count == 1;
  if (next) add_context(lister, array, next, next + (lacks_body ? LINES_OF_A_BODY : 1));
  return array;
}

static uint32_t home_file(const Listing *listing, const ProfileFunction *function) {
  if (function->file != PROFILE_NONE) return function->file;
  VECTOR_EACH(instruction, &listing->instructions) if (instruction->line) return instruction->line->file;
  return PROFILE_NONE;
}

// By address; empty if the run has no cycles. The caller frees the result.
static Map find_cycles(const Listing *listing, CodeCosts *costs) {
  Map cycles = {0};
  for (uint32_t part = listing->function; costs && part != PROFILE_NONE; part = listing->next_part[part]) {
    const ProfileFunction *function = &listing->profile->functions.items[twins_holder(listing->profile, part)];
    for (uint32_t block = function->first_block; block < function->first_block + function->block_count; block++)
      for (InstructionReader reader = code_read_block(costs, block); code_next_instruction(&reader);)
        if (*costs->values) map_put(&cycles, reader.address, map_get(&cycles, reader.address) + *costs->values);
  }
  return cycles;
}

json_t *listing_value(HtmlPage *page, const Listing *listing, const Map *calls, CodeCosts *cycles, size_t *rows) {
  const ProfileFunction *function = &page->profile->functions.items[listing->function];
  Lister lister = {page,
                   listing,
                   function,
                   home_file(listing, function),
                   .origins = json_array(),
                   .call_costs = calls,
                   .calls = json_array(),
                   .cycles = find_cycles(listing, cycles),
                   .cycle_values = cycles ? json_array() : NULL};
  LineCounts counts = {0};
  line_counts_make(listing, &counts);
  json_t *instructions = instructions_value(&lister), *lines = lines_value(&lister, &counts);
  *rows += json_array_size(instructions) + json_array_size(lines);
  json_t *value =
      json_pack("{s:o, s:o, s:o, s:o, s:o, s:b}", "instructions", instructions, "calls", lister.calls, "lines", lines,
                "origins", lister.origins, "entries", value_count(counts.entries), "is_whole", function->code != NULL);
  Error uncounted;
  bool is_counted = profile_counts_instructions(page->profile) ||
                    (function->block_count && profile_check_blocks(page->profile, &uncounted));
  if (runtime_of_function(function)) value_set(value, "is_script", json_true());
  value_set(value, "is_counted", json_boolean(is_counted));
  if (cycles) value_set(value, "cycles", lister.cycle_values);
  if (lister.lines.count) {
    value_set(value, "file", value_text(profile_file_path(page->profile, lister.file)));
    page_describe_source(page, lister.file, value);
  }
  map_free(&lister.cycles);
  line_counts_free(&counts);
  map_free(&lister.costs);
  map_free(&lister.inlined);
  map_free(&lister.origin_numbers);
  VECTOR_FREE(&lister.lines);
  return value;
}
