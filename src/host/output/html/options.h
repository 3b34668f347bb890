// What a page is asked to show.
#pragma once

#include "compare/growth/growth.h"
#include "query/source_text.h"

typedef struct {
  const char *view;  // one of html_view_name's
  Filter filter;
  SourceMap source_map;
  bool without_source;  // leave the text of source files out
  // Each of these may be NULL.
  const Comparison *comparison;  // of a base with the profile, after the same filter
  const Growth *growth;          // finished
  const char *growth_trouble;    // why there is none
} HtmlOptions;
