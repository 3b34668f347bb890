// One command runs at a time.
#include "cli/bench/workshop.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text_file.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "launch/run_file.h"

enum { SHOWN_LINES = 12, MAX_OPEN_FOLDERS = 8 };

static volatile sig_atomic_t interruption;
static volatile pid_t running;

static void pass_on(int signal) {
  interruption = signal;
  if (running > 0) kill(running, signal);
}

bool workshop_is_interrupted(void) { return interruption; }

bool workshop_open(Workshop *shop, Error *err) {
  const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  for (size_t i = 0; i < COUNT_OF(signals); i++)
    if (signal(signals[i], pass_on) == SIG_IGN) (void)signal(signals[i], SIG_IGN);
  (void)signal(SIGCHLD, SIG_DFL);
  char *name = memory_format("%s/census-bench-XXXXXX", run_file_folder());
  *shop = (Workshop){.folder = mkdtemp(name) ? realpath(name, NULL) : NULL};
  free(name);
  if (!shop->folder) return error_set(err, "cannot make a folder in %s: %s", run_file_folder(), strerror(errno));
  shop->output = arena_format(&shop->arena, "%s/output", shop->folder);
  shop->errors = arena_format(&shop->arena, "%s/errors", shop->folder);
  return true;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
  (void)status, (void)type, (void)place;
  (void)remove(path);
  return 0;
}

void workshop_close(Workshop *shop) {
  if (shop->folder) nftw(shop->folder, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
  free(shop->folder);
  arena_free(&shop->arena);
  if (!interruption) return;
  progress_end();
  (void)signal(interruption, SIG_DFL);
  (void)raise(interruption);
}

static void redirect(int descriptor, const char *path, int flags) {
  int opened = open(path, flags, S_IRUSR | S_IWUSR);
  if (opened < 0 || dup2(opened, descriptor) < 0) _exit(STATUS_RUN_ERROR);
  if (opened != descriptor) close(opened);
}

pid_t workshop_fork(const Workshop *shop, const Suite *suite, Error *err) {
  pid_t child = running = fork();
  if (child < 0) error_set(err, "cannot start a process: %s", strerror(errno));
  if (child) return child;
  redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
  redirect(STDOUT_FILENO, shop->output, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
  redirect(STDERR_FILENO, shop->errors, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
  if (!suite->folder || chdir(suite->folder) == 0) return 0;
  perror(suite->folder);
  _exit(STATUS_RUN_ERROR);
}

int workshop_wait(pid_t child) {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  running = 0;
  return status;
}

void workshop_read(const char *path, Text *text) {
  FILE *file = fopen(path, "re");
  char bytes[BUFSIZ];
  for (size_t count; file && (count = fread(bytes, 1, sizeof bytes, file));) text_add_bytes(text, bytes, count);
  if (file) (void)fclose(file);
}

bool workshop_run(const Workshop *shop, const Suite *suite, const char *const *more, Text *output, Error *err) {
  pid_t child = workshop_fork(shop, suite, err);
  if (child == 0) {
    Suite run = suite_copy(suite);
    words_add_all(&run.command, more);
    VECTOR_PUSH(&run.command, NULL);
    VECTOR_PUSH(&run.environment, NULL);
    execvpe(run.command.items[0], (char *const *)run.command.items, (char *const *)run.environment.items);
    perror(run.command.items[0]);
    _exit(STATUS_NOT_FOUND);
  }
  if (child < 0) return false;
  int status = workshop_wait(child);
  workshop_read(shop->output, output);
  return workshop_succeeded(shop, status, err);
}

// The lines that are not blank, which borrow from the text.
static Words printed_lines(const Workshop *shop, Text *text) {
  workshop_read(shop->output, text);
  text_add(text, "\n");
  workshop_read(shop->errors, text);
  Words lines = {0};
  for (char *rest = (char *)text_string(text), *line; (line = text_file_next_line(&rest));)
    if (*text_trim(line)) VECTOR_PUSH(&lines, line);
  return lines;
}

// The line in which Go, Rust, C++, the C library or a Go benchmark says what went wrong; or NULL.
static const char *find_cause(const Words *lines) {
  for (size_t i = 0; i < lines->count; i++) {
    const char *line = text_trim((char *)lines->items[i]), *next = i + 1 < lines->count ? lines->items[i + 1] : NULL;
    if (strstr(line, "panicked at") && line[strlen(line) - 1] == ':') return next;
    if (starts_with(line, "panic: ") || starts_with(line, "what(): ") || strstr(line, "panicked at") ||
        strstr(line, ": Assertion "))
      return line;
    if (next && strstr(next, "--- FAIL") && strstr(line, ".go:")) return line;
  }
  return NULL;
}

bool workshop_succeeded(const Workshop *shop, int wait_status, Error *why) {
  if (!wait_status) return true;
  const char *signal = WIFSIGNALED(wait_status) ? sigabbrev_np(WTERMSIG(wait_status)) : NULL;
  if (WIFSIGNALED(wait_status))
    error_set(why, "it ended with signal %d%s%s", WTERMSIG(wait_status), signal ? ", SIG" : "", signal ? signal : "");
  else
    error_set(why, "it exited with status %d", WEXITSTATUS(wait_status));
  Text text = {0};
  Words lines = printed_lines(shop, &text);
  const char *cause = find_cause(&lines);
  if (cause) error_append(why, ": %.200s", cause);
  VECTOR_FREE(&lines);
  VECTOR_FREE(&text);
  return false;
}

bool workshop_printed_cause(const Workshop *shop) {
  Text text = {0};
  Words lines = printed_lines(shop, &text);
  bool has_cause = find_cause(&lines);
  VECTOR_FREE(&lines);
  VECTOR_FREE(&text);
  return has_cause;
}

void workshop_show_output(const Workshop *shop) {
  Text text = {0};
  Words lines = printed_lines(shop, &text);
  for (size_t i = lines.count > SHOWN_LINES ? lines.count - SHOWN_LINES : 0; i < lines.count; i++) {
    for (char *tab = (char *)lines.items[i]; (tab = strchr(tab, '\t'));) *tab = ' ';
    message_print("  | %.300s", lines.items[i]);
  }
  VECTOR_FREE(&lines);
  VECTOR_FREE(&text);
}

Suite suite_copy(const Suite *suite) {
  Suite copy = *suite;
  copy.command = copy.environment = (Words){0};
  VECTOR_EACH(word, &suite->command) VECTOR_PUSH(&copy.command, *word);
  VECTOR_EACH(word, &suite->environment) VECTOR_PUSH(&copy.environment, *word);
  return copy;
}

void suite_free(Suite *suite) {
  VECTOR_FREE(&suite->command);
  VECTOR_FREE(&suite->environment);
}

void words_add_all(Words *words, const char *const *more) {
  while (*more) VECTOR_PUSH(words, *more++);
}

void environment_set(Words *environment, const char *setting) {
  VECTOR_EACH(other, environment) {
    if (strncmp(*other, setting, strcspn(setting, "=") + 1) != 0) continue;
    *other = setting;
    return;
  }
  VECTOR_PUSH(environment, setting);
}

void text_add_quoted_pattern(Text *pattern, const char *text, size_t length) {
  // POSIX lets no backslash stand before a closing bracket or brace, which alone are plain in every dialect.
  for (size_t i = 0; i < length; i++)
    text_add_format(pattern, "%s%c", strchr("\\.+*?()|[{^$", text[i]) ? "\\" : "", text[i]);
}
