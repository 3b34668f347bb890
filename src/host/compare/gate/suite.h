// What became of each benchmark between two runs.
#pragma once

#include "compare/gate/breaches.h"
#include "query/table.h"

// Fails if one that the old run has is gone, unless the limits allow that.
bool suite_is_whole(const Comparison *comparison, const Limits *limits, Error *err);

// Words the new run's failures. False if it has none.
bool suite_has_failures(const Comparison *comparison, Error *summary);

// Adds the figures `added`, `removed` and `failed`, which list names, if a run has benchmarks.
void suite_add_totals(const Comparison *comparison, Table *table);

// A row for each benchmark: first those that failed or broke a limit, then those that changed most. Returns how many
// rows are left without those that stayed the same. It shows the limited costs and those of `shown`.
size_t suite_make_table(const Comparison *comparison, const Limits *limits, const Breaches *breaches,
                        const CostNames *shown, Table *table);
