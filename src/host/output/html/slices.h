// The slices of a run that the page's reader can choose between: all of it, or one rank, thread, process, region
// or benchmark.
#pragma once

#include "html/page.h"
#include "query/query.h"

typedef struct {
  unsigned number;  // its parts' names start with this; 0 is the whole
  const char *kind;
  char *label;
  uint64_t instructions, cost;
  const ProfileRegion *benchmark;  // or NULL
  bool *scopes;
  size_t divisor;  // of the whole's allowance of rows and nodes
} Slice;

typedef struct {
  VECTOR(Slice) all;
  ProfileTexts notes;  // of what was left out; owned
} Slices;

// Of the query's scopes, the costliest in the metric first; of benchmarks, those that changed most. Free the result.
Slices slices_make(const HtmlPage *page, Query *query, const Metric *metric);
void slices_free(Slices *slices);

static inline size_t slice_allowance(const Slice *slice, size_t of_whole) { return of_whole / slice->divisor; }

static inline Filter slice_filter(const HtmlPage *page, const Slice *slice) {
  Filter filter = page->options->filter;
  filter.scopes = slice->scopes;
  filter.metrics = NULL;
  return filter;
}
