// Applies the shared filters to a profile.
#include "query/filter.h"

#include <string.h>

#include "base/pattern.h"
#include "base/suggest.h"
#include "profile/counts.h"
#include "profile/twins.h"
#include "query/benchmarks.h"
#include "query/inlined/copies.h"
#include "query/paths/frames.h"
#include "query/paths/own_paths.h"
#include "query/ranks.h"

// Something that an option can choose.
typedef struct {
  const char *names[3];   // the first is the one to suggest; any may be NULL
  const char *places[3];  // of a function: its module's name, and its source file's name and path
  uint64_t numbers[2];    // what a number stands for, the preferred meaning first
  const char *aliases;    // more names, to be given whole, with spaces between them; may be NULL
  bool ran;
} Candidate;

typedef struct {
  const Profile *profile;
  size_t count;
  Candidate (*at)(const Profile *profile, size_t index);
  const char *noun;
  bool numbered;
  bool are_functions;  // and the profile's inlined functions follow them
} Candidates;

static Candidate function_at(const Profile *profile, size_t index) {
  const ProfileFunction *function = &profile->functions.items[index];
  const char *file = profile_file_path(profile, function->file);
  return (Candidate){.names = {function->names.name, function->names.full_name, function->names.symbol},
                     .places = {profile->modules.items[function->module].name, file ? basename(file) : NULL, file},
                     .aliases = function->aliases,
                     .ran = function->instructions || function->calls};
}

static Candidate listed_function_at(const Profile *profile, size_t index) {
  Candidate candidate = function_at(profile, index);
  candidate.ran = true;
  return candidate;
}

// For each inlined function, a source file or PROFILE_NONE. The caller frees the result.
static uint32_t *find_inlined_files(const Profile *profile) {
  uint32_t *of_calls = inlined_call_files(profile), *files = memory_zeroed(profile->inline_names.count, sizeof *files);
  memset(files, 0xff, profile->inline_names.count * sizeof *files);
  for (size_t i = profile->inlines.count; i--;) files[profile->inlines.items[i].callee] = of_calls[i];
  free(of_calls);
  return files;
}

static Candidate inlined_at(const Profile *profile, size_t index, uint32_t source) {
  const ProfileNames *names = &profile->inline_names.items[index];
  const char *file = profile_file_path(profile, source);
  return (Candidate){.names = {names->name, names->full_name, names->symbol},
                     .places = {file ? basename(file) : NULL, file}};
}

static Candidate syscall_at(const Profile *profile, size_t index) {
  return (Candidate){.names = {profile->tallies.items[index].name}, .ran = true};
}

static Candidate thread_at(const Profile *profile, size_t index) {
  const ProfileThread *thread = &profile->threads.items[index];
  return (Candidate){.names = {thread->name}, .numbers = {thread->tid, index + 1}, .ran = true};
}

static Candidate process_at(const Profile *profile, size_t index) {
  const ProfileProcess *process = &profile->processes.items[index];
  return (Candidate){.names = {process->name}, .numbers = {process->pid, index + 1}, .ran = true};
}

static Candidate region_at(const Profile *profile, size_t index) {
  const ProfileRegion *region = &profile->regions.items[index];
  return (Candidate){.names = {region->name}, .numbers = {region->number, region->number}, .ran = true};
}

static Candidate benchmark_at(const Profile *profile, size_t index) {
  const ProfileRegion *region = &profile->regions.items[index];
  return (Candidate){.names = {region_is_benchmark(region) ? region->name : NULL}, .ran = region->laps};
}

// An option chooses the candidates that match it most strongly.
typedef enum {
  MATCH_NONE,
  MATCH_PART_OF_PLACE,
  MATCH_PART_OF_NAME,
  MATCH_PLACE,
  MATCH_NAME,
  MATCH_SERIAL,
  MATCH_ID
} Match;

static Match match_names(const Pattern *pattern, const Candidate *candidate) {
  PatternMatch name = pattern_match_any(pattern, candidate->names, COUNT_OF(candidate->names));
  if (name == PATTERN_LITERAL || pattern_is_among(pattern, candidate->aliases)) return MATCH_NAME;
  PatternMatch place = pattern_match_any(pattern, candidate->places, COUNT_OF(candidate->places));
  if (place == PATTERN_LITERAL) return MATCH_PLACE;
  return name ? MATCH_PART_OF_NAME : place ? MATCH_PART_OF_PLACE : MATCH_NONE;
}

static Match match_number(const char *digits, const Candidate *candidate) {
  uint64_t number = strtoull(digits, NULL, 10);
  return number == candidate->numbers[0] ? MATCH_ID : number == candidate->numbers[1] ? MATCH_SERIAL : MATCH_NONE;
}

static void note_no_match(const Candidates *candidates, const char *option, const char *text, Table *table) {
  Suggestions near = {.wanted = text};
  for (size_t i = 0; i < candidates->count; i++) suggest_offer(&near, candidates->at(candidates->profile, i).names[0]);
  for (size_t i = 0; candidates->are_functions && i < candidates->profile->inline_names.count; i++)
    suggest_offer(&near, candidates->profile->inline_names.items[i].name);
  Error note;
  error_set(&note, "%s '%.200s' matches no %s in this profile", option, text, candidates->noun);
  suggest_append(&near, "", &note);
  table_note(table, "%s", note.text);
}

// Returns the best match.
static Match match_inlined(const Profile *profile, const Pattern *pattern, uint8_t *matches) {
  uint32_t *files = find_inlined_files(profile);
  Match best = MATCH_NONE;
  for (size_t i = 0; i < profile->inline_names.count; i++) {
    Candidate candidate = inlined_at(profile, i, files[i]);
    Match match = matches[profile->functions.count + i] = match_names(pattern, &candidate);
    if (match > best) best = match;
  }
  free(files);
  return best;
}

static size_t flag_count(const Candidates *candidates) {
  return candidates->are_functions ? frame_id_limit(candidates->profile) : candidates->count;
}

// Sets chosen[i] for each candidate that the text chooses.
static bool choose(const Candidates *candidates, const char *option, const char *text, bool *chosen, Table *table,
                   Error *err) {
  Pattern *pattern = pattern_compile(text, err);
  if (!pattern) return error_prefix(err, "%s", option);
  bool is_number = candidates->numbered && *text && text[strspn(text, "0123456789")] == '\0';
  uint8_t *matches = memory_zeroed(flag_count(candidates), sizeof *matches);
  bool *named = memory_zeroed(flag_count(candidates), sizeof *named);
  bool is_named = candidates->are_functions && frames_find_named(candidates->profile, pattern, named);
  Match best = is_named ? MATCH_NAME : MATCH_NONE;
  // The name of a folded function also means the one that has its costs. Listings find those by themselves.
  for (uint32_t i = 0; is_named && candidates->at == function_at && i < candidates->count; i++)
    if (named[i]) named[twins_holder(candidates->profile, i)] = true;
  for (size_t i = 0; is_named && i < flag_count(candidates); i++) matches[i] = named[i] ? MATCH_NAME : MATCH_NONE;
  free(named);
  for (size_t i = 0; !is_named && i < candidates->count; i++) {
    Candidate candidate = candidates->at(candidates->profile, i);
    matches[i] = is_number ? match_number(text, &candidate) : match_names(pattern, &candidate);
    if (matches[i] > best) best = matches[i];
  }
  Match inlined =
      candidates->are_functions && !is_named ? match_inlined(candidates->profile, pattern, matches) : MATCH_NONE;
  if (inlined > best) best = inlined;
  bool any_ran = false;
  for (size_t i = 0; best && i < flag_count(candidates); i++) {
    if (matches[i] != best) continue;
    chosen[i] = true;
    any_ran |= i >= candidates->count || candidates->at(candidates->profile, i).ran;
  }
  if (!best)
    note_no_match(candidates, option, text, table);
  else if (!any_ran)
    table_note(table, "%s '%s' matches only code that never ran", option, text);
  free(matches);
  pattern_free(pattern);
  return true;
}

static bool *new_flags(size_t count, bool value) {
  return memset(memory_resize(NULL, count, sizeof(bool)), value, count);
}

static bool focus_and_ignore(const Candidates *candidates, const Filter *filter, Selection *selection, bool *chosen,
                             Table *table, Error *err) {
  bool *focused = selection->focused = filter->focus_count ? new_flags(flag_count(candidates), false) : NULL;
  bool *ignored = selection->ignored = filter->ignore_count ? new_flags(flag_count(candidates), false) : NULL;
  for (size_t i = 0; focused && i < filter->focus_count; i++)
    if (!choose(candidates, "--focus", filter->focus[i], focused, table, err)) return false;
  for (size_t i = 0; ignored && i < filter->ignore_count; i++)
    if (!choose(candidates, "--ignore", filter->ignore[i], ignored, table, err)) return false;
  for (size_t i = 0; i < candidates->count; i++) chosen[i] = (!focused || focused[i]) && !(ignored && ignored[i]);
  return true;
}

static Candidates function_candidates(const Profile *profile) {
  return (Candidates){profile, profile->functions.count, function_at, "function, module or source file",
                      .are_functions = true};
}

bool *selection_match_functions(const Profile *profile, const char *option, const char *text, Table *table,
                                Error *err) {
  Candidates functions = function_candidates(profile);
  bool *chosen = new_flags(flag_count(&functions), false);
  if (choose(&functions, option, text, chosen, table, err)) return chosen;
  free(chosen);
  return NULL;
}

enum { MARK_FOCUSED = 1, MARK_ROOTED = 2, MARK_IGNORED = 4, MARKS_CHOSEN = MARK_FOCUSED | MARK_ROOTED };

static uint8_t marks_of(const Selection *selection, FrameId frame) {
  if (frame == PROFILE_NONE) return 0;
  return (selection->focused && selection->focused[frame] ? MARK_FOCUSED : 0) |
         (selection->rooted && selection->rooted[frame] ? MARK_ROOTED : 0) |
         (selection->ignored && selection->ignored[frame] ? MARK_IGNORED : 0);
}

static void mark_inlined_calls(Selection *selection) {
  const Profile *profile = selection->profile;
  for (uint32_t i = 0; i < profile->inlines.count; i++) {
    uint32_t caller = profile->inlines.items[i].caller;
    uint8_t marks = marks_of(selection, frame_of_inline(profile, i));
    if (marks && !selection->call_marks) selection->call_marks = memory_zeroed(profile->inlines.count, 1);
    if (selection->call_marks)
      selection->call_marks[i] = marks | (caller == PROFILE_NONE ? 0 : selection->call_marks[caller]);
  }
  if (!selection->call_marks) return;
  if (!selection->split) selection->split = new_flags(profile->functions.count, false);
  for (size_t i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = &profile->functions.items[i];
    for (uint32_t j = 0; j < function->line_count; j++) {
      uint32_t call = profile->lines.items[function->first_line + j].inlined;
      selection->split[i] |= call != PROFILE_NONE && selection->call_marks[call];
    }
    if (function->parent != PROFILE_NONE) selection->split[function->parent] |= selection->split[i];
  }
}

bool selection_choose_roots(Selection *selection, const char *text, Table *table, Error *err) {
  if (!text) return true;
  selection->rooted = selection_match_functions(selection->profile, "--root", text, table, err);
  mark_inlined_calls(selection);
  return selection->rooted;
}

bool selection_has_call(const Selection *selection, uint32_t function, uint32_t call) {
  uint8_t marks = selection->call_marks && call != PROFILE_NONE ? selection->call_marks[call] : 0;
  if (marks & MARK_IGNORED) return false;
  return selection->functions[function] || (marks & MARK_FOCUSED && !(marks_of(selection, function) & MARK_IGNORED) &&
                                            selection_shows_frame(selection->profile, selection, function));
}

bool selection_has_code(const Selection *selection, uint32_t function, uint64_t address) {
  return selection_splits(selection, function)
             ? selection_has_call(selection, function, inlined_call_at(selection->profile, function, address))
             : selection->functions[function];
}

bool selection_has_call_at(const Selection *selection, uint32_t node, uint32_t call) {
  return selection->node_marks && call != PROFILE_NONE
             ? (selection->node_marks[node] | selection->call_marks[call]) == MARKS_CHOSEN
             : selection->nodes[node];
}

static bool choose_scopes(const Profile *profile, const Filter *filter, Selection *selection, Table *table,
                          Error *err) {
  bool *scopes = selection->scopes;
  const struct {
    const char *option, *text;
    Candidates candidates;
  } keys[] = {
      {"--process", filter->process, {profile, profile->processes.count, process_at, "process", .numbered = true}},
      {"--thread", filter->thread, {profile, profile->threads.count, thread_at, "thread", .numbered = true}},
      {"--region", filter->region, {profile, profile->regions.count, region_at, "region", .numbered = true}},
      {"--benchmark",
       filter->benchmark,
       {profile, profile->regions.count, benchmark_at, "benchmark", .numbered = false}},
  };
  enum { FIRST_OF_REGIONS = 2 };
  if (filter->scopes) memcpy(scopes, filter->scopes, profile->scopes.count);
  bool done = true;
  for (size_t key = 0; done && key < COUNT_OF(keys); key++) {
    if (!keys[key].text) continue;
    bool *chosen = new_flags(keys[key].candidates.count, false);
    done = choose(&keys[key].candidates, keys[key].option, keys[key].text, chosen, table, err);
    for (size_t i = 0; i < profile->scopes.count; i++) {
      const ProfileScope *scope = &profile->scopes.items[i];
      const uint32_t indexes[] = {scope->process, scope->thread, scope->region, scope->region};
      scopes[i] &= chosen[indexes[key]];
    }
    for (size_t i = 0; key >= FIRST_OF_REGIONS && i < profile->regions.count; i++) selection->regions[i] &= chosen[i];
    free(chosen);
  }
  return done;
}

static bool choose_ranks(const Profile *profile, const char *list, Selection *selection, Table *table, Error *err) {
  selection->ranks = new_flags(profile->ranks.count + 1, !list);
  if (!list) return true;
  if (!ranks_choose(profile, list, selection->ranks, table, err)) return false;
  uint32_t *ranks = ranks_of_processes(profile);
  for (size_t i = 0; i < profile->scopes.count; i++)
    selection->scopes[i] &= selection->ranks[ranks[profile->scopes.items[i].process]];
  free(ranks);
  return true;
}

bool selection_make(const Profile *profile, const Filter *filter, bool of_syscalls, Selection *selection, Table *table,
                    Error *err) {
  *selection = (Selection){new_flags(profile->scopes.count, true),
                           new_flags(profile->functions.count, true),
                           new_flags(profile->tallies.count, true),
                           .regions = new_flags(profile->regions.count, true),
                           .main_only = filter->main_only,
                           .own_code = filter->own_code,
                           .profile = profile};
  if (!choose_scopes(profile, filter, selection, table, err)) return false;
  if (!choose_ranks(profile, filter->rank, selection, table, err)) return false;
  if (of_syscalls) {
    if (filter->main_only) table_note(table, "--main-only has no effect: system calls are not counted by module");
    Candidates syscalls = {profile, profile->tallies.count, syscall_at, "system call", .numbered = false};
    return focus_and_ignore(&syscalls, filter, selection, selection->tallies, table, err);
  }
  Candidates functions = function_candidates(profile);
  if (filter->with_unrun_code) functions.at = listed_function_at;
  if (!focus_and_ignore(&functions, filter, selection, selection->functions, table, err)) return false;
  for (size_t i = 0; filter->main_only && i < profile->functions.count; i++)
    selection->functions[i] &= profile->modules.items[profile->functions.items[i].module].is_program;
  if (selection_filters_paths(selection)) mark_inlined_calls(selection);
  for (size_t i = 0; i < profile->tallies.count; i++) {
    const ProfileTally *tally = &profile->tallies.items[i];
    if (tally->block != PROFILE_NONE)
      selection->tallies[i] =
          selection_has_code(selection, profile->blocks.items[tally->block].function, tally->subject);
  }
  return true;
}

void selection_free(Selection *selection) {
  free(selection->scopes);
  free(selection->functions);
  free(selection->tallies);
  free(selection->focused);
  free(selection->ignored);
  free(selection->rooted);
  free(selection->split);
  free(selection->call_marks);
  free(selection->node_marks);
  free(selection->ranks);
  free(selection->regions);
  free(selection->nodes);
  free(selection->owners);
  paths_free(&selection->paths);
  corrections_free(&selection->corrections);
}

BlockCount *selection_block_counts(const Profile *profile, const Selection *selection) {
  BlockCount *counts = memory_zeroed(profile->blocks.count, sizeof *counts);
  for (size_t i = 0; i < profile->scopes.count; i++) {
    if (!selection->scopes[i]) continue;
    for (CountReader reader = counts_read(profile->scopes.items[i].blocks); counts_next(&reader);) {
      if (selection->functions && !selection_touches(selection, profile->blocks.items[reader.count.index].function))
        continue;
      counts[reader.count.index].executions += reader.count.count;
      counts[reader.count.index].taken += reader.count.taken;
    }
  }
  return counts;
}

uint64_t *selection_tally_counts(const Profile *profile, const Selection *selection) {
  uint64_t *counts = memory_zeroed(profile->tallies.count, sizeof *counts);
  for (size_t i = 0; i < profile->scopes.count; i++) {
    if (!selection->scopes[i]) continue;
    for (CountReader reader = counts_read(profile->scopes.items[i].tallies); counts_next(&reader);)
      if (selection->tallies[reader.count.index]) counts[reader.count.index] += reader.count.count;
  }
  return counts;
}

bool selection_open_paths(const Profile *profile, Selection *selection, Error *err) {
  if (!paths_open(profile, selection->scopes, &selection->paths, err)) return false;
  corrections_free(&selection->corrections);
  selection->corrections = corrections_open(profile, selection->scopes, selection->paths.edges.count);
  return true;
}

// Where all roots are functions, their views cut the paths, and none need be left out here.
void selection_filter_paths(Selection *selection) {
  const Paths *paths = &selection->paths;
  selection->nodes = new_flags(paths->nodes.count, true);
  if (!selection_filters_paths(selection)) return;
  uint8_t *of_edges = memory_zeroed(paths->edges.count, 1), *marks = memory_zeroed(paths->nodes.count, 1);
  for (size_t i = 0; i < paths->edges.count; i++) {
    const PathEdge *edge = &paths->edges.items[i];
    uint32_t call = selection->split ? inlined_call_at(selection->profile, edge->caller, edge->site) : PROFILE_NONE;
    of_edges[i] = marks_of(selection, edge->callee) | (call == PROFILE_NONE ? 0 : selection->call_marks[call]);
  }
  marks[0] = (selection->focused ? 0 : MARK_FOCUSED) | (selection->rooted && selection->split ? 0 : MARK_ROOTED);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    marks[node] = marks[paths->nodes.items[node].parent] | of_edges[paths->nodes.items[node].edge];
    selection->nodes[node] = marks[node] == MARKS_CHOSEN;
  }
  free(of_edges);
  free(selection->split ? selection->node_marks : marks);
  if (selection->split) selection->node_marks = marks;
}

void selection_shorten_paths(const Profile *profile, Selection *selection) {
  if (!selection->own_code) return;
  if (!selection->pinned) selection->pinned = selection->rooted;
  selection->owners = own_paths_owners(profile, &selection->paths, selection->pinned);
  own_paths_shorten(&selection->paths, selection->owners);
}

bool selection_shows_frame(const Profile *profile, const Selection *selection, uint32_t function) {
  return !selection->main_only ||
         (function != PROFILE_NONE && profile->modules.items[profile->functions.items[function].module].is_program);
}
