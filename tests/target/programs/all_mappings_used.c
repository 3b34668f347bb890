// With every mapping that the kernel allows in use, a program still runs new code and handlers, and recovers.
#include "helpers.h"

#include <regex.h>

enum { MOST = 1100000 };
static volatile int handled;

static void note(int sig, siginfo_t *info, void *context) { (void)info, (void)context, handled = sig; }
static void *identity(void *value) { return value; }

int main(void) {
  free(malloc(100000));
  check("start", 1);
  char *pages = map_pages(NULL, MOST, PROT_NONE, MAP_NORESERVE);
  size_t page = 0;
  while (page < MOST && mprotect(pages + page * PAGE, PAGE, PROT_READ) == 0) page += 2;
  skip_unless(page < MOST, "a limit on mappings");
  for (int i = 0; i < 4; i++) map_pages(NULL, 1, i % 2, 0);
  regex_t pattern;
  check("new code",
        new_code_runs() && !regcomp(&pattern, "(a|b)+c{2}", REG_EXTENDED) && !regexec(&pattern, "abcc", 0, NULL, 0));
  handle(SIGUSR1, note, 0);
  raise(SIGUSR1);
  check("handler", handled == SIGUSR1);
  pid_t child = fork();
  if (!child) _exit(new_code_runs());
  check("fork", status_of(child) == 1);
  munmap(pages, (size_t)MOST * PAGE);
  pthread_t thread;
  check("a thread afterwards", !pthread_create(&thread, NULL, identity, NULL) && !pthread_join(thread, NULL));
  return failures != 0;
}
