// An exception leaves a fault's handler through the signal frame, and a spinning thread is cancelled where it is.
// flags: -fnon-call-exceptions -fasynchronous-unwind-tables
#include <pthread.h>
#include <signal.h>

#include <atomic>

#include "check.h"

static std::atomic<int> destroyed;
static volatile int spins;

struct Guard {
  ~Guard() { destroyed++; }
};

__attribute__((noinline)) static int load(volatile int *address) {
  Guard guard;
  return *address;
}

__attribute__((noinline)) static void spin() {
  for (;;) spins = spins + 1;
}

static void *spinner(void *) {
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
  spin();
  return nullptr;
}

int main() {
  struct sigaction action = {};
  action.sa_handler = [](int sig) { throw sig; };
  action.sa_flags = SA_NODEFER;
  sigaction(SIGSEGV, &action, nullptr);
  int caught = 0;
  volatile int *volatile nowhere = nullptr;
  for (int i = 0; i < 500; i++) {
    try {
      load(nowhere);
    } catch (int sig) {
      caught += sig == SIGSEGV;
    }
  }
  check("thrown", caught == 500 && destroyed == 500);
  int cancelled = 0;
  for (int i = 0; i < 20; i++) {
    pthread_t thread;
    void *result;
    spins = 0;
    pthread_create(&thread, nullptr, spinner, nullptr);
    while (spins < 10000) sched_yield();
    pthread_cancel(thread);
    pthread_join(thread, &result);
    cancelled += result == PTHREAD_CANCELED;
  }
  check("cancelled", cancelled == 20);
  return failures != 0;
}
