// Decides which probes each function gets, giving up the least important where there is no room, and packs the result.
#include "probe/patch/plan.h"

#include <string.h>

#include "probe/patch/stubs.h"
#include "raw/times.h"
#include "select/patchable.h"

enum { MAX_NAMES_SHOWN = 3 };

// Functions for which something that was asked for cannot be done.
typedef struct {
  size_t count;
  const Candidate *first[MAX_NAMES_SHOWN];
} Shortfall;

typedef struct {
  Survey *survey;
  const ProbeWishes *wishes;
  const RawTimeable *timeables;
  const RawMark *marks;
  Stubs stubs;
  Map tail_callers;  // the addresses of the selected functions that make tail calls
  Map watchers;      // the candidates that may call one
  Map parts;         // of functions, to the function that patches each
  VECTOR(uint32_t) block_marks;
  bool sees_start;  // by a patch, so that the entry point need not change
  Shortfall unprobed, unmarked, uncounted;
} Planner;

static void add_shortfall(Shortfall *shortfall, const Candidate *candidate) {
  if (shortfall->count < MAX_NAMES_SHOWN) shortfall->first[shortfall->count] = candidate;
  shortfall->count++;
}

static void note_watcher(void *context, const Function *function, ElfAddress source, ElfAddress target, bool is_call) {
  (void)source;
  Planner *planner = context;
  if (!is_call || !map_get(&planner->tail_callers, target)) return;
  const Candidate *caller = survey_candidate_of(planner->survey, function);
  // In a stripped binary, a cold part passes for a function, though its parent may patch it too.
  if (caller && !(caller->function->flags & FUNCTION_COLD) && caller->function->kind != FUNCTION_UNCLAIMED &&
      !caller->matched[PATTERNS_FUNCTION_EXCLUDE] && !caller->matched[PATTERNS_MODULE_EXCLUDE])
    map_put(&planner->watchers, (uintptr_t)caller, 1);
}

// A function that jumps to code without probes ends where that returns to, so its callers get probes there.
static void find_watchers(Planner *planner) {
  VECTOR_EACH(candidate, &planner->survey->candidates) {
    if (candidate->selected && !candidate->is_main && survey_facts(planner->survey, candidate)->has_tail_call)
      map_put(&planner->tail_callers, candidate->function->address, 1);
  }
  if (planner->tail_callers.count) crossings_scan(planner->survey->binary, note_watcher, planner);
}

static bool find_notice(const Planner *planner, const Function *function, RawSiteKind *kind) {
  static const char *const names[] = {
      [RAW_SITE_LOADER] = "_dl_debug_state", [RAW_SITE_EXEC] = "execve", [RAW_SITE_EXEC_AT] = "execveat",
      [RAW_SITE_EXEC_FD] = "fexecve",        [RAW_SITE_EXIT] = "_exit",  [RAW_SITE_CONTROL] = "prctl"};
  const ProbeWishes *wishes = planner->wishes;
  *kind = RAW_SITE_PROGRAM;
  if (function->address == wishes->start && wishes->start_kind == *kind) return true;
  Binary *binary = planner->survey->binary;
  const char *symbol = binary_function_symbol(binary, function);
  for (size_t i = 0; symbol && *symbol; symbol = binary_function_alias(binary, function, i++))
    for (*kind = RAW_SITE_LOADER; *kind < COUNT_OF(names); ++*kind)
      if (symbol[0] == names[*kind][0] && symbol[1] == names[*kind][1] && strcmp(symbol, names[*kind]) == 0)
        return *kind == RAW_SITE_LOADER ? wishes->watches_loader
                                        : wishes->watches_process || *kind == RAW_SITE_CONTROL ||
                                              (*kind == RAW_SITE_EXIT && wishes->start_kind == RAW_SITE_PROGRAM);
  return false;
}

// Timeables and marks both begin with their offset.
static const void *find_planned(const Planner *planner, ElfAddress address, const void *items, size_t count,
                                size_t size) {
  uint64_t offset;
  if (!items || !binary_address_to_offset(planner->survey->binary, address, &offset)) return NULL;
  return bsearch(&offset, items, count, size, raw_compare_offsets);
}

static void probe_landings(const Planner *planner, PatchLayout *layout, const FlowGraph *graph, bool is_selected) {
  VECTOR_EACH(block, &graph->blocks) {
    bool lands_after =
        flow_is_call(block->flow) && (map_get(&planner->tail_callers, block->target) ||
                                      (is_selected && flow_calls_setjmp(planner->survey->binary, block)));
    uint32_t steps[] = {
        lands_after ? patch_step_at(layout, block->address + block->size) : NO_STEP,
        is_selected && block->flags & BLOCK_LANDING_PAD ? patch_step_at(layout, block->address) : NO_STEP};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
      if (steps[i] != NO_STEP && patch_has_room(layout, steps[i], HOP_BYTES))
        layout->steps.items[steps[i]].probes |= PROBE_LAND;
  }
}

static bool has_marks(const Planner *planner, const FlowGraph *graph) {
  size_t count = planner->wishes->timing->mark_count;
  VECTOR_EACH(block, &graph->blocks) {
    if (find_planned(planner, block->address, planner->marks, count, sizeof(RawMark))) return true;
  }
  return false;
}

// Loops move as a whole, so that their laps pass no door.
static void probe_marks(Planner *planner, PatchLayout *layout, const FlowGraph *graph, StubbedFunction *stubbed) {
  size_t mark_count = planner->wishes->timing->mark_count;
  VECTOR_RESERVE(&planner->block_marks, graph->blocks.count);
  stubbed->marks = planner->block_marks.items;
  for (uint32_t i = 0; mark_count && i < layout->steps.count; i++) {
    PatchStep *step = &layout->steps.items[i];
    const FlowBlock *block = &graph->blocks.items[step->block];
    if (block->loop != NO_LOOP && !flow_is_call(step->instruction.flow) && !step->is_fixed &&
        (!step->is_pinned || patch_has_room(layout, i, JUMP_BYTES)))
      step->probes |= PROBE_NOTHING;
    const RawMark *mark = step->address == block->address
                              ? find_planned(planner, step->address, planner->marks, mark_count, sizeof *mark)
                              : NULL;
    if (!mark) continue;
    step->probes |= PROBE_MARK;
    planner->block_marks.items[step->block] = (uint32_t)mark->timeable;
    stubbed->marks_blocks |= planner->timeables[mark->timeable].timed == RAW_TIMED_BLOCK;
  }
}

static bool probe_counts(CoverageKind coverage, PatchLayout *layout, const FlowGraph *graph) {
  VECTOR_EACH(block, &graph->blocks) {
    if (coverage == COVERAGE_NONE || (coverage == COVERAGE_FUNCTION && block != &graph->blocks.items[graph->entry]))
      continue;
    if (block->size > UINT16_MAX) return false;
    layout->steps.items[patch_step_at(layout, block->address)].probes |= PROBE_COUNT;
  }
  VECTOR_EACH(step, &layout->steps) {
    if (coverage == COVERAGE_BLOCK && flow_is_conditional(step->instruction.flow)) step->probes |= PROBE_TAKEN;
  }
  return true;
}

// Two functions can claim one cold part in a stripped binary.
static bool claim_parts(Planner *planner, const Function *function, const FlowGraph *graph) {
  VECTOR_EACH(block, &graph->blocks) {
    bool is_own = block->address - function->address < function->size;
    ElfAddress part = is_own ? function->address : binary_function_at(planner->survey->binary, block->address)->address;
    if (!map_get(&planner->parts, part)) map_put(&planner->parts, part, (uintptr_t)function);
    if (map_get_pointer(&planner->parts, part) != function) return false;
  }
  return true;
}

// `extras` has the ProbeKind bits of the optional probes to try.
static bool try_probes(Planner *planner, const Candidate *candidate, StubbedFunction *stubbed, unsigned extras) {
  PatchLayout *layout = patchable_layout(planner->survey, candidate);
  VECTOR_EACH(step, &layout->steps) step->probes = 0;
  if (extras & PROBE_NOTICE) layout->steps.items[layout->entry].probes |= PROBE_NOTICE;
  if (extras & PROBE_LAND) probe_landings(planner, layout, stubbed->graph, candidate->selected);
  if (candidate->selected) {
    patch_probe_calls(layout, stubbed->graph);
    if (extras & PROBE_MARK) probe_marks(planner, layout, stubbed->graph, stubbed);
    if (extras & PROBE_COUNT && !probe_counts(planner->wishes->coverage, layout, stubbed->graph)) return false;
  }
  uint32_t tight;
  PatchFit fit = patch_solve(layout, &tight);
  return fit == FIT_JUMPS ||
         (fit == FIT_TRAPS && candidate->selected && !(extras & PROBE_LAND) &&
          patchable_allows_traps(planner->survey, extras & PROBE_MARK && has_marks(planner, stubbed->graph)));
}

static void plan_function(Planner *planner, Candidate *candidate) {
  static const unsigned attempts[] = {PROBE_LAND | PROBE_MARK | PROBE_COUNT, PROBE_MARK | PROBE_COUNT, PROBE_COUNT,
                                      PROBE_MARK, 0};
  StubbedFunction stubbed = {.function = candidate->function,
                             .is_main = candidate->is_main,
                             .counts_calls = planner->wishes->coverage == COVERAGE_FUNCTION};
  unsigned notice = find_notice(planner, candidate->function, &stubbed.notice) ? PROBE_NOTICE : 0;
  if (candidate->is_refused) add_shortfall(&planner->unprobed, candidate);
  if (!candidate->selected && !notice && !map_get(&planner->watchers, (uintptr_t)candidate)) return;
  stubbed.layout = patchable_layout(planner->survey, candidate);
  stubbed.graph = survey_graph(planner->survey, candidate);
  if (candidate->selected) {
    const RawTimeable *timeable = find_planned(planner, candidate->function->address, planner->timeables,
                                               planner->wishes->timing->function_count, sizeof *timeable);
    stubbed.timeable = (uint32_t)(timeable - planner->timeables);
  }
  bool may_patch = !stubbed.layout->obstacle && claim_parts(planner, candidate->function, stubbed.graph);
  for (size_t i = 0; may_patch && i < COUNT_OF(attempts); i++) {
    if (!try_probes(planner, candidate, &stubbed, attempts[i] | notice)) continue;
    stubs_add(&planner->stubs, &stubbed);
    planner->sees_start |= notice && stubbed.notice == RAW_SITE_PROGRAM;
    if (!candidate->selected) return;
    if (!(attempts[i] & PROBE_MARK) && has_marks(planner, stubbed.graph)) add_shortfall(&planner->unmarked, candidate);
    if (!(attempts[i] & PROBE_COUNT) && planner->wishes->coverage) add_shortfall(&planner->uncounted, candidate);
    return;
  }
  if (candidate->selected) add_shortfall(&planner->unprobed, candidate);
}

static int compare_patches(const void *left_item, const void *right_item) {
  const RawPatch *left = left_item, *right = right_item;
  return (left->address > right->address) - (left->address < right->address);
}

typedef struct {
  const void *bytes;
  size_t size;
} Part;

#define PART_OF(vector) \
  { (vector).items, (vector).count * sizeof *(vector).items }

static RawProbePlan *join_parts(const Part parts[RAW_PART_COUNT], Arena *arena) {
  size_t size = sizeof(RawProbePlan);
  for (RawPart part = 0; part < RAW_PART_COUNT; part++) size += ALIGN_UP(parts[part].size, sizeof(uint64_t));
  if (size > RAW_MAX_PLAN_BYTES) return NULL;
  RawProbePlan *plan = arena_allocate(arena, size);
  plan->size = sizeof *plan;
  for (RawPart part = 0; part < RAW_PART_COUNT; part++) {
    plan->parts[part].offset = plan->size;
    plan->parts[part].size = (uint32_t)parts[part].size;
    if (parts[part].size) memcpy((uint8_t *)plan + plan->size, parts[part].bytes, parts[part].size);
    plan->size += ALIGN_UP(parts[part].size, sizeof(uint64_t));
  }
  return plan;
}

// Only a hop may share a byte with the next patch. Anything else would be a fault in the planning, and a crash.
static bool patches_collide(Stubs *stubs) {
  VECTOR_SORT(&stubs->patches, compare_patches);
  for (size_t i = 1; i < stubs->patches.count; i++) {
    const RawPatch *before = &stubs->patches.items[i - 1];
    if (before->address + raw_patch_size(before) - (before->kind == RAW_PATCH_HOP) > before[1].address) return true;
  }
  return false;
}

// NULL if it is too large.
static RawProbePlan *pack(Planner *planner, Arena *arena) {
  Stubs *stubs = &planner->stubs;
  const ProbeWishes *wishes = planner->wishes;
  uint32_t start_at =
      wishes->start && !planner->sees_start ? stubs_add_start(stubs, wishes->start_kind, wishes->start) : 0;
  if (stubs->emitter.overflowed) return NULL;
  const Part parts[RAW_PART_COUNT] = {[RAW_PART_TIMING] = {wishes->timing, wishes->timing_size},
                                      [RAW_PART_STUBS] = {stubs->code, stubs_finish(stubs)},
                                      [RAW_PART_FIXUPS] = PART_OF(stubs->fixups),
                                      [RAW_PART_SITES] = PART_OF(stubs->sites),
                                      [RAW_PART_PATCHES] = PART_OF(stubs->patches),
                                      [RAW_PART_POINTS] = PART_OF(stubs->points),
                                      [RAW_PART_BLOCKS] = PART_OF(stubs->blocks),
                                      [RAW_PART_BYTES] = PART_OF(stubs->block_bytes)};
  RawProbePlan *plan = join_parts(parts, arena);
  if (!plan) return NULL;
  size_t count;
  const Segment *code = patch_segment(stubs->binary);
  plan->lowest_address = (uint32_t)binary_segments(stubs->binary, &count)->address;
  plan->code_address = (uint32_t)code->address;
  plan->code_size = (uint32_t)code->file_size;
  plan->code_offset = (uint32_t)code->offset;
  plan->is_code_writable = code->writable;
  plan->counter_count = (uint32_t)stubs->counter_uses.count;
  plan->start_at = start_at;
  return plan;
}

static void report(const Planner *planner, const Shortfall *shortfall, const char *what, const char *remedy,
                   ProbeWarner *warn, void *context) {
  if (!shortfall->count) return;
  Binary *binary = planner->survey->binary;
  Error text;
  error_set(&text, "%s: %s", binary_name(binary), what);
  for (size_t i = 0; i < shortfall->count && i < MAX_NAMES_SHOWN; i++)
    error_append(&text, "%s %.100s", i ? "," : "", binary_function_names(binary, shortfall->first[i]->function)->name);
  if (shortfall->count > MAX_NAMES_SHOWN) error_append(&text, " and %zu more", shortfall->count - MAX_NAMES_SHOWN);
  error_append(&text, "%s", remedy);
  warn(context, text.text);
}

static void report_shortfalls(const Planner *planner, ProbeWarner *warn, void *context) {
  const Candidate *refused = planner->unprobed.first[0];
  Error remedy;
  if (planner->unprobed.count == 1 && refused->is_refused)
    error_set(&remedy, ": %s", refused->reason);
  else
    error_set(&remedy, "; `census functions --probe` gives the reasons");
  report(planner, &planner->unprobed, "no probes in", remedy.text, warn, context);
  report(planner, &planner->unmarked, "no room to time the loops or blocks of", "; see --loop-traps", warn, context);
  report(planner, &planner->uncounted, "no room to count the blocks of", "; see --traps", warn, context);
}

const RawProbePlan *probe_plan_make(Survey *survey, const ProbeWishes *wishes, Arena *arena, ProbeWarner *warn,
                                    void *context) {
  if (survey->selected_count && !wishes->timing_size) return NULL;  // too large, as a warning has said
  Decoder *decoder = decoder_new();
  Planner planner = {survey, wishes, .stubs = stubs_new(survey->binary, decoder)};
  if (wishes->timing_size) {
    planner.timeables = (const RawTimeable *)(wishes->timing + 1);
    planner.marks = (const RawMark *)(planner.timeables + wishes->timing->timeable_count);
  }
  if (!survey->selected_count) patchable_trust_far_branches(survey);
  find_watchers(&planner);
  VECTOR_EACH(candidate, &survey->candidates) if (candidate->selected) plan_function(&planner, candidate);
  VECTOR_EACH(candidate, &survey->candidates) if (!candidate->selected) plan_function(&planner, candidate);
  report_shortfalls(&planner, warn, context);
  bool collides = patches_collide(&planner.stubs);
  const RawProbePlan *plan = planner.stubs.patches.count && !collides ? pack(&planner, arena) : NULL;
  if (planner.stubs.patches.count && !plan) {
    Error text;
    error_set(&text, "nothing in %s is probed, because its plan would take over %d MB; select fewer functions",
              binary_name(survey->binary), RAW_MAX_PLAN_BYTES >> 20);
    if (collides)
      error_set(&text, "nothing in %s is probed, because its functions overlap", binary_name(survey->binary));
    warn(context, text.text);
  }
  stubs_free(&planner.stubs);
  decoder_free(decoder);
  map_free(&planner.tail_callers);
  map_free(&planner.watchers);
  map_free(&planner.parts);
  VECTOR_FREE(&planner.block_marks);
  return plan;
}
