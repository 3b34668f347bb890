// Two threads count, each in its own variable. Before: in two lines. After: in one.
#include <pthread.h>
#ifdef AFTER
enum { APART = 1 };
#else
enum { APART = 32 };
#endif
static _Alignas(128) long counters[64];
static void *work(void *counter) {
  for (int i = 0; i < 10000000; i++) __atomic_fetch_add((long *)counter, 1, __ATOMIC_RELAXED);
  return 0;
}
int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, work, counters + APART);
  work(counters);
  return pthread_join(thread, 0);
}
