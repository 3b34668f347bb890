// The parts of a page's data. web/types.d.ts describes their contents.
#pragma once

#include "html/rank.h"
#include "html/slices.h"
#include "query/inventory.h"
#include "query/paths/metrics.h"

// What the writers of one slice's parts share.
typedef struct {
  HtmlPage *page;
  const Slice *slice;
  Selection *selection;  // its paths are open and filtered, if the profile has any
  json_t *overview;      // a small part, with the first rows of the others
} SliceWriter;

void parts_add_tables(const SliceWriter *writer, const Inventory *inventory);
void parts_add_blocks(const SliceWriter *writer);
void parts_add_arguments(const SliceWriter *writer);
// It makes the selection's choice of each cold part that of its function.
void parts_add_code(const SliceWriter *writer);

// It needs call paths.
void parts_add_calls(const SliceWriter *writer);
// It leaves the selection's paths weighed by the last metric.
bool parts_add_trees(const SliceWriter *writer, const PathMetrics *metrics, Error *err);

// These are of the whole run, from the page's options.
bool parts_add_diff(HtmlPage *page, Table *notes, Error *err);
void parts_add_growth(HtmlPage *page);
