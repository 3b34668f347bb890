// Reads lcov's markers from source files.
#include "views/coverage/exclusions.h"

#include <string.h>

#include "query/paths/frames.h"

enum { EXCLUDED_ALL = EXCLUDED_LINE | EXCLUDED_BRANCHES };

typedef struct {
  bool is_read, is_hidden;
  uint8_t *lines;  // Exclusion bits, from line 1
  size_t line_count;
} FileExclusions;

struct Exclusions {
  const Profile *profile;
  const SourceMap *map;
  Table *notes;
  FileExclusions *files;
  SourceTroubles troubles;
};

static const struct {
  const char *line, *start, *stop;
  unsigned bits;
} markers[] = {
    {"LCOV_EXCL_LINE", "LCOV_EXCL_START", "LCOV_EXCL_STOP", EXCLUDED_ALL},
    {"LCOV_EXCL_BR_LINE", "LCOV_EXCL_BR_START", "LCOV_EXCL_BR_STOP", EXCLUDED_BRANCHES},
};

static bool is_system_header(const char *path) {
  return source_is_system(path) || strcmp(basename(path), "<built-in>") == 0;
}

Exclusions *exclusions_new(const Profile *profile, const SourceMap *map, bool keep_system_headers, Table *notes) {
  Exclusions *exclusions = memory_zeroed(1, sizeof *exclusions);
  *exclusions = (Exclusions){profile, map, notes, .files = memory_zeroed(profile->files.count, sizeof(FileExclusions))};
  for (size_t i = 0; !keep_system_headers && i < profile->files.count; i++)
    exclusions->files[i].is_hidden = is_system_header(profile->files.items[i].path);
  return exclusions;
}

void exclusions_finish(Exclusions *exclusions) {
  source_troubles_note(&exclusions->troubles, "line numbers and LCOV_EXCL markers may not match",
                       "no LCOV_EXCL markers there are honoured", exclusions->notes);
  for (size_t i = 0; i < exclusions->profile->files.count; i++) free(exclusions->files[i].lines);
  free(exclusions->files);
  free(exclusions);
}

// As in lcov, a range includes the line that starts it and not the one that stops it.
static void apply_marker(size_t marker, const SourceText *text, uint8_t *lines, Table *notes) {
  size_t start = 0;  // the line that opened the range, or 0
  for (size_t i = 0; i < text->lines.count; i++) {
    const char *found = strstr(text->lines.items[i], "LCOV_EXCL_");
    if (found && strstr(found, markers[marker].stop))
      start = 0;
    else if (found && !start && strstr(found, markers[marker].start))
      start = i + 1;
    if (start || (found && strstr(found, markers[marker].line))) lines[i] |= markers[marker].bits;
  }
  if (start)
    table_note(notes, "%s:%zu: %s has no %s, so it holds to the end of the file", text->path, start,
               markers[marker].start, markers[marker].stop);
}

static void read_file(Exclusions *exclusions, uint32_t index) {
  FileExclusions *file = &exclusions->files[index];
  SourceText text = source_text_read(&exclusions->profile->files.items[index], exclusions->map);
  source_troubles_add(&exclusions->troubles, &text);
  file->is_read = true;
  file->line_count = text.lines.count;
  file->lines = memory_zeroed(text.lines.count, 1);
  for (size_t marker = 0; marker < COUNT_OF(markers); marker++)
    apply_marker(marker, &text, file->lines, exclusions->notes);
  source_text_free(&text);
}

bool exclusions_hide_file(Exclusions *exclusions, uint32_t file) {
  return file != PROFILE_NONE && exclusions->files[file].is_hidden;
}

unsigned exclusions_at(Exclusions *exclusions, uint32_t file, uint32_t line) {
  if (file == PROFILE_NONE) return 0;
  const FileExclusions *known = &exclusions->files[file];
  if (known->is_hidden) return EXCLUDED_ALL;
  if (!known->is_read) read_file(exclusions, file);
  return line && line <= known->line_count ? known->lines[line - 1] : 0;
}
