// Says what a run's cycles went on.
#pragma once

#include "base/text.h"
#include "query/query.h"

// If the profile has cycles: adds the totals of their metrics to the query's table, and a sentence about the cycles of
// what was chosen. With `functions`, that is only those that have a flag.
void cycles_explain(Query *query, const bool *functions);

// Adds the sentence as the figure `explanation`, and frees it.
void explanation_add(Table *table, Text *sentence);
// That of a table, or NULL.
const char *explanation_of(const Table *table);
// As in " at table.c:88", or " in parse" if the file is NULL. `is_most` says that the place has over half of the cause.
void explanation_add_place(Text *sentence, bool is_most, const char *file, uint32_t line, const char *function);
