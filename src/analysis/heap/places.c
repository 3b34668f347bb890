// Works out each node's place once, however many rows have it.
#include "analysis/heap/places.h"

#include <string.h>

#include "analysis/views.h"
#include "base/text.h"

enum { MAX_CALLERS = 8, CALLER_WIDTH = 40 };

const Column caller_item_columns[] = {{.type = COLUMN_TEXT}};

typedef struct {
  Frame frame;
  const char *site;
  FrameLists lists;
  const List *callers;
} Place;

Places places_new(const Profile *profile, const Paths *paths, Table *table) {
  return (Places){.lister = {.profile = profile, .paths = paths, .table = table}, .ownership = ownership_find(profile)};
}

void places_free(Places *places) {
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

static bool is_called_by_own_code(const Places *places, const PathEdge *edge) {
  const Profile *profile = places->lister.profile;
  if (edge->caller == PROFILE_NONE) return false;
  Frame unused;
  const ProfileLine *line = profile_line_at(profile, &profile->functions.items[edge->caller], edge->site);
  return ownership_place(&places->ownership, edge->caller, line, &unused);
}

// The program's entry point says less than a library's function does.
static Frame own_frame(const Places *places, uint32_t innermost) {
  const Paths *paths = places->lister.paths;
  const PathNode *nodes = paths->nodes.items;
  uint32_t node = innermost;
  while (nodes[nodes[node].parent].parent && !is_called_by_own_code(places, paths_edge(paths, node)))
    node = nodes[node].parent;
  return calling_frame(places->lister.profile, paths, nodes[nodes[node].parent].parent ? node : innermost);
}

// As in "parse (parser.c:12)".
static void add_frame(Text *text, const Profile *profile, Frame frame) {
  text_add(text, frame_names(profile, frame.id)->name);
  if (frame.file != PROFILE_NONE && frame.line)
    text_add_format(text, " (%s:%u)", basename(profile_file_path(profile, frame.file)), frame.line);
}

static void add_caller(Text *text, const Profile *profile, Frame frame) {
  Text name = {0};
  text_add_escaped(&name, frame_names(profile, frame.id)->name);
  text_shorten_templates(&name, CALLER_WIDTH);
  text_add_format(text, " < %s", text_string(&name));
  if (frame.line) text_add_format(text, ":%u", frame.line);
  VECTOR_FREE(&name);
}

// As in "malloc < strdup < parse:12 < main:40".
static const List *list_callers(const Places *places, uint32_t node) {
  const Profile *profile = places->lister.profile;
  const Paths *paths = places->lister.paths;
  Table *table = places->lister.table;
  Text text = {0};
  text_add(&text, places_callee(places, node));
  bool is_main = false;
  for (int left = MAX_CALLERS; left && !is_main && paths->nodes.items[node].parent; left--) {
    add_caller(&text, profile, calling_frame(profile, paths, node));
    node = paths->nodes.items[node].parent;
    is_main = strcmp(places_callee(places, node), "main") == 0;
  }
  if (!is_main && paths->nodes.items[node].parent) text_add(&text, " < ...");
  List *list = table_new_list(table, &table->columns[table->column_count - 1], 1);
  row_set_text(list->rows[0], 0, arena_string(&table->arena, text_string(&text)));
  VECTOR_FREE(&text);
  return list;
}

static bool has_callers(const Table *table) { return table->columns[table->column_count - 1].traits & COLUMN_BELOW; }

static const Place *place_of(Places *places, uint32_t node) {
  Place *place = map_get_pointer(&places->known, node);
  if (place) return place;
  Table *table = places->lister.table;
  place = arena_allocate(&table->arena, sizeof *place);
  place->frame = own_frame(places, node);
  Text site = {0};
  add_frame(&site, places->lister.profile, place->frame);
  place->site = arena_string(&table->arena, text_string(&site));
  VECTOR_FREE(&site);
  place->lists = path_lister_get(&places->lister, node);
  if (has_callers(table)) place->callers = list_callers(places, node);
  map_put(&places->known, node, (uintptr_t)place);
  return place;
}

void places_set(Places *places, Row *row, size_t column, uint32_t node) {
  const Profile *profile = places->lister.profile;
  const Place *place = place_of(places, node);
  row_set_text(row, column + PLACE_SITE, place->site);
  row_set_text(row, column + PLACE_FUNCTION, frame_names(profile, place->frame.id)->name);
  view_set_position(row, column + PLACE_FILE, profile, place->frame.file, place->frame.line);
  frame_lists_set(row, column + PLACE_PATH, place->lists);
  if (place->callers) row_set(row, places->lister.table->column_count - 1, (Cell){.list = place->callers});
}

const char *places_site(Places *places, uint32_t node) { return place_of(places, node)->site; }

const char *places_callee(const Places *places, uint32_t node) {
  const Profile *profile = places->lister.profile;
  return frame_names(profile, frame_of_callee(profile, paths_edge(places->lister.paths, node)))->name;
}
