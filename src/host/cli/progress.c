// A thread that redraws one line each second, so that the work itself need not report.
#include "cli/progress.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static bool running;
static pthread_t thread;
static sem_t ended;
static const char *_Atomic phrase;

static void *draw(void *unused) {
  struct timespec next;
  clock_gettime(CLOCK_MONOTONIC, &next);
  int width = 0;
  for (unsigned seconds = 1;; seconds++) {
    next.tv_sec++;
    if (TEMP_FAILURE_RETRY(sem_clockwait(&ended, CLOCK_MONOTONIC, &next)) == 0) break;
    if (tcgetpgrp(STDERR_FILENO) != getpgrp()) continue;  // the terminal is someone else's
    char line[128];
    snprintf(line, sizeof line, "census: %s... %u s", phrase, seconds);
    width = dprintf(STDERR_FILENO, "\r%-*s", width, line) - 1;
  }
  if (width > 0) dprintf(STDERR_FILENO, "\r%*s\r", width, "");
  return unused;
}

void progress_begin(const char *doing) {
  phrase = doing;
  if (running || !isatty(STDERR_FILENO)) return;
  sem_init(&ended, 0, 0);
  running = pthread_create(&thread, NULL, draw, NULL) == 0;
}

void progress_end(void) {
  if (!running) return;
  running = false;
  sem_post(&ended);
  pthread_join(thread, NULL);
}
