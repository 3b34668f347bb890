// The parts of a page's data. web/types.d.ts describes their contents.
#pragma once

#include "html/frames.h"
#include "html/slices.h"
#include "query/classified_code.h"
#include "query/paths/calls.h"
#include "query/ranking.h"

// What the writers of one slice's parts share.
typedef struct {
  HtmlPage *page;
  const Slice *slice;
  Query *query;          // its first metric is the page's usual cost; its paths are weighed, if the profile has any
  Selection *selection;  // the query's
  json_t *overview;      // a small part, with the first rows of the others
} SliceWriter;

void parts_add_tables(const SliceWriter *writer);
void parts_add_blocks(const SliceWriter *writer);
void parts_add_arguments(const SliceWriter *writer);
// It makes the selection's choice of each cold part that of its function.
void parts_add_code(const SliceWriter *writer);

// It needs call paths.
void parts_add_calls(const SliceWriter *writer);
void parts_add_trees(const SliceWriter *writer, const Metrics *metrics);

// The sums of the query's blocks. Its first metric is the page's usual cost.
json_t *blocks_total_value(Query *query);

// These are of the whole run, from the page's options. The difference is also of each slice that is a benchmark.
bool parts_add_diff(HtmlPage *page, const Query *query, const Slices *slices, Table *notes, Error *err);
void parts_add_growth(HtmlPage *page);
