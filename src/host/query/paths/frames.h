// The frames of call paths: their names, the inlined ones around a call site, and the `path` and `frames` columns.
#pragma once

#include "base/pattern.h"
#include "profile/paths.h"
#include "query/table.h"

// What a frame shows. The profile's functions come first, by their indexes; then its inlined functions; then markers.
typedef uint32_t FrameId;

size_t frame_id_limit(const Profile *profile);
FrameId frame_of_callee(const Profile *profile, const PathEdge *edge);
// The marker for the cheap paths within a script's runtime.
FrameId frame_of_helpers(const Profile *profile);
FrameId frame_of_inline(const Profile *profile, uint32_t inlined);
bool frame_is_inlined(const Profile *profile, FrameId frame);
// NULL for an inlined function or a marker.
const ProfileFunction *frame_function(const Profile *profile, FrameId frame);
// Sets the flag of each function and inlined function whose whole name the pattern is, and returns whether there is
// any. What is inlined in some places may be only a clone in others, as f.part.0 is, so that counts too.
bool frames_find_named(const Profile *profile, const Pattern *pattern, bool *frames);
const ProfileNames *frame_names(const Profile *profile, FrameId frame);

// A frame and a place in it.
typedef struct {
  FrameId id;
  uint32_t file, line;  // PROFILE_NONE and 0 when not known
  uint64_t address;     // 0 when there is none
} Frame;

// At the place where it is defined.
Frame frame_at_entry(const Profile *profile, FrameId frame);

enum { MAX_SITE_FRAMES = 64 };

// The frame `caller` at an edge's site, then those of the inlined calls around that site, outermost first. Returns how
// many, which is at least 1.
size_t frames_at_site(const Profile *profile, FrameId caller, const PathEdge *edge, Frame frames[MAX_SITE_FRAMES]);

// Whether a source file is a system header, or part of a toolchain or a package manager's store.
bool source_is_system(const char *path);
bool frame_is_in_system_source(const Profile *profile, const Frame *frame);
// Of the frames at a site, the one whose line says most: the innermost outside the system's headers, else the first.
const Frame *frames_telling_site(const Profile *profile, const Frame *frames, size_t count);

// Sets the file in `column` and the line in the next, where they are known.
void row_set_position(Row *row, size_t column, const Profile *profile, uint32_t file, uint32_t line);

extern const Column path_item_columns[1], frame_item_columns[6];

// Two columns, `path` and `frames`. Text never shows the second.
#define PATH_COLUMNS(path_traits)                                                                               \
  {"path", COLUMN_LIST, (path_traits), path_item_columns, .item_column_count = COUNT_OF(path_item_columns)}, {  \
    "frames", COLUMN_LIST, COLUMN_DETAIL, frame_item_columns, .item_column_count = COUNT_OF(frame_item_columns) \
  }

// The values of those two columns, or a part of them.
typedef struct {
  List *path, *frames;
} FrameLists;

FrameLists frame_lists_new(Table *table, const Profile *profile, const Frame *frames, size_t count);
// Sets `path` in this column and `frames` in the next.
void frame_lists_set(Row *row, size_t column, FrameLists lists);

// Makes the lists for nodes of the tree. Paths share what they have in common, so memory grows with the nodes only.
// Start with a zeroed one, and set the first three.
typedef struct {
  const Profile *profile;
  const Paths *paths;
  Table *table;
  FrameLists *callers;  // by node: all that is outside its own frame
  VECTOR(uint32_t) pending;
} PathLister;

FrameLists path_lister_get(PathLister *lister, uint32_t node);
// The same with other frames in place of the node's own, as those at an instruction of its function.
FrameLists path_lister_get_with(PathLister *lister, uint32_t node, const Frame *last, size_t last_count);
void path_lister_free(PathLister *lister);
