// A counter in a program that has had a second thread. Before: a lock for each 16 steps. After: for each step.
#include <pthread.h>
#ifdef AFTER
enum { STEPS = 1 };
#else
enum { STEPS = 16 };
#endif
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile long counts[16];
static void *work(void *unused) {
  for (int i = 0; i < 6000000; i += STEPS) {
    pthread_mutex_lock(&lock);
    for (int step = 0; step < STEPS; step++) counts[(i + step) % 16]++;
    pthread_mutex_unlock(&lock);
  }
  return unused;
}
int main(void) {
  pthread_t thread;
  return pthread_create(&thread, 0, work, 0) || pthread_join(thread, 0);
}
