// The file of --functions-from: one name a line, or what `census functions` prints with --csv or --json.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/suggest.h"
#include "base/vector.h"

typedef struct {
  const char *name;
  bool found;
  Suggestions near;
} ListedName;

// A zeroed one is empty.
typedef struct {
  VECTOR(ListedName) names;  // each once
  Map numbers;               // a name's hash to one more than its index
  Arena arena;
} NameList;

// Free the list either way.
bool name_list_read(NameList *list, const char *path, Error *err);
void name_list_free(NameList *list);
// NULL when it is not listed.
ListedName *name_list_find(const NameList *list, const char *name);
