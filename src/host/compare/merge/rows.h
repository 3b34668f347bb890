// Carries rows from a part to the result by what the schema says of their columns.
#pragma once

#include "compare/merge/merger.h"

const SchemaTable *rows_table(size_t slot);

// Whether a list of names, with spaces between them, has this one. Accepts a NULL list.
bool rows_list_has(const char *list, const char *name);

// Makes a row's references the result's. The tables that they lead to must have been carried.
void rows_translate(const Part *part, const SchemaTable *table, void *row);
// Gives the row its own copies of its texts and blobs.
void rows_own(const SchemaTable *table, void *row, Arena *arena);
// Appends such a copy to the profile's table.
void rows_append(Profile *profile, const SchemaTable *table, const void *row);

// Adds every column to a key, but for those in a list.
void rows_add_to_key(Interner *keys, const SchemaTable *table, const void *row, const char *left_out);

// A stable sort, after which the references in all tables still hold. Returns each row's new index; the caller frees
// the result.
uint32_t *rows_sort(Profile *profile, size_t slot, int (*compare)(const void *, const void *));
