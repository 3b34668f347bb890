// A page that is being written. Its data is in named parts, which the browser decodes only when a view needs them.
#pragma once

#include <stdio.h>

#include "html/labels.h"
#include "html/options.h"
#include "html/values.h"
#include "query/paths/frames.h"
#include "query/query.h"

typedef struct {
  const Profile *profile;
  const HtmlOptions *options;
  FILE *stream;
  struct libdeflate_compressor *compressor;
  Query *lender;  // from page_lender
  Labels labels;
  Map subjects;            // from subjects_of_profile
  Map frame_numbers;       // by FrameId: its place in `frames`, plus one
  VECTOR(FrameId) frames;  // those that some part refers to
  Map files;               // by the address of its path: a file's index, plus one
  SourceText *sources;     // by file; `path` is NULL until it is read
} HtmlPage;

// A query that only lends what is the same for all scopes, such as the cost of each block's instructions. The caller
// frees it with query_free.
static inline Query page_lender(const Query *query) {
  return (Query){.profile = query->profile, .notes = query->notes, .cycle_weights = query->cycle_weights};
}

// Writes all that comes before the parts.
HtmlPage page_begin(const Profile *profile, const HtmlOptions *options, FILE *stream);
// Writes all that comes after the parts, and frees the page.
void page_end(HtmlPage *page);

// Takes the value. The name is formatted, and may hold only letters, digits and "/_-".
void page_add_part(HtmlPage *page, json_t *value, const char *name, ...) __attribute__((format(printf, 3, 4)));

// The file whose own text the path is; else PROFILE_NONE.
uint32_t page_file_at(const HtmlPage *page, const char *path);
// Borrowed until page_end. NULL for PROFILE_NONE, and in a page without sources.
const SourceText *page_shown_source(HtmlPage *page, uint32_t file);
// Says in the object if the file has changed or cannot be read.
void page_describe_source(HtmlPage *page, uint32_t file, json_t *value);

static inline json_t *page_source_line(HtmlPage *page, uint32_t file, uint32_t line) {
  return value_source_line(page_shown_source(page, file), line);
}

static inline json_t *page_module(const HtmlPage *page, uint32_t module) {
  return value_text(label_of(&page->labels.of_modules, page->profile->modules.items[module].name));
}
