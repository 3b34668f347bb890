// A thread that does what importing it can while the program runs, so that signals and the exit are never kept waiting.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "import/import.h"

typedef struct {
  Importer *importer;
  bool running;
  pthread_t thread;
  sem_t ended;
} Poller;

// The importer is the thread's until poller_end. If no thread can be started, all the work is left for import_finish.
void poller_start(Poller *poller, Importer *importer);
void poller_end(Poller *poller);
