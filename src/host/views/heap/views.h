// What the views behind heap_report_make share.
#pragma once

#include "views/heap/options.h"
#include "views/heap/places.h"

typedef struct {
  const Profile *profile;
  const HeapReportOptions *options;
  Selection selection;  // its `nodes` are the allocators' calls that the filters leave
  bool *suppressed;     // by node
  PathDescriber places;
  Table *table;
} HeapReport;

typedef struct {
  const char *name;
  const Column *columns;
  size_t column_count;
  bool last_is_for_text;  // other formats leave that column out
  bool has_leaks;
  // Adds the rows in their order, or a note that says why there are none.
  void (*add_rows)(HeapReport *report);
} HeapView;

extern const HeapView heap_site_view, heap_function_view, heap_line_view, heap_time_view, heap_call_view,
    heap_bad_free_view;
