// Goes through the counted functions, and adds each one's lines, blocks and branches to the lists and the ratios.
#include "views/coverage/coverage.h"

#include <string.h>
#include <sys/param.h>

#include "profile/twins.h"
#include "query/line_counts.h"
#include "views/coverage/exclusions.h"
#include "views/coverage/keys.h"
#include "views/coverage/scope.h"
#include "views/views.h"

typedef struct {
  const Profile *profile;
  Coverage *coverage;
  Exclusions *exclusions;
  Keys keys;
  Map reached_by_base;
  Map seen, seen_in_module;           // by key: Sighting bits
  Map line_numbers, inlined_numbers;  // by key: an index plus one
  Map copies_seen;                    // by ProfileInline
  Map lines_of_twins;
  Listing listing;
  LineCounts counts;
  CoverageFunction function;  // the one at hand
  bool is_shared;
  Table *notes;
} Counter;

typedef enum { SEEN = 1 << 0, SEEN_COVERED = 1 << 1 } Sighting;

// Something to count.
typedef struct {
  CoverageMeasure measure;
  uint64_t key;
  uint32_t file;
  bool ran;
} Item;

// What the item adds, given the copies of it that were seen before. Only code with a source has copies.
static Ratio unseen_part(Map *seen, Item item, Ratio whole) {
  if (item.file == PROFILE_NONE) return whole;
  uint64_t before = map_get(seen, item.key);
  map_put(seen, item.key, before | SEEN | (item.ran ? SEEN_COVERED : 0));
  return before & SEEN_COVERED ? (Ratio){0} : (Ratio){!before, whole.covered, whole.fresh};
}

static void add_ratio(Ratios *ratios, CoverageMeasure measure, Ratio part) {
  ratios->of[measure].total += part.total;
  ratios->of[measure].covered += part.covered;
  ratios->of[measure].fresh += part.fresh;
}

// Returns whether the item is new.
static bool count(Counter *counter, Item item) {
  Coverage *coverage = counter->coverage;
  Ratio whole = {1, item.ran, item.ran && coverage->has_base && !map_get(&counter->reached_by_base, item.key)};
  add_ratio(&counter->function.ratios, item.measure, whole);
  uint32_t module = counter->profile->functions.items[counter->function.function].module;
  Item in_module = item;
  in_module.key += module;
  add_ratio(&coverage->modules[module], item.measure, unseen_part(&counter->seen_in_module, in_module, whole));
  Ratio part = unseen_part(&counter->seen, item, whole);
  add_ratio(&coverage->total, item.measure, part);
  if (item.file != PROFILE_NONE) add_ratio(&coverage->files[item.file], item.measure, part);
  return whole.fresh;
}

// Twins may have a line in common, as two instances of a template do.
static bool is_counted_for_twin(Counter *counter, uint64_t key) {
  if (!counter->is_shared) return false;
  key += twins_holder(counter->profile, counter->function.function);
  bool is_counted = map_get(&counter->lines_of_twins, key);
  map_put(&counter->lines_of_twins, key, 1);
  return is_counted;
}

static void count_line(Counter *counter, const LineCount *line) {
  if (exclusions_at(counter->exclusions, line->file, line->line) & EXCLUDED_LINE) return;
  Coverage *coverage = counter->coverage;
  uint64_t key = key_of_line(&counter->keys, line->file, line->line), number = map_get(&counter->line_numbers, key);
  if (!number) {
    VECTOR_PUSH(&coverage->lines, (CoverageLine){line->file, line->line, .function = counter->function.function});
    map_put(&counter->line_numbers, key, number = coverage->lines.count);
  }
  CoverageLine *merged = &coverage->lines.items[number - 1];
  if (!is_counted_for_twin(counter, key)) merged->executions += line->executions;
  merged->is_shared |= counter->is_shared;
  merged->is_new |= count(counter, (Item){MEASURE_LINES, key, line->file, line->executions != 0});
}

static unsigned exclusion_of(Counter *counter, const ListedInstruction *instruction) {
  const ProfileLine *line = instruction->line;
  if (!line) return 0;
  unsigned bits = exclusions_at(counter->exclusions, line->file, line->line);
  // A marker on a call also holds for the code that was inlined there.
  for (uint32_t inlined = line->inlined; inlined != PROFILE_NONE;) {
    const ProfileInline *call = &counter->profile->inlines.items[inlined];
    if (!exclusions_hide_file(counter->exclusions, call->file))
      bits |= exclusions_at(counter->exclusions, call->file, call->line);
    inlined = call->caller;
  }
  return bits;
}

static Item item_of_code(const Counter *counter, const ListedInstruction *instruction, KeyKind kind, uint64_t times) {
  bool needs_key = instruction->line || (times && counter->coverage->has_base);
  return (Item){kind == KEY_INSTRUCTION ? MEASURE_BLOCKS : MEASURE_BRANCHES,
                needs_key ? key_of_code(&counter->keys, instruction, kind) : 0,
                instruction->line ? instruction->line->file : PROFILE_NONE, times != 0};
}

// A block is placed at its first line that is not excluded, and is left out if it has none.
static void count_block(Counter *counter, const ListedInstruction *first, const ListedInstruction *last) {
  const ListedInstruction *shown = first;
  while (shown <= last && exclusion_of(counter, shown) & EXCLUDED_LINE) shown++;
  if (shown > last) return;
  Item item = item_of_code(counter, shown, KEY_INSTRUCTION, first->executions);
  VECTOR_PUSH(&counter->coverage->blocks,
              (CoverageBlock){first->address, first->executions,
                              (uint32_t)(last->address + last->length - first->address), counter->function.function,
                              item.file, shown->line ? shown->line->line : 0, count(counter, item)});
}

static void count_branch(Counter *counter, const ListedInstruction *branch) {
  if (exclusion_of(counter, branch) & EXCLUDED_BRANCHES) return;
  uint64_t not_taken = branch->executions - branch->taken;
  Item taken = item_of_code(counter, branch, KEY_TAKEN, branch->taken);
  bool is_new = count(counter, taken);
  is_new |= count(counter, item_of_code(counter, branch, KEY_NOT_TAKEN, not_taken));
  VECTOR_PUSH(&counter->coverage->branches,
              (CoverageBranch){branch->address, branch->taken, not_taken, counter->function.function, taken.file,
                               branch->line ? branch->line->line : 0, is_new});
}

static void note_inlined(Counter *counter, const ListedInstruction *instruction) {
  Coverage *coverage = counter->coverage;
  INLINED_CODE_EACH(code, counter->profile, instruction) {
    if (!code.line || exclusions_at(counter->exclusions, code.file, code.line) & EXCLUDED_LINE) continue;
    const char *symbol = inlined_code_symbol(code);
    uint64_t key = key_of_symbol(&counter->keys, code.file, symbol), number = map_get(&counter->inlined_numbers, key);
    if (!number) {
      VECTOR_PUSH(&coverage->inlined, (CoverageInline){symbol, code.file, code.line, 0});
      map_put(&counter->inlined_numbers, key, number = coverage->inlined.count);
    }
    CoverageInline *inlined = &coverage->inlined.items[number - 1];
    inlined->line = MIN(inlined->line, code.line);
    if (!inlined->executions || !map_get(&counter->copies_seen, code.call))
      inlined->executions += instruction->executions;
    map_put(&counter->copies_seen, code.call, 1);
  }
}

static void cover_by_inlined_copies(Counter *counter) {
  VECTOR_EACH(function, &counter->coverage->functions) {
    uint64_t key = key_of_function(&counter->keys, function->function),
             number = map_get(&counter->inlined_numbers, key);
    if (!number || function->ratios.of[MEASURE_FUNCTIONS].covered) continue;
    counter->function = *function;
    counter->function.ratios.of[MEASURE_FUNCTIONS] = (Ratio){0};
    count(counter, (Item){MEASURE_FUNCTIONS, key, counter->coverage->inlined.items[number - 1].file, true});
    *function = counter->function;
  }
}

static void count_function(Counter *counter, uint32_t index) {
  const ProfileFunction *function = &counter->profile->functions.items[index];
  if (exclusions_hide_file(counter->exclusions, function->file)) {
    // The user's code may have been inlined into a template of the system's.
    bool has_own_line = false;
    for (uint32_t i = 0; i < function->line_count && !has_own_line; i++) {
      uint32_t file = counter->profile->lines.items[function->first_line + i].file;
      has_own_line = file != PROFILE_NONE && !exclusions_hide_file(counter->exclusions, file);
    }
    if (!has_own_line) return;
  }
  Listing *listing = &counter->listing;
  listing_load(listing, index);
  line_counts_make(listing, &counter->counts);
  counter->function = (CoverageFunction){.function = index, .executions = counter->counts.entries};
  counter->is_shared = twins_share(counter->profile, index);
  if (counter->is_shared && counter->counts.entries) view_note_twins(counter->notes);
  bool has_blocks = !coverage_is_of_functions(counter->profile);
  if (!has_blocks) counter->counts.lines.count = 0;
  VECTOR_EACH(line, &counter->counts.lines) count_line(counter, line);
  VECTOR_EACH(instruction, &listing->instructions) {
    if (has_blocks && instruction->executions &&
        (instruction->starts_block || instruction->line != instruction[-1].line))
      note_inlined(counter, instruction);
  }
  bool ran = false;
  for (uint32_t i = 0; i < listing->blocks.count; i++) {
    const ListedInstruction *last = listing_last(listing, i);
    ran |= last->executions != 0;
    if (!has_blocks) continue;
    if (!listing->blocks.items[i].is_padding) count_block(counter, listing_first(listing, i), last);
    if (flow_is_conditional(last->flow)) count_branch(counter, last);
  }
  if (!listing->blocks.count || exclusions_at(counter->exclusions, function->file, function->line) & EXCLUDED_LINE)
    return;
  count(counter, (Item){MEASURE_FUNCTIONS, key_of_function(&counter->keys, index), function->file, ran});
  VECTOR_PUSH(&counter->coverage->functions, counter->function);
}

static int compare_lines(const void *left_item, const void *right_item, void *files) {
  const CoverageLine *left = left_item, *right = right_item;
  if (left->file != right->file)
    return strcmp(((ProfileFile *)files)[left->file].path, ((ProfileFile *)files)[right->file].path);
  return (left->line > right->line) - (left->line < right->line);
}

static void count_functions(const Profile *profile, const CoverageOptions *options, Selection *selection,
                            Coverage *coverage, Table *notes) {
  Counter counter = {profile,
                     coverage,
                     exclusions_new(profile, &options->source_map, options->system, notes),
                     keys_new(profile),
                     .listing = listing_new(profile, selection),
                     .notes = notes};
  if (options->base) counter.reached_by_base = keys_reached(options->base);
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    if (selection->functions[i] && !listing_is_part(profile, i)) count_function(&counter, i);
  }
  cover_by_inlined_copies(&counter);
  if (coverage->lines.count)
    qsort_r(coverage->lines.items, coverage->lines.count, sizeof(CoverageLine), compare_lines, profile->files.items);
  exclusions_finish(counter.exclusions);
  keys_free(&counter.keys);
  listing_free(&counter.listing);
  line_counts_free(&counter.counts);
  map_free(&counter.reached_by_base);
  map_free(&counter.seen);
  map_free(&counter.seen_in_module);
  map_free(&counter.line_numbers);
  map_free(&counter.inlined_numbers);
  map_free(&counter.copies_seen);
  map_free(&counter.lines_of_twins);
}

bool coverage_check_probes(const Profile *profile, bool needs_blocks, Error *err) {
  if (coverage_is_of_functions(profile))
    return !needs_blocks ||
           error_set(
               err,
               "this profile has only the coverage of functions; use `census coverage --by function`, or record with "
               "--coverage block");
  return !profile_is_probed(profile) || profile->plan.coverage == COVERAGE_BLOCK ||
         error_set(err,
                   "this profile has no instruction counts and no coverage; record with --coverage block, or without "
                   "--probe");
}

bool coverage_make(const Profile *profile, const CoverageOptions *options, Coverage *coverage, Table *notes,
                   Error *err) {
  *coverage = (Coverage){.modules = memory_zeroed(profile->modules.count, sizeof(Ratios)),
                         .files = memory_zeroed(profile->files.count, sizeof(Ratios)),
                         .has_base = options->base != NULL};
  Filter filter = options->filter;
  filter.with_unrun_code = true;
  Selection selection;
  bool done = selection_make(profile, &filter, false, &selection, notes, err) &&
              source_map_check(&options->source_map, err) &&
              scope_narrow(profile, options, selection.functions, &coverage->gap, notes, err);
  if (done) count_functions(profile, options, &selection, coverage, notes);
  selection_free(&selection);
  if (done && !coverage->total
                   .of[options->needs_lines                ? MEASURE_LINES
                       : coverage_is_of_functions(profile) ? MEASURE_FUNCTIONS
                                                           : MEASURE_BLOCKS]
                   .total)
    return error_set(err, "no code is left to count: all of it is under LCOV_EXCL markers%s",
                     options->system ? "" : ", or in system headers, which need --system");
  if (done && options->base) scope_compare_with_base(profile, options->base, coverage, notes);
  return done;
}

void coverage_free(Coverage *coverage) {
  VECTOR_FREE(&coverage->lines);
  VECTOR_FREE(&coverage->functions);
  VECTOR_FREE(&coverage->blocks);
  VECTOR_FREE(&coverage->branches);
  VECTOR_FREE(&coverage->inlined);
  free(coverage->modules);
  free(coverage->files);
}
