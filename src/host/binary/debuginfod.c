// Follows the conventions of elfutils' client, which gdb shares.
#include "binary/debuginfod.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/vector.h"

// A failure that takes this long is a server's that does not answer, and every other file would wait as long.
enum { SLOW_FAILURE_SECONDS = 10 };

static const char *setting(const char *name) {
  const char *value = getenv(name);
  return value && value[0] ? value : NULL;
}

char *debuginfod_cached_path(size_t cache, const char *build_id) {
  const char *own = setting("DEBUGINFOD_CACHE_PATH"), *base = setting("XDG_CACHE_HOME"), *home = setting("HOME");
  if (own) return cache ? NULL : memory_format("%s/%s/debuginfo", own, build_id);
  if (base && !cache) return memory_format("%s/debuginfod_client/%s/debuginfo", base, build_id);
  const char *folder = cache ? ".debuginfod_client_cache" : ".cache/debuginfod_client";
  return home ? memory_format("%s/%s/%s/debuginfo", home, folder, build_id) : NULL;
}

// The terminal is the program's, and the caller may have blocked signals.
static bool run_client(const char *build_id) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = STDIN_FILENO; i <= STDERR_FILENO; i++)
    posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDWR, 0);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const char *words[] = {"debuginfod-find", "debuginfo", build_id, NULL};
  // The client waits for ever on a server that never stops sending. The user's own limit comes first, and so wins.
  VECTOR(const char *) variables = {0};
  for (char **variable = environ; *variable; variable++) VECTOR_PUSH(&variables, *variable);
  VECTOR_PUSH(&variables, "DEBUGINFOD_MAXTIME=240");
  VECTOR_PUSH(&variables, NULL);
  pid_t child;
  int status = 0;
  bool started =
      posix_spawnp(&child, words[0], &actions, &attributes, (char *const *)words, (char *const *)variables.items) == 0;
  while (started && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  VECTOR_FREE(&variables);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return started && !status;
}

bool debuginfod_fetch(const char *build_id) {
  static _Atomic bool has_given_up;
  if (!setting("DEBUGINFOD_URLS") || has_given_up) return false;
  time_t start = time(NULL);
  bool fetched = run_client(build_id);
  if (!fetched && time(NULL) - start >= SLOW_FAILURE_SECONDS) has_given_up = true;
  return fetched;
}
