// The C library changes the user of all threads, busy or blocked, by signalling each of them.
#include "helpers.h"

enum { THREADS = 4, NOBODY = 65534 };
static volatile int stop;
static int gate[2];

static void *work(void *blocks) {
  char byte;
  if (blocks && read(gate[0], &byte, 1) != 0) return (void *)-1;
  while (!stop) sched_yield();
  return (void *)syscall(SYS_geteuid);
}

int main(void) {
  pthread_t threads[THREADS];
  uid_t original = getuid();
  int repeated = 1;
  if (pipe(gate)) return 2;
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, i % 2 ? gate : NULL);
  for (int i = 0; i < 10; i++) repeated &= !setuid(original);
  check("to the same user", repeated);
  uid_t expected = setuid(NOBODY) ? original : NOBODY;
  stop = 1;
  close(gate[1]);
  for (int i = 0; i < THREADS; i++) {
    void *user;
    check("thread has the new user", !pthread_join(threads[i], &user) && (uintptr_t)user == expected);
  }
  return failures != 0;
}
