// Polls the importer, less and less often as the run goes on.
#include "cli/recording/poller.h"

#include <stdint.h>
#include <sys/param.h>
#include <time.h>

enum {
  FIRST_PAUSE_NS = 250000,
  BUSY_PAUSE_NS = 10000000,
  IDLE_PAUSE_NS = 100000000,
  PAUSES_PER_RUN = 64,
  NS_PER_SECOND = 1000000000,
};

static bool ends_within(Poller *poller, long pause_ns) {
  struct timespec deadline;
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline.tv_sec += (deadline.tv_nsec + pause_ns) / NS_PER_SECOND;
  deadline.tv_nsec = (deadline.tv_nsec + pause_ns) % NS_PER_SECOND;
  return sem_clockwait(&poller->ended, CLOCK_MONOTONIC, &deadline) == 0;
}

static long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

// What arrives during the last pause delays the end, so a pause is a small share of the run so far.
static void *poll_until_ended(void *argument) {
  Poller *poller = argument;
  long start_ns = now_ns();
  for (long pause_ns = FIRST_PAUSE_NS; !ends_within(poller, pause_ns);) {
    long longest_ns = IDLE_PAUSE_NS;
    for (; import_poll(poller->importer); longest_ns = BUSY_PAUSE_NS)
      if (sem_trywait(&poller->ended) == 0) return NULL;
    pause_ns = MAX(FIRST_PAUSE_NS, MIN((now_ns() - start_ns) / PAUSES_PER_RUN, longest_ns));
  }
  return NULL;
}

void poller_start(Poller *poller, Importer *importer) {
  poller->importer = importer;
  sem_init(&poller->ended, 0, 0);
  poller->running = pthread_create(&poller->thread, NULL, poll_until_ended, poller) == 0;
}

void poller_end(Poller *poller) {
  sem_post(&poller->ended);
  if (poller->running) pthread_join(poller->thread, NULL);
  sem_destroy(&poller->ended);
}
