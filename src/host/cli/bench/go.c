// Go's testing.B. Sub-benchmarks are known only by running their parents, so the list comes from a native run of one
// lap.
#include "base/text_file.h"
#include "cli/bench/workshop.h"

#define PREFIX "Benchmark"
#define ONE_LAP "-test.run=^$", "-test.benchtime=1x", "-test.cpu=1"

static const char *users_filter(const Suite *suite) {
  const char *filter = ".";
  for (size_t i = 1; i < suite->command.count; i++) {
    const char *word = suite->command.items[i] + starts_with(suite->command.items[i], "--");
    if (starts_with(word, "-test.bench=")) filter = strchr(word, '=') + 1;
    if (strcmp(word, "-test.bench") == 0 && i + 1 < suite->command.count) filter = suite->command.items[i + 1];
  }
  return filter;
}

static bool has_name(const Words *names, const char *name) {
  VECTOR_EACH(other, names) if (strcmp(*other, name) == 0) return true;
  return false;
}

static void add_once(Words *names, const char *name) {
  if (!has_name(names, name)) VECTOR_PUSH(names, name);
}

static bool has_part(const Words *names, const char *parent) {
  VECTOR_EACH(name, names) if (starts_with(*name, parent) && (*name)[strlen(parent)] == '/') return true;
  return false;
}

// With -test.v, a benchmark's name comes on a line of its own, and later at the start of its result. `begun` gets the
// first kind. What the benchmark printed may stand before either.
static void read_line(char *line, Words *begun, Words *names) {
  bool has_stopped = strstr(line, "--- FAIL: " PREFIX) || strstr(line, "--- SKIP: " PREFIX);
  for (char *name = line; (name = strstr(name, PREFIX)); name++) {
    char *end = name + strcspn(name, " \t");
    bool is_result = end[strspn(end, " ")] == '\t' && strtoul(end, NULL, 10) == 1;
    if (*end && !is_result) continue;
    *end = '\0';
    if (is_result || (has_stopped && has_name(begun, name) && !has_part(names, name)))
      add_once(names, name);
    else if (!has_stopped)
      VECTOR_PUSH(begun, name);
    return;
  }
}

// Returns false if the program ended in the middle of a benchmark.
static bool run_once(Workshop *shop, const Suite *suite, const char *filter, Words *begun, Words *names) {
  Text output = {0};
  const char *bench = arena_format(&shop->arena, "-test.bench=%s", filter);
  bool has_ended = workshop_run(shop, suite, (const char *[]){ONE_LAP, "-test.count=1", "-test.v", bench, NULL},
                                &output, &(Error){0});
  size_t before = begun->count;
  for (char *rest = arena_string(&shop->arena, text_string(&output)), *line; (line = text_file_next_line(&rest));) {
    has_ended |= strcmp(line, "FAIL") == 0;
    read_line(line, begun, names);
  }
  if (!has_ended && begun->count > before) add_once(names, begun->items[begun->count - 1]);
  VECTOR_FREE(&output);
  return has_ended;
}

// After a panic, each of those that had not begun runs by itself.
static bool list_rest(Workshop *shop, const Suite *suite, Words *begun, Words *names, Error *err) {
  const char *filter = users_filter(suite), *below = strchrnul(filter, '/');
  const char *option = arena_format(&shop->arena, "-test.list=%.*s", below > filter ? (int)(below - filter) : 1,
                                    below > filter ? filter : ".");
  Text output = {0};
  bool done = workshop_run(shop, suite, (const char *[]){option, NULL}, &output, err);
  for (char *rest = arena_string(&shop->arena, text_string(&output)), *name;
       done && (name = text_file_next_line(&rest));) {
    if (starts_with(name, PREFIX) && !workshop_is_interrupted() && !has_name(begun, name))
      run_once(shop, suite, arena_format(&shop->arena, "^%s$%s", name, below), begun, names);
  }
  VECTOR_FREE(&output);
  return done;
}

static bool list(Workshop *shop, const Suite *suite, Words *names, Error *err) {
  Words begun = {0};
  bool done = run_once(shop, suite, users_filter(suite), &begun, names) || list_rest(shop, suite, &begun, names, err);
  VECTOR_FREE(&begun);
  return done;
}

// With one processor, no idle thread spins while the lap runs.
static uint64_t choose(Workshop *shop, const Words *names, size_t index, Suite *suite) {
  const char *name = names->items[index];
  Text filter = {0};
  text_add(&filter, "-test.bench=^");
  for (const char *part = name, *end; (end = strchrnul(part, '/')); part = end + 1) {
    text_add_quoted_pattern(&filter, part, (size_t)(end - part));
    text_add(&filter, *end ? "$/^" : "$");
    if (!*end) break;
  }
  words_add_all(&suite->command, (const char *[]){ONE_LAP, "-test.count=2", "-test.v",
                                                  arena_string(&shop->arena, text_string(&filter)), NULL});
  environment_set(&suite->environment, "GOMAXPROCS=1");
  VECTOR_FREE(&filter);
  return raw_go_name(name, strcspn(name, "/")) << 32 | raw_go_name(name, strlen(name));
}

// A benchmark that is skipped has no result.
static Ending judge(const Workshop *shop, Error *why) {
  Text text = {0};
  workshop_read(shop->output, &text);
  const char *output = text_string(&text), *skip = strstr(output, "\n--- SKIP: "), *line = skip;
  if (skip && strstr(output, "\t       1")) skip = NULL;
  while (skip && line > output && line[-1] != '\n') line--;
  if (skip) error_set(why, "%.*s", (int)(skip - line - strspn(line, " ")), line + strspn(line, " "));
  VECTOR_FREE(&text);
  return skip ? ENDING_SKIPPED : ENDING_MEASURED;
}

const Harness go_harness = {"Go's testing.B", "build it with Go 1.17 or later", list, choose, judge};
