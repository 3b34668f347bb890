// Under a fast timer, threads fork, vfork, spawn, start threads and map code at once, and no call is repeated or lost.
#include "helpers.h"

#include <spawn.h>
#include <sys/time.h>

enum { LAPS = 15 };

static void tick(int sig, siginfo_t *info, void *context) { (void)sig, (void)info, (void)context; }
static void *identity(void *value) { return value; }

static int one_lap(int lap) {
  pid_t child = fork();
  if (!child) _exit(lap);
  int ok = status_of(child) == lap;
  if (!(child = vfork())) _exit(3);
  ok &= status_of(child) == 3;
  ok &= !posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ) && status_of(child) == 0;
  pthread_t thread;
  void *result;
  ok &= !pthread_create(&thread, NULL, identity, &ok) && !pthread_join(thread, &result) && result == &ok;
  char *code = map_pages(NULL, 1, RW, 0);
  write_constant_function(code, lap);
  mprotect(code, PAGE, RX);
  return ok && always_returns(code, lap) && !munmap(code, PAGE);
}

static void *all_laps(void *passed) {
  for (int lap = 0; lap < LAPS; lap++) *(int *)passed += one_lap(lap);
  return NULL;
}

int main(void) {
  handle(SIGALRM, tick, SA_RESTART);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  pthread_t threads[3];
  int passed[3] = {0};
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, all_laps, &passed[i]);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  check("all laps", passed[0] + passed[1] + passed[2] == 3 * LAPS);
  check("no other child", wait(NULL) == -1 && errno == ECHILD);
  return failures != 0;
}
