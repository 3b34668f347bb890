// A sleep goes on after a stop and after an ignored signal, and reports what is left after a handler.
#include "helpers.h"

#include <poll.h>
#include <sys/time.h>
#include <time.h>

static void ignore(int sig, siginfo_t *info, void *context) { (void)sig, (void)info, (void)context; }

static int outlasts(int sig) {
  int ready[2];
  char byte;
  pipe(ready);
  pid_t child = fork();
  if (!child) {
    if (sig != SIGSTOP) signal(sig, SIG_IGN);
    write(ready[1], "", 1);
    _exit(nanosleep(&(struct timespec){0, 40000000}, NULL) || poll(NULL, 0, 40));
  }
  read(ready[0], &byte, 1);
  for (int i = 0; i < 8; i++) {
    usleep(10000);
    kill(child, sig);
    if (sig == SIGSTOP) kill(child, SIGCONT);
  }
  return status_of(child) == 0;
}

int main(void) {
  check("SIGSTOP", outlasts(SIGSTOP));
  check("ignored SIGSEGV", outlasts(SIGSEGV));
  handle(SIGALRM, ignore, SA_RESTART);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
  struct timespec left;
  check("what is left", nanosleep(&(struct timespec){100, 0}, &left) == -1 && errno == EINTR && left.tv_sec > 50);
  return failures != 0;
}
