// A blocked signal shows in sigpending, and sigwait, sigtimedwait or a signalfd take it without its handler running.
#include "helpers.h"

#include <sys/signalfd.h>

static void on_signal(int sig, siginfo_t *info, void *context) { _exit(2); }

static int is_pending(int sig) {
  sigset_t set;
  return !sigpending(&set) && sigismember(&set, sig);
}

static void accept_each_way(int sig) {
  siginfo_t info;
  struct signalfd_siginfo record;
  int taken;
  handle(sig, on_signal, 0);
  sigset_t set = change_mask(SIG_BLOCK, sig);
  kill(getpid(), sig);
  check("sigwait", is_pending(sig) && !sigwait(&set, &taken) && taken == sig && !is_pending(sig));
  sigqueue(getpid(), sig, (union sigval){.sival_int = 77});
  check("sigwaitinfo", sigwaitinfo(&set, &info) == sig && info.si_value.sival_int == 77);
  check("sigtimedwait", sigtimedwait(&set, &info, &(struct timespec){0, 1000}) == -1 && errno == EAGAIN);
  raise(sig);
  check("signalfd", read(signalfd(-1, &set, 0), &record, sizeof record) > 0 && (int)record.ssi_signo == sig);
  raise(sig);
  signal(sig, SIG_IGN);
  check("ignoring discards", !is_pending(sig));
}

int main(void) {
  const int signals[] = {SIGUSR1, SIGSEGV, SIGTRAP, SIGRTMAX};
  for (int i = 0; i < 4; i++) accept_each_way(signals[i]);
  return failures != 0;
}
