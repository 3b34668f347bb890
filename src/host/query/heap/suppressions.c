// Matches rules with the paths that leak. Each step is tried once on each distinct frame of those paths.
#include "query/heap/suppressions.h"

#include <assert.h>
#include <fnmatch.h>

#include "base/map.h"
#include "binary/flow/flow.h"
#include "query/heap/sums.h"
#include "query/paths/frames.h"

// BARE_NAME is how Valgrind names an inlined function, and PART the cold part of one.
enum {
  BARE_NAME,
  PART,
  NAME,
  FULL_NAME,
  SYMBOL,
  MODULE_NAME,
  MODULE_PATH,
  FILE_NAME,
  FILE_PATH,
  FILE_AND_LINE,
  NAME_COUNT
};

typedef struct {
  const char *names[NAME_COUNT];  // any may be NULL
  const char *aliases;            // or NULL
  bool is_optional;               // a tail call or inlining would hide it from a tool that unwinds the stack
  bool is_marker;                 // where that tool finds a frame of the C library
  uint32_t cycle;                 // the loop of Matcher.calls that its function is in, or NO_LOOP
} Suspect;

// The suspects at an edge's site, innermost first.
typedef struct {
  uint32_t first, count;
} Stretch;

typedef struct {
  HeapSum sum;
  VECTOR(uint32_t) suspects;  // from the allocator outwards
} Leak;

typedef struct {
  const Profile *profile;
  const Paths *paths;
  VECTOR(Suspect) suspects;
  Stretch *callers, *callees;  // by edge
  FlowGraph calls;             // its blocks are the functions, so its outermost loops are their recursions
  Stretch *cycles;             // by loop: one suspect that stands for them all, then those at the sites of its calls
  VECTOR(Leak) leaks;
  Map whole_names;  // hashes of all that the profile names
  Arena arena;
} Matcher;

// The words have spaces between them, and may be NULL. A symbol's version is left out.
static bool fits_a_word(const char *glob, const char *words) {
  bool fits = false;
  for (const char *at = words; at && *at && !fits; at += strcspn(at, " "), at += strspn(at, " ")) {
    char *word = memory_format("%.*s", (int)strcspn(at, " @"), at);
    fits = fnmatch(glob, word, 0) == 0;
    free(word);
  }
  return fits;
}

static uint32_t cycle_of(const Matcher *matcher, uint32_t function) {
  if (function == PROFILE_NONE) return NO_LOOP;
  const FlowGraph *calls = &matcher->calls;
  uint32_t loop = calls->blocks.items[profile_whole_function(matcher->profile, function)].loop;
  while (loop != NO_LOOP && calls->loops.items[loop].parent != NO_LOOP) loop = calls->loops.items[loop].parent;
  return loop;
}

// Without its scopes, and with anything for its template arguments, which compilers spell in several ways.
static const char *bare_name(Matcher *matcher, const char *name) {
  const char *start = name;
  int depth = 0;
  for (const char *at = name; *at && (depth || strncmp(at, "operator", strlen("operator")) != 0); at++) {
    depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
    if (!depth && at[0] == ':' && at[1] == ':') start = at + 2;
  }
  char *bare = arena_string(&matcher->arena, start);
  return strsep(&bare, "<");
}

static void add_suspect(Matcher *matcher, Frame frame, uint32_t function, bool is_optional) {
  const Profile *profile = matcher->profile;
  const ProfileNames *names = frame_names(profile, frame.id);
  const ProfileFunction *own = frame_function(profile, frame.id);
  Suspect suspect = {{[NAME] = names->name, names->full_name, names->symbol},
                     own ? own->aliases : NULL,
                     is_optional,
                     function == PROFILE_NONE,
                     cycle_of(matcher, function)};
  if (frame_is_inlined(profile, frame.id)) suspect.names[BARE_NAME] = bare_name(matcher, names->name);
  if (function != PROFILE_NONE) {
    const ProfileModule *module = &profile->modules.items[profile->functions.items[function].module];
    if (own) suspect.names[PART] = profile->functions.items[function].names.symbol;
    suspect.names[MODULE_NAME] = module->name;
    suspect.names[MODULE_PATH] = module->path;
  }
  if (frame.file != PROFILE_NONE) {
    suspect.names[FILE_PATH] = profile_file_path(profile, frame.file);
    suspect.names[FILE_NAME] = basename(suspect.names[FILE_PATH]);
    char *place = memory_format("%s:%u", suspect.names[FILE_NAME], frame.line);
    suspect.names[FILE_AND_LINE] = arena_string(&matcher->arena, place);
    free(place);
  }
  VECTOR_PUSH(&matcher->suspects, suspect);
}

static Stretch callee_of(Matcher *matcher, uint32_t node) {
  Stretch *stretch = &matcher->callees[matcher->paths->nodes.items[node].edge];
  if (stretch->count) return *stretch;
  const PathEdge *edge = paths_edge(matcher->paths, node);
  *stretch = (Stretch){(uint32_t)matcher->suspects.count, 1};
  add_suspect(matcher, frame_at_entry(matcher->profile, frame_of_callee(matcher->profile, edge)), edge->callee, false);
  return *stretch;
}

static Stretch add_site(Matcher *matcher, const PathEdge *edge) {
  Frame frames[MAX_SITE_FRAMES];
  size_t count = frames_at_site(matcher->profile, profile_whole_function(matcher->profile, edge->caller), edge, frames);
  Stretch stretch = {(uint32_t)matcher->suspects.count, (uint32_t)count};
  bool is_stub = matcher->profile->functions.items[edge->caller].naming == NAMED_BY_PLT;
  while (count--) add_suspect(matcher, frames[count], edge->caller, count || is_stub || edge->kind != EDGE_CALL);
  return stretch;
}

static Stretch callers_of(Matcher *matcher, uint32_t node) {
  const Paths *paths = matcher->paths;
  const PathEdge *edge = paths_edge(paths, node);
  if (edge->caller == PROFILE_NONE) return callee_of(matcher, paths->nodes.items[node].parent);
  Stretch *stretch = &matcher->callers[paths->nodes.items[node].edge];
  if (!stretch->count) *stretch = add_site(matcher, edge);
  return *stretch;
}

// A path holds a recursion's frames once or not at all, and a stack as often as it went round.
static void add_cycle(Matcher *matcher, uint32_t cycle) {
  if (cycle == NO_LOOP || matcher->cycles[cycle].count) return;
  uint32_t first = (uint32_t)matcher->suspects.count;
  VECTOR_PUSH(&matcher->suspects, (Suspect){0});
  VECTOR_EACH(edge, &matcher->paths->edges) {
    if (cycle_of(matcher, edge->caller) == cycle && cycle_of(matcher, edge->callee) == cycle) add_site(matcher, edge);
  }
  matcher->cycles[cycle] = (Stretch){first, (uint32_t)matcher->suspects.count - first};
}

// Valgrind's own allocators call one another, so its stacks have these within the one that was called, or in its place.
static void add_stand_ins(Matcher *matcher, Leak *leak, uint32_t allocator) {
  static const struct {
    const char *names, *stand_in;
  } STAND_INS[] = {{"realloc reallocarray", "malloc"},
                   {"reallocarray", "realloc"},
                   {"posix_memalign aligned_alloc valloc pvalloc", "memalign"}};
  for (size_t i = 0; i < COUNT_OF(STAND_INS); i++) {
    const Suspect *called = &matcher->suspects.items[allocator];
    if (!fits_a_word(called->names[NAME], STAND_INS[i].names)) continue;
    Suspect suspect = {.aliases = STAND_INS[i].stand_in, .is_optional = true, .cycle = NO_LOOP};
    matcher->suspects.items[allocator].is_optional = true;
    VECTOR_PUSH(&leak->suspects, (uint32_t)matcher->suspects.count);
    VECTOR_PUSH(&matcher->suspects, suspect);
  }
}

static void add_leak(Matcher *matcher, const HeapSum *sum) {
  Leak leak = {.sum = *sum};
  uint32_t allocator = callee_of(matcher, sum->node).first;
  assert(matcher->suspects.items);
  add_stand_ins(matcher, &leak, allocator);
  VECTOR_PUSH(&leak.suspects, allocator);
  for (uint32_t node = sum->node, parent; (parent = matcher->paths->nodes.items[node].parent); node = parent) {
    Stretch callers = callers_of(matcher, node);
    for (uint32_t i = 0; i < callers.count; i++) VECTOR_PUSH(&leak.suspects, callers.first + i);
  }
  VECTOR_EACH(index, &leak.suspects) add_cycle(matcher, matcher->suspects.items[*index].cycle);
  VECTOR_PUSH(&matcher->leaks, leak);
}

static void add_whole_name(Matcher *matcher, const char *name) {
  map_put(&matcher->whole_names, hash_string(name), true);
}

static void index_whole_names(Matcher *matcher) {
  const Profile *profile = matcher->profile;
  for (FrameId frame = 0; frame < frame_id_limit(profile); frame++) {
    add_whole_name(matcher, frame_names(profile, frame)->name);
    add_whole_name(matcher, frame_names(profile, frame)->full_name);
    add_whole_name(matcher, frame_names(profile, frame)->symbol);
  }
  VECTOR_EACH(module, &profile->modules) add_whole_name(matcher, module->name);
  VECTOR_EACH(file, &profile->files) add_whole_name(matcher, basename(file->path));
}

// A pattern that is the whole name of something stands for that alone, even if it has no leak. FILE:LINE is always
// whole.
static bool pattern_fits(const Matcher *matcher, const Pattern *pattern, const Suspect *suspect) {
  const char *text = pattern_text(pattern);
  if (suspect->names[FILE_AND_LINE] && strcmp(text, suspect->names[FILE_AND_LINE]) == 0) return true;
  bool is_whole = map_get(&matcher->whole_names, hash_string(text));
  return pattern_match_any(pattern, suspect->names + NAME, FILE_AND_LINE - NAME) >=
         (is_whole ? PATTERN_LITERAL : PATTERN_EXPRESSION);
}

static bool step_fits(const Matcher *matcher, const SuppressionStep *step, const Suspect *suspect) {
  static const struct {
    size_t first, last;
  } tried[] = {[STEP_ANY_NAME] = {NAME, FILE_PATH},
               [STEP_FUNCTION] = {PART, SYMBOL},
               [STEP_MODULE] = {MODULE_NAME, MODULE_PATH},
               [STEP_SOURCE] = {FILE_NAME, FILE_AND_LINE}};
  if (step->kind == STEP_PATTERN) return pattern_fits(matcher, step->pattern, suspect);
  for (size_t i = tried[step->kind].first; i <= tried[step->kind].last; i++)
    if (fnmatch(step->glob, suspect->names[i] ? suspect->names[i] : "", 0) == 0) return true;
  if (step->kind != STEP_FUNCTION) return step->kind == STEP_MODULE && suspect->is_marker;
  const char *bare = suspect->names[BARE_NAME];
  if (!bare) return fits_a_word(step->glob, suspect->aliases) || fits_a_word(step->glob, suspect->names[SYMBOL]);
  char *glob = memory_format("%.*s", (int)strcspn(step->glob, "<"), step->glob);
  bool fits = fnmatch(glob, bare, 0) == 0;
  free(glob);
  return fits;
}

typedef enum { FIT_UNKNOWN, FIT_NO, FIT_YES } Fit;

static bool cycle_fits(const Matcher *matcher, const SuppressionStep *step, uint8_t *fits, uint32_t cycle) {
  if (cycle == NO_LOOP || step->kind < STEP_FUNCTION) return false;
  Stretch stretch = matcher->cycles[cycle];
  for (uint32_t i = 1; !fits[stretch.first] && i < stretch.count; i++)
    if (step_fits(matcher, step, &matcher->suspects.items[stretch.first + i])) fits[stretch.first] = FIT_YES;
  if (!fits[stretch.first]) fits[stretch.first] = FIT_NO;
  return fits[stretch.first] == FIT_YES;
}

// `reached[N]` says that the steps so far can account for the first N frames. Returns whether any still can.
static bool take_step(const Matcher *matcher, const SuppressionStep *step, uint8_t *fits, const Leak *leak,
                      bool *reached) {
  bool is_open = false, was_taken = false, any = false;
  for (size_t i = 0; i < leak->suspects.count; i++) {
    uint32_t index = leak->suspects.items[i];
    const Suspect *suspect = &matcher->suspects.items[index];
    is_open |= reached[i];
    any |= reached[i] = step->kind == STEP_GAP ? is_open : was_taken;
    if (step->kind == STEP_GAP) continue;
    if (is_open && !fits[index]) fits[index] = step_fits(matcher, step, suspect) ? FIT_YES : FIT_NO;
    was_taken = is_open && fits[index] == FIT_YES;
    bool goes_round = is_open && cycle_fits(matcher, step, fits, suspect->cycle);
    any |= reached[i] |= goes_round;
    is_open &= suspect->is_optional;
  }
  bool *at_end = &reached[leak->suspects.count];
  *at_end = step->kind == STEP_GAP ? *at_end || is_open : was_taken;
  return any || *at_end;
}

// Returns whether it matched a leak.
static bool apply_rule(const Matcher *matcher, const SuppressionStep *steps, size_t step_count, bool *suppressed) {
  uint8_t *fits = memory_zeroed(step_count, matcher->suspects.count);
  bool is_used = false;
  VECTOR_EACH(leak, &matcher->leaks) {
    bool *reached = memory_zeroed(leak->suspects.count + 1, sizeof *reached), matches = reached[0] = true;
    for (size_t i = 0; matches && i < step_count; i++)
      matches = take_step(matcher, &steps[i], fits + i * matcher->suspects.count, leak, reached);
    free(reached);
    suppressed[leak->sum.node] |= matches;
    is_used |= matches;
  }
  free(fits);
  return is_used;
}

// Every lost block hangs from one that is lost directly. Which one is not recorded, so it takes them all.
static void suppress_dependants(const Matcher *matcher, bool *suppressed) {
  VECTOR_EACH(leak, &matcher->leaks) {
    const HeapFigures *figures = &leak->sum.figures;
    if (!suppressed[leak->sum.node] && (!figures->indirect_bytes || figures->indirect_bytes < figures->lost_bytes))
      return;
  }
  VECTOR_EACH(leak, &matcher->leaks) suppressed[leak->sum.node] = true;
}

static void find_recursions(Matcher *matcher) {
  const Profile *profile = matcher->profile;
  FlowGraph *calls = &matcher->calls;
  if (!profile->functions.count) return;
  for (size_t i = 0; i < profile->functions.count; i++) VECTOR_PUSH(&calls->blocks, (FlowBlock){0});
  VECTOR_EACH(edge, &matcher->paths->edges) {
    if (edge->caller == PROFILE_NONE || edge->callee == PROFILE_NONE) continue;
    calls->blocks.items[profile_whole_function(profile, edge->caller)].first_successor++;
    VECTOR_PUSH(&calls->successors, 0);
  }
  uint32_t end = 0;
  VECTOR_EACH(block, &calls->blocks) block->first_successor = end += block->first_successor;
  VECTOR_EACH(edge, &matcher->paths->edges) {
    if (edge->caller == PROFILE_NONE || edge->callee == PROFILE_NONE) continue;
    FlowBlock *caller = &calls->blocks.items[profile_whole_function(profile, edge->caller)];
    calls->successors.items[--caller->first_successor] = profile_whole_function(profile, edge->callee);
    caller->successor_count++;
  }
  flow_find_loops(calls);
  matcher->cycles = memory_zeroed(calls->loops.count, sizeof *matcher->cycles);
}

static Matcher new_matcher(const Profile *profile, const Paths *paths) {
  Matcher matcher = {profile, paths, .callers = memory_zeroed(paths->edges.count, sizeof(Stretch)),
                     .callees = memory_zeroed(paths->edges.count, sizeof(Stretch))};
  find_recursions(&matcher);
  HeapSums sums = heap_sum_by_node(profile, NULL);
  VECTOR_EACH(sum, &sums) {
    if (sum->figures.lost_blocks) add_leak(&matcher, sum);
  }
  VECTOR_FREE(&sums);
  index_whole_names(&matcher);
  return matcher;
}

static void free_matcher(Matcher *matcher) {
  VECTOR_EACH(leak, &matcher->leaks) VECTOR_FREE(&leak->suspects);
  VECTOR_FREE(&matcher->leaks);
  VECTOR_FREE(&matcher->suspects);
  flow_graph_free(&matcher->calls);
  free(matcher->cycles);
  free(matcher->callers);
  free(matcher->callees);
  map_free(&matcher->whole_names);
  arena_free(&matcher->arena);
}

bool *suppressions_apply(const Suppressions *suppressions, const Profile *profile, const Paths *paths, Table *table) {
  bool *suppressed = memory_zeroed(paths->nodes.count, sizeof *suppressed);
  if (!suppressions->rules.count) return suppressed;
  Matcher matcher = new_matcher(profile, paths);
  const char *first_unused = NULL;
  size_t unused_count = 0;
  VECTOR_EACH(rule, &suppressions->rules) {
    if (apply_rule(&matcher, suppressions->steps.items + rule->first_step, rule->step_count, suppressed)) continue;
    if (!unused_count++) first_unused = rule->origin;
  }
  if (unused_count < suppressions->rules.count) suppress_dependants(&matcher, suppressed);
  if (unused_count == 1) table_note(table, "the suppression at %s matches no leak", first_unused);
  if (unused_count > 1)
    table_note(table, "%zu suppressions match no leak; the first is at %s", unused_count, first_unused);
  free_matcher(&matcher);
  return suppressed;
}
