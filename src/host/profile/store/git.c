// Runs git, and reads what it prints.
#include "profile/store/git.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/map.h"
#include "base/text_file.h"

static bool read_back(int descriptor, Text *text, Error *err) {
  char *path = memory_format("/proc/self/fd/%d", descriptor);
  bool done = text_file_read(path, text, err) || error_prefix(err, "cannot read what git printed");
  free(path);
  return done;
}

static bool explain_failure(int errors, Error *err) {
  Text said = {0};
  if (read_back(errors, &said, err)) error_set(err, "git failed: %.*s", (int)strcspn(said.items, "\n"), said.items);
  VECTOR_FREE(&said);
  return false;
}

static bool spawn_git(const char *const *words, int out, Error *err) {
  int errors = memfd_create("git", MFD_CLOEXEC), status = 0;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  pid_t child = 0;
  int failure =
      out < 0 || errors < 0 ? errno : posix_spawnp(&child, "git", &actions, NULL, (char *const *)words, environ);
  if (!failure && waitpid(child, &status, 0) < 0) failure = errno;
  posix_spawn_file_actions_destroy(&actions);
  bool done =
      failure ? error_set(err, "cannot run git: %s", strerror(failure)) : !status || explain_failure(errors, err);
  close(errors);
  return done;
}

// Free the output either way.
static bool run_git(const char *const *words, Text *output, Error *err) {
  int out = memfd_create("git", MFD_CLOEXEC);
  bool done = spawn_git(words, out, err) && read_back(out, output, err);
  close(out);
  return done;
}

static char *ask_git(const char *const *words, Error *err) {
  Text output = {0};
  bool done = run_git(words, &output, err);
  char *line = done ? memory_format("%.*s", (int)output.count - 1, output.items) : NULL;
  VECTOR_FREE(&output);
  return line;
}

char *git_common_folder(Error *err) {
  return ask_git((const char *[]){"git", "rev-parse", "--git-common-dir", NULL}, err);
}

char *git_resolve(const char *revision, Error *err) {
  char *commit = memory_format("%s^{commit}", revision);
  char *id = ask_git((const char *[]){"git", "rev-parse", "--verify", "--end-of-options", commit, NULL}, err);
  free(commit);
  if (id && id[strspn(id, "0123456789abcdef")]) {  // as for ^HEAD
    free(id);
    id = NULL;
    error_set(err, "it excludes one");
  }
  if (!id) error_prefix(err, "'%s' names no commit here", revision);
  return id;
}

bool git_has_changes(void) {
  Text output = {0};
  const char *words[] = {"git", "--no-optional-locks", "status", "--porcelain", "--untracked-files=no", NULL};
  bool has_changes = run_git(words, &output, &(Error){0}) && output.count;
  VECTOR_FREE(&output);
  return has_changes;
}

void git_visit_versions(const char *path, bool (*take)(void *context, const char *copy), void *context) {
  const char *name = basename(path);
  char *folder = memory_format("%.*s.", (int)(name - path), path);
  Text commits = {0};
  const char *list[] = {"git", "-C", folder, "--literal-pathspecs", "rev-list", "--max-count=20", "--all",
                        "--",  name, NULL};
  bool is_over = !run_git(list, &commits, &(Error){0});
  for (char *rest = commits.items, *commit; !is_over && (commit = text_file_next_line(&rest));) {
    char *object = memory_format("%s:./%s", commit, name);
    int descriptor = memfd_create("source", MFD_CLOEXEC);
    char *copy = memory_format("/proc/self/fd/%d", descriptor);
    is_over =
        spawn_git((const char *[]){"git", "-C", folder, "cat-file", "blob", object, NULL}, descriptor, &(Error){0}) &&
        take(context, copy);
    close(descriptor);
    free(copy);
    free(object);
  }
  VECTOR_FREE(&commits);
  free(folder);
}

// Each commit has the lines "commit ID PARENT ..." and "DATE SUBJECT".
static void parse_history(GitHistory *history) {
  VECTOR(const char *) parents = {0};
  Map numbers = {0};
  for (char *rest = history->text.items, *ids; (ids = strsep(&rest, "\n")) && rest;) {
    char *subject = strsep(&rest, "\n"), *date = strsep(&subject, " ");
    strsep(&ids, " ");
    const char *id = strsep(&ids, " ");
    if (!id || !subject) break;
    VECTOR_PUSH(&parents, ids ? strsep(&ids, " ") : "");
    VECTOR_PUSH(&history->commits, (GitCommit){id, date, subject, GIT_NO_COMMIT});
    map_put(&numbers, hash_string(id), history->commits.count);
  }
  for (size_t i = 0; i < parents.count; i++)
    history->commits.items[i].parent = (uint32_t)map_get(&numbers, hash_string(parents.items[i])) - 1;
  VECTOR_FREE(&parents);
  map_free(&numbers);
}

bool git_history(const char *revision, GitHistory *history, Error *err) {
  *history = (GitHistory){0};
  char *id = git_resolve(revision, err);
  const char *words[] = {"git", "rev-list", "--topo-order", "--parents", "--encoding=UTF-8", "--format=%cs %s", id,
                         "--",  NULL};
  bool done = id && run_git(words, &history->text, err);
  if (done) parse_history(history);
  free(id);
  return done;
}

void git_history_free(GitHistory *history) {
  VECTOR_FREE(&history->commits);
  VECTOR_FREE(&history->text);
}
