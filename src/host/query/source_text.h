// The text of a profile's source files, as they are on disk now.
#pragma once

#include "profile/profile.h"
#include "query/table.h"

// Rules of the form OLD=NEW, as typed. The one whose OLD is the longest leading part of a path moves it.
typedef struct {
  const char *const *rules;
  size_t count;
} SourceMap;

bool source_map_check(const SourceMap *map, Error *err);
// The caller frees the result.
char *source_map_apply(const SourceMap *map, const char *path);

typedef enum { SOURCE_SAME, SOURCE_CHANGED, SOURCE_UNREADABLE } SourceState;

// Lines are numbered as compilers do: each ends at LF, CRLF or CR. They are the file's bytes, without a BOM.
typedef struct {
  SourceState state;
  const char *cause;  // of being unreadable
  char *path;         // after the map
  char *bytes;
  VECTOR(const char *) lines;
} SourceText;

// Free the result whatever its state.
SourceText source_text_read(const ProfileFile *file, const SourceMap *map);
void source_text_free(SourceText *text);

// Lines count from 1. NULL when the text has no such line.
static inline const char *source_text_line(const SourceText *text, uint32_t line) {
  return line && line <= text->lines.count ? text->lines.items[line - 1] : NULL;
}

// Gathers the troubles of many files into one note of each kind. A zeroed one is empty.
typedef struct {
  size_t counts[SOURCE_UNREADABLE + 1];
  Error firsts[SOURCE_UNREADABLE + 1];
} SourceTroubles;

void source_troubles_add(SourceTroubles *troubles, const SourceText *text);
// The effects complete "..., so ".
void source_troubles_note(const SourceTroubles *troubles, const char *if_changed, const char *if_unreadable,
                          Table *table);
