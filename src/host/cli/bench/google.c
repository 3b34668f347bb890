// Google Benchmark. Of a flag that is given twice the last one holds, so census's own follow the user's.
#include <jansson.h>
#include <unistd.h>

#include "base/text_file.h"
#include "cli/bench/workshop.h"

#define RESULTS "%s/results.json"

static bool list_matches(Workshop *shop, const Suite *suite, const char *filter, Words *lines, Error *err) {
  Text output = {0};
  bool done = workshop_run(shop, suite,
                           (const char *[]){"--benchmark_list_tests=true", "--benchmark_format=console", filter, NULL},
                           &output, err);
  for (char *rest = arena_string(&shop->arena, text_string(&output)), *line; (line = text_file_next_line(&rest));)
    if (*line) VECTOR_PUSH(lines, line);
  VECTOR_FREE(&output);
  return done;
}

// What the program prints when nothing matches is no name.
static bool list(Workshop *shop, const Suite *suite, Words *names, Error *err) {
  Words lines = {0}, chatter = {0};
  bool done = list_matches(shop, suite, NULL, &lines, err);
  if (done) list_matches(shop, suite, "--benchmark_filter=^$", &chatter, &(Error){0});
  VECTOR_EACH(line, &lines) {
    bool is_name = true;
    VECTOR_EACH(other, &chatter) is_name &= strcmp(*line, *other) != 0;
    if (is_name) VECTOR_PUSH(names, *line);
  }
  VECTOR_FREE(&lines);
  VECTOR_FREE(&chatter);
  return done;
}

// Benchmarks may share a name, and then run one after the other.
static uint64_t choose(Workshop *shop, const Words *names, size_t index, Suite *suite) {
  const char *name = names->items[index], *results = arena_format(&shop->arena, RESULTS, shop->folder);
  unlink(results);
  Text filter = {0};
  text_add_quoted_pattern(&filter, name, strlen(name));
  words_add_all(&suite->command,
                (const char *[]){arena_format(&shop->arena, "--benchmark_filter=^%s$", text_string(&filter)),
                                 "--benchmark_min_time=0", "--benchmark_repetitions=2", "--benchmark_out_format=json",
                                 "--benchmark_report_aggregates_only=false",
                                 arena_format(&shop->arena, "--benchmark_out=%s", results), NULL});
  VECTOR_FREE(&filter);
  uint64_t runs = 0;
  for (size_t i = 0; i <= index; i++) runs += strcmp(names->items[i], name) == 0 ? 2 : 0;
  return runs;
}

// The file as a whole is no JSON, since it may hold NaN.
static bool find_message(const char *results, const char *key, Error *message) {
  const char *found = strstr(results, key);
  if (!found) return false;
  json_t *value = json_loads(found + strlen(key), JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL);
  error_set(message, "%.300s", json_string_length(value) ? json_string_value(value) : "it gave no reason");
  json_decref(value);
  return true;
}

static Ending judge(const Workshop *shop, Error *why) {
  char *path = memory_format(RESULTS, shop->folder);
  Text text = {0};
  workshop_read(path, &text);
  Ending ending = find_message(text_string(&text), "\"error_message\":", why)  ? ENDING_FAILED
                  : find_message(text_string(&text), "\"skip_message\":", why) ? ENDING_SKIPPED
                                                                               : ENDING_MEASURED;
  VECTOR_FREE(&text);
  free(path);
  return ending;
}

const Harness google_harness = {"Google Benchmark", "link it as a shared library, or do not strip the program", list,
                                choose, judge};
