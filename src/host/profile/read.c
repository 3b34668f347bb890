// Reads a profile file, and checks all that the rest of census relies on.
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile/code.h"
#include "profile/migrate.h"
#include "profile/times.h"

// The start of every SQLite file. Its numbers are big-endian.
typedef struct {
  char magic[16];
  uint32_t unused[11];
  uint32_t user_version;
  uint32_t incremental_vacuum;
  uint32_t application_id;
} FileHeader;

typedef struct {
  sqlite3 *database;
  uint32_t format;
  Arena *arena;
} Source;

ProfileConverter *profile_converter;

static bool check_header(const char *path, uint32_t *format, bool *is_foreign, Error *err) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0 && errno == ENOENT)
    return error_set(err, "%s does not exist; make a profile with `census record -- PROGRAM`, or name one with -i",
                     path);
  FileHeader header = {0};
  ssize_t size = descriptor < 0 ? -1 : pread(descriptor, &header, sizeof header, 0);
  int cause = errno;
  if (descriptor >= 0) close(descriptor);
  if (size < 0)
    return error_set(err, "cannot read %s: %s", path, cause == ESPIPE ? "it is not a regular file" : strerror(cause));
  if (size == 0) return error_set(err, "%s is empty, not a census profile; record again", path);
  *is_foreign = memcmp(header.magic, "SQLite format 3", sizeof header.magic) != 0;
  if (*is_foreign || ntohl(header.application_id) != PROFILE_APPLICATION_ID)
    return error_set(err, "%s is not a census profile", path);
  *format = ntohl(header.user_version);
  if (*format > PROFILE_FORMAT)
    return error_set(err, "%s is from a newer version of census (format %u; this one reads format %d); upgrade census",
                     path, *format, PROFILE_FORMAT);
  return *format || error_set(err, "%s is corrupt (it has no format version); record again", path);
}

static bool read_choice(const char *word, const char *const *choices, uint32_t *choice) {
  for (*choice = 0; word && choices[*choice]; ++*choice)
    if (strcmp(word, choices[*choice]) == 0) return true;
  return false;
}

static bool read_field(sqlite3_stmt *statement, int column, const SchemaField *field, void *value, Arena *arena) {
  bool absent = sqlite3_column_type(statement, column) == SQLITE_NULL;
  if (absent && !field->optional) return false;
  if (field->type == FIELD_PACKED) {
    const void *bytes = sqlite3_column_blob(statement, column);
    size_t size = (size_t)sqlite3_column_bytes(statement, column);
    *(Packed *)value = (Packed){arena_copy(arena, bytes, size), size};
    return true;
  }
  if (field->type == FIELD_TEXT || field->type == FIELD_CHOICE) {
    const char *text = (const char *)sqlite3_column_text(statement, column);
    if (field->type == FIELD_CHOICE) return read_choice(text, field->choices, value);
    *(const char **)value = text ? arena_string(arena, text) : NULL;
    return text || absent;
  }
  uint64_t number = (uint64_t)sqlite3_column_int64(statement, column);
  if (field->type == FIELD_LARGE)
    *(uint64_t *)value = number;
  else if (field->type == FIELD_FLAG)
    *(bool *)value = number;
  else if (absent)
    *(uint32_t *)value = field->type == FIELD_SMALL ? 0 : PROFILE_NONE;
  else
    *(uint32_t *)value = (uint32_t)number - (field->type == FIELD_REFERENCE);
  return field->type == FIELD_LARGE || number <= UINT32_MAX;
}

static bool append_row(sqlite3_stmt *statement, const SchemaTable *table, SchemaRows *rows, Arena *arena) {
  rows->items = vector_grown(rows->items, &rows->capacity, rows->count + 1, table->row_size);
  char *row = memset(rows->items + rows->count++ * table->row_size, 0, table->row_size);
  int column = 1;
  for (const SchemaField *field = table->fields; field->name; field++)
    if (!read_field(statement, column++, field, row + field->offset, arena)) return false;
  return (uint64_t)sqlite3_column_int64(statement, 0) == rows->count;
}

// What is selected in place of a column that the file's format lacks.
static char *stand_in(const SchemaField *field) {
  if (field->type == FIELD_CHOICE) return sqlite3_mprintf("%Q", field->choices[0]);
  if (field->optional) return sqlite3_mprintf("NULL");
  return sqlite3_mprintf(field->type == FIELD_TEXT || field->type == FIELD_PACKED ? "''" : "0");
}

// The caller frees the result with sqlite3_free.
static char *selection(const SchemaTable *table, uint32_t format) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  sqlite3_str_appendall(sql, "SELECT id");
  for (const SchemaField *field = table->fields; field->name; field++)
    sqlite3_str_appendf(sql, ", %z", field->since > format ? stand_in(field) : sqlite3_mprintf("%s", field->name));
  sqlite3_str_appendf(sql, " FROM %s ORDER BY id", table->name);
  return sqlite3_str_finish(sql);
}

// The caller frees the rows, even on failure.
static bool read_rows(const Source *source, const SchemaTable *table, SchemaRows *rows, Error *err) {
  if (table->since > source->format) return true;
  sqlite3 *database = source->database;
  char *sql = selection(table, source->format);
  sqlite3_stmt *statement = NULL;
  int result = sqlite3_prepare_v2(database, sql, -1, &statement, NULL);
  sqlite3_free(sql);
  if (result == SQLITE_OK) {
    do result = sqlite3_step(statement);
    while (result == SQLITE_ROW && append_row(statement, table, rows, source->arena));
  }
  if (result == SQLITE_ROW)
    error_set(err, "row %zu of the table %s is invalid", rows->count, table->name);
  else if (result != SQLITE_DONE)
    error_set(err, "%s", sqlite3_errmsg(database));
  sqlite3_finalize(statement);
  return result == SQLITE_DONE;
}

static bool read_only_row(const Source *source, const SchemaTable *table, void *row, Error *err) {
  SchemaRows rows = {0};
  bool done = read_rows(source, table, &rows, err);
  if (done && rows.count == 1)
    memcpy(row, rows.items, table->row_size);
  else if (done)
    done = error_set(err, "the table %s has %zu rows", table->name, rows.count);
  VECTOR_FREE(&rows);
  return done;
}

static bool references_hold(const Profile *profile, const SchemaTable *table) {
  SchemaRows rows = schema_rows(profile, table->offset);
  for (const SchemaField *field = table->fields; field->name; field++) {
    if (field->type != FIELD_REFERENCE) continue;
    size_t limit = schema_rows(profile, field->target).count;
    for (size_t i = 0; i < rows.count; i++) {
      uint32_t index;
      memcpy(&index, rows.items + i * table->row_size + field->offset, sizeof index);
      if (index >= limit && !(field->optional && index == PROFILE_NONE)) return false;
    }
  }
  return true;
}

static bool check_contents(Profile *profile, Error *err) {
  for (const SchemaTable *table = schema_tables; table->name; table++)
    if (!references_hold(profile, table)) return error_set(err, "the table %s refers to a missing row", table->name);
  for (size_t i = 0; i < profile->processes.count; i++) {
    uint32_t parent = profile->processes.items[i].parent;
    if (parent != PROFILE_NONE && parent >= i) return error_set(err, "a process comes before its parent");
  }
  if (!profile_times_are_sound(profile)) return error_set(err, "its kept calls are malformed");
  uint64_t stated = profile->run.instructions;
  return (profile_add_up(profile) && profile->run.instructions == stated) || error_set(err, "its counts do not add up");
}

static bool read_tables(sqlite3 *database, uint32_t format, Profile *profile, Error *err) {
  // A view or a function in the file's own schema could run for ever.
  sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
  sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
  Source source = {database, format, &profile->arena};
  if (!read_only_row(&source, &schema_run, &profile->run, err)) return false;
  for (const SchemaTable *table = schema_tables; table->name; table++) {
    SchemaRows rows = {0};
    bool done = read_rows(&source, table, &rows, err);
    schema_set_rows(profile, table->offset, rows);
    if (!done) return false;
  }
  PackedCode code;
  if (!read_only_row(&source, &schema_code, &code, err)) return false;
  if (!code_unpack(&code, profile)) return error_set(err, "the table code is malformed");
  if (!check_contents(profile, err)) return false;
  profile_read_plan(profile);
  return profile_migrate(profile, format, err);
}

Profile *profile_read(const char *path, Error *err) {
  bool is_foreign = false;
  uint32_t format = 0;
  Error objection;
  if (!check_header(path, &format, &is_foreign, &objection)) {
    Profile *converted = is_foreign && profile_converter ? profile_converter(path, &objection) : NULL;
    if (!converted) *err = objection;
    return converted;
  }
  Profile *profile = profile_new();
  char *plain = schema_plain_path(path);
  sqlite3 *database;
  Error cause;
  bool done = sqlite3_open_v2(plain, &database, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, "unix-none") == SQLITE_OK;
  if (!done)
    error_set(err, "cannot read %s: %s", path, sqlite3_errmsg(database));
  else if (!read_tables(database, format, profile, &cause))
    done = error_set(err, "%s is corrupt (%s); record again", path, cause.text);
  else if (strcmp(profile->run.machine, PROFILE_MACHINE) != 0)
    done =
        error_set(err, "%s was recorded on the machine '%s', and this census reads only profiles of " PROFILE_MACHINE,
                  path, profile->run.machine);
  sqlite3_close(database);
  free(plain);
  if (done) return profile;
  profile_free(profile);
  return NULL;
}
