// Finds source files, splits them into lines, and checks them against the recording.
#include "query/source_text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_SOURCE_BYTES = 256 << 20 };

bool source_map_check(const SourceMap *map, Error *err) {
  for (size_t i = 0; i < map->count; i++)
    if (map->rules[i][0] == '=' || !strchr(map->rules[i], '='))
      return error_set(err, "--source-map needs OLD=NEW, as in /build/src=./src, not '%s'", map->rules[i]);
  return true;
}

char *source_map_apply(const SourceMap *map, const char *path) {
  const char *replacement = NULL;
  size_t longest = 0;
  for (size_t i = 0; i < map->count; i++) {
    const char *rule = map->rules[i], *equals = strchr(rule, '=');
    size_t length = (size_t)(equals - rule);
    while (length && rule[length - 1] == '/') length--;
    bool is_here = length == 1 && rule[0] == '.' && path[0] != '/';
    if (is_here) length = 0;
    bool matches = is_here || (strncmp(path, rule, length) == 0 && (path[length] == '/' || !path[length]));
    if (!matches || length < longest) continue;
    replacement = equals[1] ? equals + 1 : ".";
    longest = length;
  }
  if (!replacement) return memory_format("%s", path);
  const char *rest = path + longest + (path[longest] == '/');
  bool needs_slash = *rest && replacement[strlen(replacement) - 1] != '/';
  return memory_format("%s%s%s", replacement, needs_slash ? "/" : "", rest);
}

// Returns why not, or NULL.
static const char *read_bytes(SourceText *text, size_t *size) {
  struct stat status;
  if (stat(text->path, &status) != 0) return strerror(errno);
  if (!S_ISREG(status.st_mode)) return "not a regular file";
  if (status.st_size > MAX_SOURCE_BYTES) return "larger than 256 MiB";
  FILE *stream = fopen(text->path, "rbe");
  if (!stream) return strerror(errno);
  text->bytes = memory_resize(NULL, (size_t)status.st_size + 1, 1);
  *size = fread(text->bytes, 1, (size_t)status.st_size, stream);
  text->bytes[*size] = '\0';
  const char *cause = ferror(stream) ? strerror(errno) : NULL;
  fclose(stream);
  return cause;
}

static void split_lines(SourceText *text, size_t size) {
  static const char bom[] = "\xef\xbb\xbf";
  char *at = text->bytes, *end = at + size;
  if (strncmp(at, bom, strlen(bom)) == 0) at += strlen(bom);
  while (at < end) {
    VECTOR_PUSH(&text->lines, at);
    for (at += strcspn(at, "\r\n"); at < end && !*at; at += strcspn(at, "\r\n")) *at = ' ';
    bool is_crlf = at[0] == '\r' && at[1] == '\n';
    *at = '\0';
    at += 1 + is_crlf;
  }
}

SourceText source_text_read(const ProfileFile *file, const SourceMap *map) {
  SourceText text = {.path = source_map_apply(map, file->path)};
  size_t size = 0;
  text.cause = read_bytes(&text, &size);
  if (text.cause || !text.bytes) {
    text.state = SOURCE_UNREADABLE;
    return text;
  }
  split_lines(&text, size);
  Arena arena = {0};
  const char *hash = file->hash ? profile_hash_file(text.path, &arena) : NULL;
  if (hash && strcmp(hash, file->hash) != 0) text.state = SOURCE_CHANGED;
  arena_free(&arena);
  return text;
}

void source_text_free(SourceText *text) {
  free(text->path);
  free(text->bytes);
  VECTOR_FREE(&text->lines);
}

void source_troubles_add(SourceTroubles *troubles, const SourceText *text) {
  if (troubles->counts[text->state]++) return;
  error_set(&troubles->firsts[text->state], "%s", text->path);
  if (text->cause) error_append(&troubles->firsts[text->state], " (%s)", text->cause);
}

static Error name_files(const SourceTroubles *troubles, SourceState state) {
  Error names = troubles->firsts[state];
  size_t others = troubles->counts[state] - 1;
  if (others) error_append(&names, " and %zu other source file%s", others, others == 1 ? "" : "s");
  return names;
}

void source_troubles_note(const SourceTroubles *troubles, const char *if_changed, const char *if_unreadable,
                          Table *table) {
  if (troubles->counts[SOURCE_CHANGED])
    table_note(table, "%s changed after the recording or the build, so %s; rebuild and record again",
               name_files(troubles, SOURCE_CHANGED).text, if_changed);
  if (troubles->counts[SOURCE_UNREADABLE])
    table_note(table, "cannot read %s, so %s; if the sources have moved, use --source-map OLD=NEW",
               name_files(troubles, SOURCE_UNREADABLE).text, if_unreadable);
}
