// Polls the importer, less and less often while there is nothing new.
#include "cli/poller.h"

#include <stdint.h>
#include <sys/param.h>
#include <time.h>

enum { FIRST_PAUSE_NS = 250000, LONGEST_PAUSE_NS = 50000000, NS_PER_SECOND = 1000000000 };

static bool ends_within(Poller *poller, long pause_ns) {
  struct timespec deadline;
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline.tv_sec += (deadline.tv_nsec + pause_ns) / NS_PER_SECOND;
  deadline.tv_nsec = (deadline.tv_nsec + pause_ns) % NS_PER_SECOND;
  return sem_clockwait(&poller->ended, CLOCK_MONOTONIC, &deadline) == 0;
}

static void *poll_until_ended(void *argument) {
  Poller *poller = argument;
  for (long pause_ns = FIRST_PAUSE_NS; !ends_within(poller, pause_ns);) {
    pause_ns = MIN(2 * pause_ns, LONGEST_PAUSE_NS);
    while (import_poll(poller->importer)) {
      if (sem_trywait(&poller->ended) == 0) return NULL;
      pause_ns = MAX(pause_ns / 4, FIRST_PAUSE_NS);
    }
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
