// The part of a profile that the options shared by all table commands choose, and its counts.
#pragma once

#include "profile/paths.h"
#include "query/table.h"

// The options' values as typed; NULL or empty when not given.
typedef struct {
  const char *const *focus;  // keep only what one of these patterns matches
  size_t focus_count;
  const char *const *ignore;  // then drop what one of these matches
  size_t ignore_count;
  const char *thread;     // a tid, else a thread's number, else a pattern for its name
  const char *process;    // a pid, else a process's number, else a pattern for its name
  const char *region;     // a number, else a pattern for its name
  const char *benchmark;  // a pattern for its name
  const char *rank;       // numbers and ranges, as in 0,4-7
  const char *metrics;    // names with commas between them; see query/query.h
  const char *weights;    // a file that replaces the weights of cycles; or NULL
  const bool *scopes;     // from a caller, not an option: a flag for each scope that may be chosen
  bool main_only;         // only code in the processes' main executables
  bool own_code;          // on call paths: see query/paths/own_paths.h
  bool inlined;           // for comparisons: each inlined function has its own cost
  bool with_inlined;      // for comparisons: a pattern may name an inlined function
  bool with_unrun_code;   // the view shows it, so a pattern may choose it
} Filter;

typedef struct {
  uint64_t executions;
  uint64_t taken;
} BlockCount;

// Each array is indexed like the profile's.
typedef struct {
  bool *scopes;
  bool *functions;  // as for their own code; what was inlined into them may differ
  bool *tallies;
  bool *focused, *ignored, *rooted;  // by FrameId: what each option matches; NULL if it was not given
  bool *ranks;
  bool *regions;  // as --region and --benchmark choose them
  bool main_only, own_code;
  const bool *pinned;       // a caller may flag the frames that --own-code is to leave; else they are the roots
  uint32_t *owners;         // of the nodes, from selection_shorten_paths on; NULL without --own-code
  Paths paths;              // from selection_open_paths on
  Corrections corrections;  // to those
  bool *nodes;              // of the paths, from selection_filter_paths on
  const Profile *profile;
  // These are NULL unless a pattern matches an inlined function.
  bool *split;                       // by function: it or its cold part has a copy of one
  uint8_t *call_marks, *node_marks;  // private: which options match an inlined call or a node, or what is outside it
} Selection;

// Patterns are tried on the names of functions, inlined ones too, and on the names of their modules and source files;
// with of_syscalls, on the names of system calls instead. An option that matches nothing leaves a note in the table. An
// invalid pattern sets err and returns false. Free the selection either way.
bool selection_make(const Profile *profile, const Filter *filter, bool of_syscalls, Selection *selection, Table *table,
                    Error *err);
void selection_free(Selection *selection);

// A flag for each FrameId that the pattern chooses, as --focus would; the caller frees the result. `option` names the
// pattern in a note. NULL, with err set, if it is invalid.
bool *selection_match_functions(const Profile *profile, const char *option, const char *text, Table *table, Error *err);

// Sets `rooted`, before the paths are filtered. The pattern may be NULL.
bool selection_choose_roots(Selection *selection, const char *text, Table *table, Error *err);

// Whether a function's code is chosen inside an inlined call, which may be PROFILE_NONE.
bool selection_has_call(const Selection *selection, uint32_t function, uint32_t call);
// The same at an address; and for the code of a node's function, once the paths are filtered.
bool selection_has_code(const Selection *selection, uint32_t function, uint64_t address);
bool selection_has_call_at(const Selection *selection, uint32_t node, uint32_t call);
static inline bool selection_splits(const Selection *selection, uint32_t function) {
  return selection->split && selection->split[function];
}
// False if none of its code is chosen.
static inline bool selection_touches(const Selection *selection, uint32_t function) {
  return selection->functions[function] || selection_splits(selection, function);
}
static inline bool selection_filters_paths(const Selection *selection) {
  return selection->focused || selection->ignored || selection->split;
}

// Unpacks the call paths, with the counts of the chosen scopes. Fails if the profile has none.
bool selection_open_paths(const Profile *profile, Selection *selection, Error *err);
// Chooses the nodes whose paths pass through a focused frame and through no ignored one.
void selection_filter_paths(Selection *selection);
// Applies --own-code to the paths, after that.
void selection_shorten_paths(const Profile *profile, Selection *selection);
// Whether --main-only lets a frame be seen. `function` may be PROFILE_NONE.
bool selection_shows_frame(const Profile *profile, const Selection *selection, uint32_t function);
// The same for the frame that an edge leads to. [truncated] may stand for any frames, so it is always seen.
static inline bool selection_shows_callee(const Profile *profile, const Selection *selection, const PathEdge *edge) {
  return edge->kind == EDGE_TRUNCATION || selection_shows_frame(profile, selection, edge->callee);
}
// What was chosen, summed by block or tally; the rest is zero. The caller frees each result.
BlockCount *selection_block_counts(const Profile *profile, const Selection *selection);
uint64_t *selection_tally_counts(const Profile *profile, const Selection *selection);
