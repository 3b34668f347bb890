// Reads a list of function names, as an editor or a spreadsheet may have saved it.
#include "select/name_list.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>

#include "base/text_file.h"

enum { NO_COLUMN = -1 };

typedef VECTOR(char *) Fields;

typedef struct {
  char separator;  // 0 until a heading is found
  int name, symbol, selected;
} Heading;

// Returns the free key where the name belongs if it is not there.
static uint64_t key_of(const NameList *list, const char *name) {
  uint64_t key = hash_string(name);
  for (uint64_t number; (number = map_get(&list->numbers, key)); key++)
    if (strcmp(list->names.items[number - 1].name, name) == 0) break;
  return key;
}

ListedName *name_list_find(const NameList *list, const char *name) {
  uint64_t number = map_get(&list->numbers, key_of(list, name));
  return number ? &list->names.items[number - 1] : NULL;
}

static void add(NameList *list, const char *name) {
  if (!name || !name[0] || name_list_find(list, name)) return;
  name = arena_string(&list->arena, name);
  map_put(&list->numbers, key_of(list, name), list->names.count + 1);
  VECTOR_PUSH(&list->names, (ListedName){name, .near = {.wanted = name}});
}

static bool read_json(NameList *list, const char *path, const char *text, Error *err) {
  json_error_t failure;
  json_t *root = json_loads(text, 0, &failure);
  if (!root) return error_set(err, "%s:%d: not valid JSON: %s", path, failure.line, failure.text);
  json_t *rows = json_is_array(root) ? root : json_object_get(root, "rows");
  for (size_t i = 0; i < json_array_size(rows); i++) {
    json_t *row = json_array_get(rows, i);
    json_t *name = json_is_string(row) ? row : json_object_get(row, "symbol");
    if (!json_is_false(json_object_get(row, "selected")))
      add(list, json_string_value(name ? name : json_object_get(row, "name")));
  }
  json_decref(root);
  return true;
}

// Splits in place, and removes CSV's quotes.
static void split(char *line, char separator, Fields *fields) {
  fields->count = 0;
  for (bool more = true; more; line++) {
    char *field = line += strspn(line, " ");
    char *to = field;
    bool quoted = *line == '"';
    for (line += quoted; *line && (quoted || *line != separator); line++) {
      if (quoted && *line == '"' && line[1] != '"')
        quoted = false;
      else
        *to++ = *(line += quoted && *line == '"');
    }
    more = *line;
    *to = '\0';
    VECTOR_PUSH(fields, text_trim(field));
  }
}

static int column_of(const Fields *fields, const char *key) {
  for (size_t i = 0; i < fields->count; i++)
    if (strcasecmp(fields->items[i], key) == 0) return (int)i;
  return NO_COLUMN;
}

// No function's name has a field `name` or `symbol` beside other fields, except as a parameter's type.
static Heading read_heading(const char *line, Fields *fields) {
  Heading heading = {0};
  for (const char *separator = ",;\t| "; *separator && !heading.separator && !strchr(line, '('); separator++) {
    char *copy = memory_format("%s", line);
    split(copy, *separator, fields);
    heading = (Heading){0, column_of(fields, "name"), column_of(fields, "symbol"), column_of(fields, "selected")};
    bool is_table = *separator == ' ' ? heading.selected != NO_COLUMN : fields->count > 1;
    if (is_table && (heading.name != NO_COLUMN || heading.symbol != NO_COLUMN)) heading.separator = *separator;
    free(copy);
  }
  return heading;
}

static const char *field_at(const Fields *fields, int column) {
  return column != NO_COLUMN && (size_t)column < fields->count ? fields->items[column] : "";
}

static void add_row(NameList *list, const Heading *heading, const Fields *fields) {
  static const char *const refusals[] = {"false", "no", "n", "0"};
  for (size_t i = 0; i < COUNT_OF(refusals); i++)
    if (strcasecmp(field_at(fields, heading->selected), refusals[i]) == 0) return;
  const char *symbol = field_at(fields, heading->symbol);
  add(list, symbol[0] ? symbol : field_at(fields, heading->name));
}

static void add_line(NameList *list, char *line, Fields *fields) {
  for (char *hash = line; (hash = strchr(hash, '#')); hash++)  // a lambda's name has one too: {lambda()#1}
    if (hash == line || isspace((unsigned char)hash[-1])) hash[0] = hash[hash[1] != '\0'] = '\0';
  split(text_trim(line), '\0', fields);
  add(list, fields->items[0]);
}

static bool read_lines(NameList *list, const char *path, char *text, Error *err) {
  Fields fields = {0};
  Heading heading = {0};
  char *rest;
  for (char *line = strtok_r(text, "\r\n", &rest); line && heading.separator != ' ';
       line = strtok_r(NULL, "\r\n", &rest)) {
    if (heading.separator) {
      split(line, heading.separator, &fields);
      if (fields.items[0][0] != '#') add_row(list, &heading, &fields);
    } else if (line[0] != '#' && (heading = read_heading(line, &fields)).separator) {
      list->names.count = 0;  // they were a title
      map_clear(&list->numbers);
    } else {
      add_line(list, line, &fields);
    }
  }
  VECTOR_FREE(&fields);
  return heading.separator != ' ' ||
         error_set(err, "%s is a table for reading, which may be cut short; make it with --names, --csv or --json",
                   path);
}

bool name_list_read(NameList *list, const char *path, Error *err) {
  Text contents = {0};
  bool is_read = text_file_read(path, &contents, err);
  if (is_read) {
    char *text = contents.items;
    char first = text[strspn(text, " \t\r\n")];
    is_read = first == '{' || first == '[' ? read_json(list, path, text, err) : read_lines(list, path, text, err);
  }
  VECTOR_FREE(&contents);
  return is_read && (list->names.count || error_set(err, "%s lists no function, or marks none as selected", path));
}

void name_list_free(NameList *list) {
  VECTOR_FREE(&list->names);
  map_free(&list->numbers);
  arena_free(&list->arena);
}
