// A signal sent to a thread runs there, busy or asleep; one sent to the process goes to the thread that allows it.
#include "helpers.h"

#include <semaphore.h>

enum { THREADS = 4, LISTENER = 2 };
static __thread long self = -1;
static volatile long receiver, stop;
static sem_t done;

static void on_signal(int sig, siginfo_t *info, void *context) {
  receiver = self;
  sem_post(&done);
}

static void *work(void *number) {
  self = (long)number;
  if (self == LISTENER) change_mask(SIG_UNBLOCK, SIGUSR2);
  sem_post(&done);
  while (!stop)
    if (self) usleep(1000);
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS];
  int directed = 1, chosen = 1;
  sem_init(&done, 0, 0);
  handle(SIGUSR1, on_signal, 0);
  handle(SIGUSR2, on_signal, 0);
  change_mask(SIG_BLOCK, SIGUSR2);
  for (long i = 0; i < THREADS; i++) {
    pthread_create(&threads[i], NULL, work, (void *)i);
    sem_wait(&done);
  }
  for (int i = 0; i < 40; i++) {
    directed &= !pthread_kill(threads[i % THREADS], SIGUSR1) && !sem_wait(&done) && receiver == i % THREADS;
    chosen &= !kill(getpid(), SIGUSR2) && !sem_wait(&done) && receiver == LISTENER;
  }
  stop = 1;
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  check("to a thread", directed);
  check("to the process", chosen);
  return failures != 0;
}
