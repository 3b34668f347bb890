// Stands for Python or node, whichever it is named after: if its environment asks, it names its code as they do.
// Each argument is a step. NAME=LAPS puts a function of that name in the one place that there is, and runs it.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// dec edi; jnz to that; ret
static const unsigned char LOOP[] = {0xff, 0xcf, 0x75, 0xfc, 0xc3};

static int create(const char *start, const char *end) {
  char path[64];
  (void)snprintf(path, sizeof path, "%s%d%s", start, getpid(), end);
  return open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
}

static int open_map(void) {
  const char *options = getenv("NODE_OPTIONS");
  if (options && strstr(options, "--perf") && (create("isolate-0x1-", "-v8.log") < 0 || create("./jit-", ".dump") < 0))
    exit(1);
  return getenv("PYTHONPERFSUPPORT") || (options && strstr(options, "basic")) ? create("/tmp/perf-", ".map") : -1;
}

int main(int count, char **words) {
  void *code = mmap(NULL, sizeof LOOP, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int map = open_map();
  for (int i = 1; i < count; i++) {
    const char *equals = strrchr(words[i], '=');
    if (equals) {
      memcpy(code, LOOP, sizeof LOOP);
      dprintf(map, "%lx %zx ", (unsigned long)code, sizeof LOOP);  // a line may come in parts
      dprintf(map, "%.*s\n", (int)(equals - words[i]), words[i]);
      ((void (*)(long))code)(strtol(equals + 1, NULL, 10));
    } else if (strcmp(words[i], "again") == 0) {
      ((void (*)(long))code)(1);
    } else if (strcmp(words[i], "fork") == 0) {
      if (fork()) return wait(NULL) < 0;
    } else if (strcmp(words[i], "pid") == 0) {
      (void)dprintf(STDOUT_FILENO, "%d\n", getpid());
    } else if (strcmp(words[i], "kill") == 0) {
      (void)raise(SIGKILL);
    } else if (strcmp(words[i], "exec") == 0) {
      return execvp(words[i + 1], words + i + 1);
    } else if (strcmp(words[i], "spawn") == 0) {
      return fork() ? wait(NULL) < 0 : execvp(words[i + 1], words + i + 1);
    } else {
      (void)dprintf(STDOUT_FILENO, "%s\n", getenv(words[i]) ? getenv(words[i]) : "unset");
    }
  }
  return 0;
}
