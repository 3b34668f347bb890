// The tables of a profile file, described once for the writer and the reader. See docs/reference/profile-format.md.
//
// A table or column that format 1 lacks says `.since = FORMAT`. In an older file such a table reads as empty, and such
// a column as 0, "" or the value of NULL. Where that is not right, a step in migrate.c fills it.
#pragma once

#include <stddef.h>

#include "profile/profile.h"

enum {
  PROFILE_APPLICATION_ID = 0x43454e53,  // "CENS"
  PROFILE_FORMAT = 2,
};

// Each names the C type at a field's offset, and the value that is stored as NULL if the field is optional.
typedef enum {
  FIELD_TEXT,       // const char *; NULL
  FIELD_FLAG,       // bool
  FIELD_SMALL,      // uint32_t; 0
  FIELD_STATUS,     // uint32_t; PROFILE_NONE
  FIELD_LARGE,      // uint64_t; 0
  FIELD_REFERENCE,  // uint32_t, an index that is stored as an id, which is one more; PROFILE_NONE
  FIELD_CHOICE,     // uint32_t, stored as a word
  FIELD_PACKED,     // Packed
} FieldType;

typedef struct {
  const char *name;
  size_t offset;
  FieldType type;
  bool optional;
  size_t target;               // of a reference: the offset in Profile of the vector that it indexes
  const char *const *choices;  // ends in NULL
  uint32_t since;              // the first format that has it, if that is later than its table's
} SchemaField;

// Every table also has an `id`, which counts its rows from 1.
typedef struct {
  const char *name;
  size_t offset;  // of its vector in Profile
  size_t row_size;
  const SchemaField *fields;  // ends with a zeroed one
  uint32_t since;             // the first format that has it, unless that is 1
} SchemaTable;

// The blobs of the one-row table `code`.
typedef struct {
  Packed blocks, lines, inlines, functions;
} PackedCode;

// These two have one row each, and no vector.
extern const SchemaTable schema_run, schema_code;
// The others. Ends with a zeroed one.
extern const SchemaTable schema_tables[];

typedef VECTOR(char) SchemaRows;

SchemaRows schema_rows(const Profile *profile, size_t offset);
void schema_set_rows(Profile *profile, size_t offset, SchemaRows rows);

// Changes every reference to the vector at the offset `target`. `indexes` has a new one for each old one.
void schema_renumber(Profile *profile, size_t target, const uint32_t *indexes);

// The path in a form that SQLite cannot take for a URI or a special name. The caller frees the result.
char *schema_plain_path(const char *path);
