// The columns that say where an allocator was called from, or where an instruction on a call path is.
#pragma once

#include "base/map.h"
#include "profile/contexts.h"
#include "query/ownership.h"

// `site` is for people: the innermost place in the user's own code, which `function`, `file` and `line` give apart.

enum { PLACE_SITE, PLACE_FUNCTION, PLACE_FILE, PLACE_LINE, PLACE_PATH, PLACE_FRAMES, PLACE_COLUMN_COUNT };

extern const Column caller_item_columns[1];

#define PLACE_COLUMNS                                                    \
  {.key = "site", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},         \
      {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL}, \
      {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},     \
      {.key = "line", .type = COLUMN_NUMBER, .traits = COLUMN_DETAIL}, PATH_COLUMNS(COLUMN_DETAIL)

// The path again, innermost first, to go under the row. It is the last column.
#define CALLERS_COLUMN \
  { "callers", COLUMN_LIST, COLUMN_BELOW, caller_item_columns, .item_column_count = COUNT_OF(caller_item_columns) }

typedef struct {
  PathLister lister;
  Ownership ownership;
  Map known;  // by node
} PathDescriber;

PathDescriber places_new(const Profile *profile, const Paths *paths, Table *table);
void places_free(PathDescriber *places);

// Sets the PLACE_COLUMNS that start at `column`, and the table's CALLERS_COLUMN if it has one.
void places_set(PathDescriber *places, Row *row, size_t column, uint32_t node);
// Sets the PLACE_COLUMNS for an instruction, or for a whole call if it has no address. Returns its path, innermost
// first, as a line of text that lives in the table's arena.
const char *places_set_instruction(PathDescriber *places, Row *row, size_t column, const Context *context);
// Sets only `path` and `frames`, and the table's CALLERS_COLUMN if it has one.
void places_set_path(PathDescriber *places, Row *row, size_t column, uint32_t node);
// The frame and line that `site` names.
Frame places_own_frame(const PathDescriber *places, uint32_t node);
// The value of `site`, which lives in the table's arena.
const char *places_site(PathDescriber *places, uint32_t node);
// The name of a node's own function.
const char *places_callee(const PathDescriber *places, uint32_t node);

// A variable's name, the site of heap blocks, or whose stack it is. It lives as long as the table.
const char *places_object_name(PathDescriber *places, const ProfileObject *object);
const char *places_object_kind(const ProfileObject *object);
