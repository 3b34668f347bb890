// Long work shows progress on a terminal, which is erased at its end.
#include "cli/progress.h"

#include <pty.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unit.h"

static void appears_and_is_erased(void **state) {
  (void)state;
  int terminal;
  pid_t pid = forkpty(&terminal, NULL, NULL, NULL);
  assert_true(pid >= 0);
  if (pid == 0) {
    progress_begin("counting");
    getchar();
    progress_end();
    _exit(0);
  }
  char shown[4096] = {0};
  size_t length = 0;
  for (int told = 0; length < sizeof shown - 1 && read(terminal, shown + length, 1) == 1; length++)
    if (!told && strstr(shown, "\rcensus: counting... 1 s")) told = write(terminal, "\n", 1) == 1;
  waitpid(pid, NULL, 0);
  close(terminal);
  const char *erasure = "\r                       \r";
  assert_true(length > strlen(erasure));
  assert_string_equal(shown + length - strlen(erasure), erasure);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(appears_and_is_erased)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
