// Cobertura's XML, which CI servers read. A package is a folder, and a class is a source file.
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "export/covered_files.h"

// XML has no way to write most control characters, nor U+FFFE and U+FFFF.
static void add_xml_text(Text *text, const char *string, size_t length) {
  static const char *const entities[] = {['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;"};
  Text shown = {0};
  char *part = memory_format("%.*s", (int)length, string);
  text_add_escaped(&shown, part);
  for (const char *c = text_string(&shown); *c;) {
    uint32_t code;
    size_t size = text_decode(c, &code);
    if (code < COUNT_OF(entities) && entities[code])
      text_add(text, entities[code]);
    else if (code == 0xfffe || code == 0xffff)
      text_add_format(text, "\\u%04x", code);
    else
      text_add_bytes(text, c, size);
    c += size;
  }
  free(part);
  VECTOR_FREE(&shown);
}

static void add_attribute(Text *text, const char *key, const char *value) {
  text_add_format(text, " %s=\"", key);
  add_xml_text(text, value, strlen(value));
  text_add(text, "\"");
}

static double rate(Ratio ratio) { return ratio.total ? (double)ratio.covered / (double)ratio.total : 1; }

static void add_rates(Text *text, const Ratios *ratios) {
  text_add_format(text, " line-rate=\"%.6f\" branch-rate=\"%.6f\" complexity=\"0\"", rate(ratios->of[MEASURE_LINES]),
                  rate(ratios->of[MEASURE_BRANCHES]));
}

// Readers take a method's place and calls from its first line.
static void add_method(Export *export, const CoverageFunction *covered) {
  const ProfileFunction *function = &export->profile->functions.items[covered->function];
  Text *text = &export->text;
  text_add(text, "            <method");
  add_attribute(text, "name", function->names.name);
  add_attribute(text, "signature", function->names.full_name);
  add_rates(text, &covered->ratios);
  text_add_format(text, "><lines><line number=\"%" PRIu32 "\" hits=\"%" PRIu64 "\"/></lines></method>\n",
                  function->line, covered->executions);
}

static void add_lines(Text *text, const CoveredFile *file) {
  size_t next = 0;
  for (const CoverageLine *line = file->lines; line < file->lines + file->line_count; line++) {
    Ratio directions = {0};
    for (; next < file->branches.count && file->branches.items[next].line <= line->line; next++) {
      directions.total += 2;
      directions.covered += (file->branches.items[next].taken != 0) + (file->branches.items[next].not_taken != 0);
    }
    text_add_format(text, "            <line number=\"%" PRIu32 "\" hits=\"%" PRIu64 "\" branch=\"%s\"", line->line,
                    line->executions, directions.total ? "true" : "false");
    if (directions.total)
      text_add_format(text, " condition-coverage=\"%" PRIu64 "%% (%" PRIu64 "/%" PRIu64 ")\"",
                      100 * directions.covered / directions.total, directions.covered, directions.total);
    text_add(text, "/>\n");
  }
}

static void add_class(Export *export, const CoveredFile *file) {
  Text *text = &export->text;
  text_add(text, "        <class");
  add_attribute(text, "name", basename(file->path));
  add_attribute(text, "filename", file->path);
  add_rates(text, file->ratios);
  text_add(text, ">\n          <methods>\n");
  VECTOR_EACH(function, &file->functions) add_method(export, function);
  text_add(text, "          </methods>\n          <lines>\n");
  add_lines(text, file);
  text_add(text, "          </lines>\n        </class>\n");
  export_drain(export);
}

// With its last slash.
static size_t folder_length(const char *path) { return (size_t)(basename(path) - path); }

static int compare_folders(const CoveredFile *left, const CoveredFile *right) {
  size_t length = folder_length(left->path), other = folder_length(right->path);
  return length != other ? (length > other) - (length < other) : strncmp(left->path, right->path, length);
}

static int compare_files(const void *left, const void *right) {
  int order = compare_folders(left, right);
  return order ? order : strcmp(((const CoveredFile *)left)->path, ((const CoveredFile *)right)->path);
}

static Ratios sum_ratios(const CoveredFile *first, const CoveredFile *end) {
  Ratios sum = {0};
  for (const CoveredFile *file = first; file < end; file++) {
    for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
      sum.of[measure].total += file->ratios->of[measure].total;
      sum.of[measure].covered += file->ratios->of[measure].covered;
    }
  }
  return sum;
}

static void add_package(Export *export, const CoveredFile *first, const CoveredFile *end) {
  Text *text = &export->text;
  size_t length = folder_length(first->path);
  text_add(text, "    <package name=\"");
  add_xml_text(text, length ? first->path : ".", length > 1 ? length - 1 : 1);
  text_add(text, "\"");
  Ratios ratios = sum_ratios(first, end);
  add_rates(text, &ratios);
  text_add(text, ">\n      <classes>\n");
  for (const CoveredFile *file = first; file < end; file++) add_class(export, file);
  text_add(text, "      </classes>\n    </package>\n");
}

// The length of the folder that file names are relative to, with its last slash: the current one if it holds every
// file, since servers match the names against a checkout; else the deepest that does.
static size_t source_length(const CoveredFiles *files) {
  const char *first = files->items[0].path;
  size_t length = folder_length(first);
  VECTOR_EACH(file, files) {
    while (length && (first[length - 1] != '/' || strncmp(first, file->path, length) != 0)) length--;
  }
  char *here = get_current_dir_name();
  size_t own = here ? strlen(here) : length;
  if (own < length && strncmp(first, here, own) == 0 && first[own] == '/') length = own + 1;
  free(here);
  return length;
}

static void add_head(Text *text, const CoveredFiles *files, size_t source) {
  Ratios all = sum_ratios(files->items, files->items + files->count);
  Ratio lines = all.of[MEASURE_LINES], branches = all.of[MEASURE_BRANCHES];
  text_add(text, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<coverage");
  add_rates(text, &all);
  text_add_format(text, " lines-covered=\"%" PRIu64 "\" lines-valid=\"%" PRIu64 "\"", lines.covered, lines.total);
  text_add_format(text, " branches-covered=\"%" PRIu64 "\" branches-valid=\"%" PRIu64 "\"", branches.covered,
                  branches.total);
  text_add_format(text, " version=\"census\" timestamp=\"%jd\">\n  <sources><source>", (intmax_t)time(NULL));
  add_xml_text(text, source ? files->items[0].path : ".", source > 1 ? source - 1 : 1);
  text_add(text, "</source></sources>\n  <packages>\n");
}

bool export_cobertura(Export *export, Error *err) {
  CoveredFiles files = covered_files_make(export);
  if (!files.count) return error_set(err, "no source line is left to count");
  size_t source = source_length(&files);
  add_head(&export->text, &files, source);
  VECTOR_EACH(file, &files) file->path += source;
  VECTOR_SORT(&files, compare_files);
  for (size_t first = 0, end = 0; first < files.count; first = end) {
    while (end < files.count && compare_folders(&files.items[first], &files.items[end]) == 0) end++;
    add_package(export, &files.items[first], &files.items[end]);
  }
  text_add(&export->text, "  </packages>\n</coverage>\n");
  covered_files_free(&files);
  return true;
}
