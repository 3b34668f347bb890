// The tables of `store list` and `store log`.
#pragma once

#include "compare/diff/costs.h"
#include "profile/store/git.h"
#include "profile/store/store.h"

typedef struct {
  const char *revision, *name;  // NULL when not given
  CostName cost;
  bool is_cost_usual;  // so a log may show cycles in its place
  Filter filter;
  RowLimit limit;  // only the profiles of the rows that are shown are read
} StoreQuery;

// A profile that cannot be read is a note in its row. Free the table either way.
typedef bool StoreRows(const Store *store, const StoreQuery *query, Table *table, Error *err);
StoreRows store_list_rows, store_log_rows;
