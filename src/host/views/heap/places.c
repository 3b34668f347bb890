// Works out each node's place once, however many rows have it.
#include "views/heap/places.h"

#include <string.h>

#include "base/shorten.h"
#include "base/text.h"
#include "views/views.h"

enum { MAX_CALLERS = 8, CALLER_WIDTH = 40 };

const Column caller_item_columns[] = {{.type = COLUMN_TEXT, .traits = COLUMN_CALLERS}};

typedef struct {
  Frame frame;
  const char *site;
  FrameLists lists;
  const List *callers;
} DescribedPath;

PathDescriber places_new(const Profile *profile, const Paths *paths, Table *table) {
  return (PathDescriber){.lister = {.profile = profile, .paths = paths, .table = table},
                         .ownership = ownership_find(profile)};
}

void places_free(PathDescriber *places) {
  path_lister_free(&places->lister);
  ownership_free(&places->ownership);
  map_free(&places->known);
}

// The frame that made a node's call: the innermost there that is outside the system's headers.
static Frame calling_frame(const Profile *profile, const Paths *paths, uint32_t node) {
  Frame frames[MAX_SITE_FRAMES];
  FrameId caller = frame_of_callee(profile, paths_edge(paths, paths->nodes.items[node].parent));
  return *frames_telling_site(profile, frames, frames_at_site(profile, caller, paths_edge(paths, node), frames));
}

static bool is_called_by_own_code(const PathDescriber *places, const PathEdge *edge) {
  const Profile *profile = places->lister.profile;
  if (edge->caller == PROFILE_NONE) return false;
  Frame unused;
  const ProfileLine *line = profile_line_at(profile, &profile->functions.items[edge->caller], edge->site);
  return ownership_place(&places->ownership, edge->caller, line, &unused);
}

// The innermost node of a path that the user's code called, or 0. The program's entry point is left out, since it says
// less than a library's function does.
static uint32_t own_call(const PathDescriber *places, uint32_t node) {
  const Paths *paths = places->lister.paths;
  const PathNode *nodes = paths->nodes.items;
  while (nodes[nodes[node].parent].parent && !is_called_by_own_code(places, paths_edge(paths, node)))
    node = nodes[node].parent;
  return nodes[nodes[node].parent].parent ? node : 0;
}

Frame places_own_frame(const PathDescriber *places, uint32_t node) {
  uint32_t own = own_call(places, node);
  return calling_frame(places->lister.profile, places->lister.paths, own ? own : node);
}

static const char *keep(Table *table, Text *text) {
  const char *kept = arena_string(&table->arena, text_string(text));
  VECTOR_FREE(text);
  return kept;
}

// As in "parse (parser.c:12)".
static const char *describe_site(const PathDescriber *places, Frame frame) {
  const Profile *profile = places->lister.profile;
  Text text = {0};
  text_add(&text, frame_names(profile, frame.id)->name);
  if (frame.file != PROFILE_NONE && frame.line)
    text_add_format(&text, " (%s:%u)", basename(profile_file_path(profile, frame.file)), frame.line);
  return keep(places->lister.table, &text);
}

static void add_caller(Text *text, const Profile *profile, Frame frame) {
  Text name = {0};
  text_add_escaped(&name, frame_names(profile, frame.id)->name);
  shorten_templates(&name, CALLER_WIDTH);
  text_add_format(text, "%s%s", text->count ? " < " : "", text_string(&name));
  if (frame.line) text_add_format(text, ":%u", frame.line);
  VECTOR_FREE(&name);
}

// Goes on from the node's own frame, as in "malloc < strdup < parse:12 < main:40". Frees the text.
static const char *add_callers(const PathDescriber *places, Text *text, uint32_t node) {
  const Profile *profile = places->lister.profile;
  const Paths *paths = places->lister.paths;
  bool is_main = strcmp(places_callee(places, node), "main") == 0;
  for (int left = MAX_CALLERS; left && !is_main && paths->nodes.items[node].parent; left--) {
    add_caller(text, profile, calling_frame(profile, paths, node));
    node = paths->nodes.items[node].parent;
    is_main = strcmp(places_callee(places, node), "main") == 0;
  }
  if (!is_main && paths->nodes.items[node].parent) text_add(text, " < ...");
  return keep(places->lister.table, text);
}

static const List *list_callers(const PathDescriber *places, uint32_t node) {
  Table *table = places->lister.table;
  Text text = {0};
  text_add(&text, places_callee(places, node));
  List *list = table_new_list(table, &table->columns[table->column_count - 1], 1);
  row_set_text(list->rows[0], 0, add_callers(places, &text, node));
  return list;
}

static bool has_callers(const Table *table) { return table->columns[table->column_count - 1].traits & COLUMN_BELOW; }

static const DescribedPath *place_of(PathDescriber *places, uint32_t node) {
  DescribedPath *place = map_get_pointer(&places->known, node);
  if (place) return place;
  Table *table = places->lister.table;
  place = arena_allocate(&table->arena, sizeof *place);
  place->frame = places_own_frame(places, node);
  place->site = describe_site(places, place->frame);
  place->lists = path_lister_get(&places->lister, node);
  if (has_callers(table)) place->callers = list_callers(places, node);
  map_put(&places->known, node, (uintptr_t)place);
  return place;
}

static void set_place(const PathDescriber *places, Row *row, size_t column, const DescribedPath *place) {
  const Profile *profile = places->lister.profile;
  row_set_text(row, column + PLACE_SITE, place->site);
  row_set_text(row, column + PLACE_FUNCTION, frame_names(profile, place->frame.id)->name);
  row_set_position(row, column + PLACE_FILE, profile, place->frame.file, place->frame.line);
  frame_lists_set(row, column + PLACE_PATH, place->lists);
  if (place->callers) row_set(row, places->lister.table->column_count - 1, (Cell){.list = place->callers});
}

void places_set(PathDescriber *places, Row *row, size_t column, uint32_t node) {
  set_place(places, row, column, place_of(places, node));
}

const char *places_set_instruction(PathDescriber *places, Row *row, size_t column, const Context *context) {
  const Profile *profile = places->lister.profile;
  const Paths *paths = places->lister.paths;
  FrameId callee = frame_of_callee(profile, paths_edge(paths, context->node));
  PathEdge here = {.caller = context->function, .site = context->address};
  Frame frames[MAX_SITE_FRAMES] = {frame_at_entry(profile, callee)};
  size_t count = context->address ? frames_at_site(profile, callee, &here, frames) : 1;
  const Frame *telling = frames_telling_site(profile, frames, count);
  uint32_t own = !context->address || is_called_by_own_code(places, &here) ? 0 : own_call(places, context->node);
  Frame frame = own ? calling_frame(profile, paths, own) : *telling;
  set_place(places, row, column,
            &(DescribedPath){frame, describe_site(places, frame),
                             .lists = path_lister_get_with(&places->lister, context->node, frames, count)});
  Text text = {0};
  for (size_t i = (size_t)(telling - frames) + 1; i--;) add_caller(&text, profile, frames[i]);
  return add_callers(places, &text, context->node);
}

const char *places_site(PathDescriber *places, uint32_t node) { return place_of(places, node)->site; }

const char *places_callee(const PathDescriber *places, uint32_t node) {
  const Profile *profile = places->lister.profile;
  return frame_names(profile, frame_of_callee(profile, paths_edge(places->lister.paths, node)))->name;
}

void places_set_path(PathDescriber *places, Row *row, size_t column, uint32_t node) {
  const DescribedPath *place = place_of(places, node);
  frame_lists_set(row, column, place->lists);
  if (place->callers) row_set(row, places->lister.table->column_count - 1, (Cell){.list = place->callers});
}

const char *places_object_kind(const ProfileObject *object) {
  static const char *const KINDS[] = {
      [OBJECT_UNKNOWN] = "unknown", [OBJECT_STATIC] = "static", [OBJECT_HEAP] = "heap", [OBJECT_STACK] = "stack"};
  return KINDS[object->kind];
}

const char *places_object_name(PathDescriber *places, const ProfileObject *object) {
  if (object->name) return object->name;
  if (object->node) return places_site(places, object->node);
  if (object->kind == OBJECT_HEAP) return "[allocated outside the counted regions]";
  Text text = {0};
  text_add_format(&text, "[%s", places_object_kind(object));
  if (object->thread != PROFILE_NONE) text_add_format(&text, " of thread %u", object->thread + 1);
  text_add(&text, "]");
  return keep(places->lister.table, &text);
}
