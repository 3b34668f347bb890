// Names frames, and lists them for tables.
#include "analysis/frames.h"

#include <string.h>

#include "analysis/views.h"

enum { MARKER_UNKNOWN, MARKER_SIGNAL, MARKER_STACK };
static const ProfileNames markers[] = {
    [MARKER_UNKNOWN] = {"[unknown]", "[unknown]", "[unknown]"},
    [MARKER_SIGNAL] = {"[signal]", "[signal]", "[signal]"},
    [MARKER_STACK] = {"[new stack]", "[new stack]", "[new stack]"},
};

static FrameId first_marker(const Profile *profile) {
  return (FrameId)(profile->functions.count + profile->inline_names.count);
}

size_t frame_id_limit(const Profile *profile) { return first_marker(profile) + COUNT_OF(markers); }

FrameId frame_of_callee(const Profile *profile, const PathEdge *edge) {
  if (edge->callee != PROFILE_NONE) return edge->callee;
  if (edge->kind == EDGE_SIGNAL) return first_marker(profile) + MARKER_SIGNAL;
  return first_marker(profile) + (edge->kind == EDGE_STACK ? MARKER_STACK : MARKER_UNKNOWN);
}

FrameId frame_of_inline(const Profile *profile, uint32_t inlined) {
  return (FrameId)profile->functions.count + profile->inlines.items[inlined].callee;
}

bool frame_is_inlined(const Profile *profile, FrameId frame) {
  return frame >= profile->functions.count && frame < first_marker(profile);
}

const ProfileFunction *frame_function(const Profile *profile, FrameId frame) {
  return frame < profile->functions.count ? &profile->functions.items[frame] : NULL;
}

const ProfileNames *frame_names(const Profile *profile, FrameId frame) {
  if (frame < profile->functions.count) return &profile->functions.items[frame].names;
  if (frame_is_inlined(profile, frame)) return &profile->inline_names.items[frame - profile->functions.count];
  return &markers[frame - first_marker(profile)];
}

Frame frame_at_entry(const Profile *profile, FrameId frame) {
  const ProfileFunction *function = frame_function(profile, frame);
  return function ? (Frame){frame, function->file, function->line, function->address}
                  : (Frame){.id = frame, .file = PROFILE_NONE};
}

size_t frames_at_site(const Profile *profile, FrameId caller, const PathEdge *edge, Frame frames[MAX_SITE_FRAMES]) {
  frames[0] = (Frame){.id = caller, .file = PROFILE_NONE, .address = edge->site};
  if (edge->caller == PROFILE_NONE) {
    frames[0].address = frame_at_entry(profile, caller).address;
    return 1;
  }
  const ProfileLine *line = profile_line_at(profile, &profile->functions.items[edge->caller], edge->site);
  if (!line) return 1;
  const ProfileInline *inlines = profile->inlines.items;
  size_t count = 1;
  for (uint32_t call = line->inlined; call != PROFILE_NONE; call = inlines[call].caller) count++;
  Frame frame = {.file = line->file, .line = line->line, .address = edge->site};
  size_t level = count - 1;
  for (uint32_t call = line->inlined; level; call = inlines[call].caller, level--) {
    frame.id = frame_of_inline(profile, call);
    if (level < MAX_SITE_FRAMES) frames[level] = frame;
    frame.file = inlines[call].file;
    frame.line = inlines[call].line;
  }
  frame.id = caller;
  frames[0] = frame;
  return count < MAX_SITE_FRAMES ? count : MAX_SITE_FRAMES;
}

bool source_is_system(const char *path) {
  static const char *const starts[] = {"/usr/include/",   "/usr/lib/",   "/usr/lib64/", "/usr/local/include/",
                                       "/usr/local/lib/", "/nix/store/", "/rustc/"};
  static const char *const parts[] = {"/include/c++/",     "/lib/gcc/", "/lib/clang/",
                                      "/.cargo/registry/", "/rustlib/", "/rust/deps/"};
  for (size_t i = 0; i < COUNT_OF(starts); i++)
    if (strncmp(path, starts[i], strlen(starts[i])) == 0) return true;
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    if (strstr(path, parts[i])) return true;
  return false;
}

bool frame_is_in_system_source(const Profile *profile, const Frame *frame) {
  return frame->file != PROFILE_NONE && source_is_system(profile_file_path(profile, frame->file));
}

const Frame *frames_telling_site(const Profile *profile, const Frame *frames, size_t count) {
  while (--count && frame_is_in_system_source(profile, &frames[count])) continue;
  return &frames[count];
}

const Column path_item_columns[] = {{.type = COLUMN_TEXT, .traits = COLUMN_SYMBOL}};

enum { FUNCTION, SOURCE_FILE, SOURCE_LINE, ADDRESS, MODULE, INLINED };
const Column frame_item_columns[] = {
    [FUNCTION] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [SOURCE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [SOURCE_LINE] = {.key = "line", .type = COLUMN_NUMBER},
    [ADDRESS] = {.key = "address", .type = COLUMN_ADDRESS},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT},
    [INLINED] = {.key = "inlined", .type = COLUMN_FLAG},
};

FrameLists frame_lists_new(Table *table, const Profile *profile, const Frame *frames, size_t count) {
  static const Column columns[] = {PATH_COLUMNS(0)};
  FrameLists lists = {table_new_list(table, &columns[0], count), table_new_list(table, &columns[1], count)};
  for (size_t i = 0; i < count; i++) {
    const char *name = frame_names(profile, frames[i].id)->name;
    const ProfileFunction *function = frame_function(profile, frames[i].id);
    Row *row = lists.frames->rows[i];
    row_set_text(lists.path->rows[i], 0, name);
    row_set_text(row, FUNCTION, name);
    view_set_position(row, SOURCE_FILE, profile, frames[i].file, frames[i].line);
    if (frames[i].address) row_set_number(row, ADDRESS, frames[i].address);
    if (function) row_set_text(row, MODULE, profile->modules.items[function->module].name);
    if (frame_is_inlined(profile, frames[i].id)) row_set_number(row, INLINED, true);
  }
  return lists;
}

void frame_lists_set(Row *row, size_t column, FrameLists lists) {
  row_set(row, column, (Cell){.list = lists.path});
  row_set(row, column + 1, (Cell){.list = lists.frames});
}

static FrameLists append(PathLister *lister, FrameLists before, const Frame *frames, size_t count) {
  FrameLists lists = frame_lists_new(lister->table, lister->profile, frames, count);
  lists.path->before = before.path;
  lists.frames->before = before.frames;
  return lists;
}

FrameLists path_lister_get_with(PathLister *lister, uint32_t node, const Frame *last, size_t last_count) {
  const Profile *profile = lister->profile;
  const Paths *paths = lister->paths;
  const PathNode *nodes = paths->nodes.items;
  if (!lister->callers) lister->callers = memory_zeroed(paths->nodes.count, sizeof *lister->callers);
  for (uint32_t at = node; nodes[at].parent && !lister->callers[at].path; at = nodes[at].parent)
    VECTOR_PUSH(&lister->pending, at);
  Frame frames[MAX_SITE_FRAMES];
  while (lister->pending.count) {
    uint32_t at = lister->pending.items[--lister->pending.count], parent = nodes[at].parent;
    FrameId caller = frame_of_callee(profile, paths_edge(paths, parent));
    size_t count = frames_at_site(profile, caller, paths_edge(paths, at), frames);
    lister->callers[at] = append(lister, lister->callers[parent], frames, count);
  }
  return append(lister, lister->callers[node], last, last_count);
}

FrameLists path_lister_get(PathLister *lister, uint32_t node) {
  Frame entry = frame_at_entry(lister->profile, frame_of_callee(lister->profile, paths_edge(lister->paths, node)));
  return path_lister_get_with(lister, node, &entry, 1);
}

void path_lister_free(PathLister *lister) {
  free(lister->callers);
  VECTOR_FREE(&lister->pending);
}
