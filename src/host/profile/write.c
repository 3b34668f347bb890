// Writes a profile file.
#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/job.h"
#include "profile/code.h"
#include "profile/draft.h"

enum { MANY_BLOCKS = 20000, SMALL_PAGE_BYTES = 4096, LARGE_PAGE_BYTES = 32768 };

static const char *sql_type(FieldType type) {
  if (type == FIELD_PACKED) return "BLOB";
  return type == FIELD_TEXT || type == FIELD_CHOICE ? "TEXT" : "INTEGER";
}

// Runs the SQL and frees it.
static bool execute(sqlite3 *database, char *sql) {
  bool done = sql && sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK;
  sqlite3_free(sql);
  return done;
}

static bool create_table(sqlite3 *database, const SchemaTable *table) {
  sqlite3_str *sql = sqlite3_str_new(database);
  sqlite3_str_appendf(sql, "CREATE TABLE %s (id INTEGER PRIMARY KEY", table->name);
  for (const SchemaField *field = table->fields; field->name; field++)
    sqlite3_str_appendf(sql, ", %s %s%s", field->name, sql_type(field->type), field->optional ? "" : " NOT NULL");
  sqlite3_str_appendall(sql, ")");
  return execute(database, sqlite3_str_finish(sql));
}

static sqlite3_stmt *prepare_insert(sqlite3 *database, const SchemaTable *table) {
  sqlite3_str *builder = sqlite3_str_new(database);
  sqlite3_str_appendf(builder, "INSERT INTO %s VALUES (NULL", table->name);
  for (const SchemaField *field = table->fields; field->name; field++) sqlite3_str_appendall(builder, ", ?");
  sqlite3_str_appendall(builder, ")");
  char *sql = sqlite3_str_finish(builder);
  sqlite3_stmt *statement = NULL;
  sqlite3_prepare_v2(database, sql, -1, &statement, NULL);
  sqlite3_free(sql);
  return statement;
}

static int bind_integer(sqlite3_stmt *statement, int column, uint64_t value, bool absent) {
  return absent ? sqlite3_bind_null(statement, column) : sqlite3_bind_int64(statement, column, (int64_t)value);
}

static int bind_field(sqlite3_stmt *statement, int column, const SchemaField *field, const void *value) {
  const uint32_t *small = value;
  const uint64_t *large = value;
  const Packed *packed = value;
  switch (field->type) {
    case FIELD_TEXT:
      return sqlite3_bind_text(statement, column, *(const char *const *)value, -1, SQLITE_STATIC);
    case FIELD_FLAG:
      return bind_integer(statement, column, *(const bool *)value, false);
    case FIELD_SMALL:
      return bind_integer(statement, column, *small, field->optional && !*small);
    case FIELD_STATUS:
      return bind_integer(statement, column, *small, *small == PROFILE_NONE);
    case FIELD_LARGE:
      return bind_integer(statement, column, *large, field->optional && !*large);
    case FIELD_REFERENCE:
      return bind_integer(statement, column, *small + 1, *small == PROFILE_NONE);
    case FIELD_CHOICE:
      return sqlite3_bind_text(statement, column, field->choices[*small], -1, SQLITE_STATIC);
    default:
      return sqlite3_bind_blob64(statement, column, packed->size ? (const void *)packed->bytes : "", packed->size,
                                 SQLITE_STATIC);
  }
}

static bool insert_row(sqlite3_stmt *statement, const SchemaTable *table, const char *row, const Spill *spill) {
  int column = 1;
  for (const SchemaField *field = table->fields; field->name; field++)
    if (bind_field(statement, column++, field, row + field->offset) != SQLITE_OK) return false;
  bool done = sqlite3_step(statement) == SQLITE_DONE && sqlite3_reset(statement) == SQLITE_OK;
  for (const SchemaField *field = table->fields; spill && field->name; field++)
    if (field->type == FIELD_PACKED) spill_done_with(spill, *(const Packed *)(row + field->offset));
  return done;
}

static bool write_table(sqlite3 *database, const SchemaTable *table, const void *rows, size_t count,
                        const Spill *spill) {
  if (!create_table(database, table)) return false;
  if (!count) return true;
  sqlite3_stmt *statement = prepare_insert(database, table);
  bool done = statement != NULL;
  for (size_t i = 0; done && i < count; i++)
    done = insert_row(statement, table, (const char *)rows + i * table->row_size, spill);
  sqlite3_finalize(statement);
  return done;
}

typedef struct {
  const Profile *profile;
  PackedCode code;
} Packing;

static void pack_code(void *argument) {
  Packing *packing = argument;
  packing->code = code_pack(packing->profile);
}

// Nobody else sees the file until it is whole, so it needs no journal. A small cache is reused, not faulted in. Each
// page is one system call, but each table takes a page at least.
static bool begin(sqlite3 *database, int page_bytes) {
  return execute(database, sqlite3_mprintf("PRAGMA page_size = %d; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                                           "PRAGMA cache_size = 32; BEGIN; PRAGMA application_id = %d;"
                                           "PRAGMA user_version = %d",
                                           page_bytes, PROFILE_APPLICATION_ID, PROFILE_FORMAT));
}

static bool write_tables(sqlite3 *database, const Profile *profile) {
  bool is_large = profile->blocks.count >= MANY_BLOCKS;
  Packing packing = {.profile = profile};
  Job job;
  job_start(&job, pack_code, &packing, is_large);
  bool done = begin(database, is_large ? LARGE_PAGE_BYTES : SMALL_PAGE_BYTES) &&
              write_table(database, &schema_run, &profile->run, 1, NULL);
  for (const SchemaTable *table = schema_tables; done && table->name; table++) {
    SchemaRows rows = schema_rows(profile, table->offset);
    done = write_table(database, table, rows.items, rows.count, &profile->spill);
  }
  job_finish(&job);
  done = done && write_table(database, &schema_code, &packing.code, 1, NULL);
  code_free(&packing.code);
  return done && execute(database, sqlite3_mprintf("COMMIT"));
}

static bool write_database(const Profile *profile, const char *path, Error *err) {
  sqlite3 *database;
  bool done = sqlite3_open_v2(path, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none") == SQLITE_OK &&
              write_tables(database, profile);
  if (!done) {
    int cause = sqlite3_system_errno(database);
    error_set(err, "%s", cause ? strerror(cause) : sqlite3_errmsg(database));
  }
  sqlite3_close(database);
  return done;
}

static bool move_into_place(const char *temporary, const char *path, const char *previous_path, Error *err) {
  // Renaming over a file would make ext4 write the new one out first, and wait for that.
  if (previous_path && access(path, F_OK) == 0) {
    unlink(previous_path);
    if (rename(path, previous_path) != 0 && errno != ENOENT)
      return error_set(err, "cannot keep the earlier profile as %s: %s", previous_path, strerror(errno));
  }
  return rename(temporary, path) == 0 || error_set(err, "%s", strerror(errno));
}

bool profile_write(const Profile *profile, const char *path, const char *previous_path, Error *err) {
  if (strcmp(path, "/dev/null") == 0) return true;
  struct stat status;
  if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
    return error_set(err, "cannot write %s: it is not a regular file", path);
  char *temporary;
  int descriptor = draft_create(path, &temporary);
  if (descriptor < 0) return error_set(err, "cannot write %s: %s", path, strerror(errno));
  close(descriptor);
  bool done = write_database(profile, temporary, err) && move_into_place(temporary, path, previous_path, err);
  if (!done) unlink(temporary);
  free(temporary);
  return done || error_prefix(err, "cannot write %s", path);
}
