// The process outlives its first thread: others join it, run new and generated code, take signals, fork and exit.
#include "helpers.h"

static pthread_t first;
static volatile int handled;

static void on_signal(int sig, siginfo_t *info, void *context) { handled = 1; }
static void child(void) { _exit(3); }

static void *survivor(void *unused) {
  void *result;
  check("joined", !pthread_join(first, &result) && result == &first);
  usleep(10000);
  char *code = map_pages(NULL, 1, RWX, 0);
  write_constant_function(code, 4);
  check("new code", new_code_runs() && always_returns(code, 4));
  handle(SIGUSR1, on_signal, 0);
  check("signal", !raise(SIGUSR1) && handled);
  check("fork", in_child(child) == 3);
  exit(failures != 0);
}

int main(void) {
  pthread_t thread;
  first = pthread_self();
  pthread_create(&thread, NULL, survivor, NULL);
  pthread_exit(&first);
}
