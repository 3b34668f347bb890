// A page that is being written. Its data is in named parts, which the browser decodes only when a view needs them.
#pragma once

#include <stdio.h>
#include "html/options.h"
#include "html/values.h"
#include "query/paths/frames.h"

typedef struct {
  const Profile *profile;
  const HtmlOptions *options;
  FILE *stream;
  struct libdeflate_compressor *compressor;
  uint32_t *frame_numbers;  // by FrameId: its place in `frames`, plus one
  VECTOR(FrameId) frames;   // those that some part refers to
  SourceText *sources;      // by file; `path` is NULL until it is read
} HtmlPage;

// Writes all that comes before the parts.
HtmlPage page_begin(const Profile *profile, const HtmlOptions *options, FILE *stream);
// Writes the part `frames` and all that comes after the parts, and frees the page.
void page_end(HtmlPage *page);

// Takes the value. The name is formatted, and may hold only letters, digits and "/_-".
void page_add_part(HtmlPage *page, json_t *value, const char *name, ...) __attribute__((format(printf, 3, 4)));

// The frame's index in the part `frames`.
uint32_t page_frame(HtmlPage *page, FrameId frame);

// Borrowed until page_end.
const SourceText *page_source(HtmlPage *page, uint32_t file);
// Null if the text is not there to be shown. Tabs become spaces, and a very long line is cut.
json_t *page_source_line(HtmlPage *page, uint32_t file, uint32_t line);
