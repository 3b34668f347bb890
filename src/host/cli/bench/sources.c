// A build tool is given a script to start its programs with. That script only notes how each was to be started.
#include "cli/bench/sources.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text_file.h"
#include "cli/bench/workshop.h"
#include "cli/command.h"
#include "launch/locate.h"

enum { MAX_COMMANDS = 10000 };

Words sources_environment(const Words *chosen, Workshop *shop) {
  static const char *const SETTINGS[] = {"PATH",
                                         "HOME",
                                         "TMPDIR",
                                         "LD_LIBRARY_PATH",
                                         "PYTHONPATH",
                                         "LANG=C.UTF-8",
                                         "TZ=UTC",
                                         "LD_BIND_NOW=1",
                                         "PYTHONHASHSEED=0",
                                         "CODSPEED_ENV=local",
                                         "CODSPEED_RUNNER_MODE=instrumentation",
                                         NULL};
  Words settings = {0}, environment = {0};
  words_add_all(&settings, SETTINGS);
  VECTOR_EACH(setting, chosen) VECTOR_PUSH(&settings, *setting);
  VECTOR_EACH(setting, &settings) {
    if (strchr(*setting, '='))
      environment_set(&environment, *setting);
    else if (getenv(*setting))
      environment_set(&environment, arena_format(&shop->arena, "%s=%s", *setting, getenv(*setting)));
  }
  VECTOR_FREE(&settings);
  return environment;
}

// A note is the folder, some variables, an empty text and the words, each with a NUL. A wrapper's variables are the
// fixed ones and its own, but a build tool's are the user's. `go test` deletes its programs.
static const char RUNNER[] =
    "set -e; n=1; until mkdir \"${0%/*}/$n\" 2> /dev/null; do n=$((n + 1)); [ $n -lt 100000 ]; done\n"
    "program=$1; shift\n"
    "case $program in */go-build*) cp \"$program\" \"${0%/*}/$n\"; program=${0%/*}/$n/${program##*/};; esac\n"
    "exec > \"${0%/*}/$n/note\"; printf '%s\\0' \"$(pwd -P)\"\n"
    "if [ \"$" RAW_RUNNER_VARIABLE
    "\" ]; then env -0\n"
    "else printf '%s\\0' \"CARGO_MANIFEST_DIR=$CARGO_MANIFEST_DIR\" \"LD_LIBRARY_PATH=$LD_LIBRARY_PATH\"; fi\n"
    "printf '%s\\0' '' \"$program\" \"$@\"\n";

// Empty unless the command is a build tool's.
static Words runner_options(Workshop *shop, const Words *command, size_t *place) {
  const char *tool = basename(command->items[0]);
  *place = 1 + (command->count > 1 && command->items[1][0] == '+');  // cargo's toolchain
  const char *action = *place < command->count ? command->items[(*place)++] : "";
  Words options = {0};
  if (strcmp(tool, "go") == 0 && strcmp(action, "test") == 0)
    words_add_all(&options, (const char *[]){arena_format(&shop->arena, "-exec=sh '%s/runner'", shop->folder), NULL});
  if (strcmp(tool, "cargo") == 0 && strcmp(action, "bench") == 0)
    words_add_all(&options,
                  (const char *[]){
                      "--config",
                      arena_format(&shop->arena, "target.'cfg(all())'.runner=['sh','%s/runner']", shop->folder), NULL});
  return options;
}

// It keeps census's own environment, and its standard error.
static bool run_tool(const Workshop *shop, const Words *command, Error *err) {
  int errors = dup(STDERR_FILENO);
  pid_t child = workshop_fork(shop, &(Suite){0}, err);
  if (child == 0) {
    dup2(errors, STDERR_FILENO);
    close(errors);
    execvp(command->items[0], (char *const *)command->items);
    perror(command->items[0]);
    _exit(STATUS_NOT_FOUND);
  }
  close(errors);
  if (child < 0) return false;
  if (workshop_succeeded(shop, workshop_wait(child), err)) return true;
  workshop_show_output(shop);
  return error_prefix(err, "%s failed", command->items[0]);
}

const char *sources_within_here(const char *path) {
  char *here = realpath(".", NULL);
  const char *rest = here ? path_within(path, here) : NULL;
  free(here);
  return rest;
}

// A Go package's benchmarks are named after its folder, unless that is the current one.
static const char *name_package(Workshop *shop, const Suite *model, const char *folder) {
  const char *name = sources_within_here(folder);
  if (!name) name = basename(folder);
  return !*name ? model->name : model->name ? arena_format(&shop->arena, "%s/%s", model->name, name) : name;
}

static int compare_suites(const void *left_item, const void *right_item) {
  const Suite *left = left_item, *right = right_item;
  int order = strcmp(left->folder, right->folder);
  return order ? order : strcmp(basename(left->command.items[0]), basename(right->command.items[0]));
}

// cargo also starts the programs of Rust's own harness, which census does not know.
void sources_of_notes(Workshop *shop, const Suite *model, Suites *suites) {
  Suites found = {0};
  for (unsigned number = 1;; number++) {
    const char *folder = arena_format(&shop->arena, "%s/%u", shop->folder, number);
    if (access(folder, F_OK) != 0) break;
    const char *path = arena_format(&shop->arena, "%s/note", folder);
    Text note = {0};
    workshop_read(path, &note);
    unlink(path);  // another tool may follow
    const char *word = arena_copy(&shop->arena, text_string(&note), note.count + 1), *end = word + note.count;
    VECTOR_FREE(&note);
    Suite suite = suite_copy(model);
    suite.folder = word;
    suite.command.count = suite.may_be_whole = 0;
    while ((word += strlen(word) + 1) < end && *word)
      if (strchr(word, '=') && strchr(word, '=')[1]) environment_set(&suite.environment, word);
    while (word < end && (word += strlen(word) + 1) < end) VECTOR_PUSH(&suite.command, word);
    HarnessKind harness = suite.command.count ? harness_of_program(suite.command.items[0]) : HARNESS_NONE;
    if (harness == HARNESS_GO) suite.name = name_package(shop, model, suite.folder);
    if (harness)
      VECTOR_PUSH(&found, suite);
    else
      suite_free(&suite);
  }
  VECTOR_SORT(&found, compare_suites);
  VECTOR_EACH(suite, &found) VECTOR_PUSH(suites, *suite);
  VECTOR_FREE(&found);
}

bool sources_prepare(Workshop *shop, Error *err) {
  const char *path = arena_format(&shop->arena, "%s/runner", shop->folder);
  FILE *file = fopen(path, "we");
  bool done = file && fputs(RUNNER, file) >= 0;
  return (file && fclose(file) == 0 && done) || error_set(err, "cannot write %s: %s", path, strerror(errno));
}

bool sources_of_command(Workshop *shop, const Suite *model, Suites *suites, Error *err) {
  size_t place;
  Words options = runner_options(shop, &model->command, &place), command = {0};
  if (!options.count) {
    VECTOR_PUSH(suites, suite_copy(model));
    return true;
  }
  for (size_t i = 0; i < model->command.count; i++) {
    VECTOR_PUSH(&command, model->command.items[i]);
    if (i + 1 == place) VECTOR_EACH(option, &options) VECTOR_PUSH(&command, *option);
  }
  VECTOR_PUSH(&command, NULL);
  bool done = run_tool(shop, &command, err);
  size_t count = suites->count;
  if (done) sources_of_notes(shop, model, suites);
  if (done && suites->count == count)
    done = error_set(err, "%s started no program of Google Benchmark, Go's testing.B or Criterion", command.items[0]);
  VECTOR_FREE(&command);
  VECTOR_FREE(&options);
  return done;
}

static bool begins_with_program(const char *text) {
  char *word = memory_format("%.*s", (int)strcspn(text, " \t"), text);
  char *program = strchr(word, '=') ? NULL : locate_program(word, &(bool){false}, &(Error){0});
  free(word);
  bool is_found = program;
  free(program);
  return is_found;
}

// The shell's own work is counted too, so it is used only where it is needed.
static void split_command(char *text, Words *command) {
  if (strpbrk(text, "|&;<>()$`\\\"'*?[]#~{}!") || !begins_with_program(text)) {
    words_add_all(command, (const char *[]){"sh", "-c", text, NULL});
    return;
  }
  for (char *word; (word = strsep(&text, " \t"));)
    if (*word) VECTOR_PUSH(command, word);
}

static bool read_line(Workshop *shop, char *line, const Suite *model, Words *names, Suites *suites, Error *err) {
  char *colon = strstr(line, ": ");
  if (!colon) colon = strchr(line, ':');
  if (!colon || colon == line || !colon[1])
    return error_set(err, "write NAME: COMMAND, as in `parse: ./tool input.txt`");
  *colon = '\0';
  Suite suite = suite_copy(model);
  suite.name = text_trim(line);
  suite.may_be_whole = true;
  split_command(text_trim(colon + 1), &suite.command);
  bool done = names->count < MAX_COMMANDS || error_set(err, "there are more than %d commands", MAX_COMMANDS);
  VECTOR_EACH(name, names)
  if (strcmp(*name, suite.name) == 0) done = error_set(err, "'%s' is the name of an earlier command", *name);
  VECTOR_PUSH(names, suite.name);
  done = done && sources_of_command(shop, &suite, suites, err);
  suite_free(&suite);
  return done;
}

bool sources_of_file(Workshop *shop, const char *path, const Suite *model, Suites *suites, Error *err) {
  Text text = {0};
  Words names = {0};
  bool done = text_file_read(path, &text, err);
  char *rest = done ? arena_string(&shop->arena, text.items) : NULL, *line;
  for (unsigned number = 1; done && (line = text_file_next_line(&rest)); number++) {
    line = text_trim(line);
    if (*line && *line != '#')
      done = read_line(shop, line, model, &names, suites, err) || error_prefix(err, "%s:%u", path, number);
  }
  done = done && (names.count || error_set(err, "%s lists no command", path));
  VECTOR_FREE(&names);
  VECTOR_FREE(&text);
  return done;
}
