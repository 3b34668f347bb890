// Passes signals down to the program, and its stops up to whoever started census.
#include "launch/relay.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t only(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

// What census brought on itself, such as SIGPIPE, and what its children's changes of state cause.
static bool is_our_own(const siginfo_t *info, const Witness *witness) {
  if (info->si_code > 0) return info->si_signo == SIGCHLD || info->si_signo == SIGXCPU;
  return info->si_code == SI_USER && (info->si_pid == getpid() || (info->si_pid && info->si_pid == witness->pid));
}

static bool went_to_group(int signal, const Witness *witness) {
  if (!witness_take(witness, signal)) return false;
  // A repeat may have merged with the first in the witness but not here. It must not pass for one to census alone.
  sigset_t repeat = only(signal);
  if (signal < SIGRTMIN)
    while (sigtimedwait(&repeat, NULL, &(struct timespec){0}) == signal) witness_take(witness, signal);
  return true;
}

// Natively the program would have led our group, and making a group of its own would have changed nothing.
static bool left_the_group_we_lead(pid_t program) { return getpgrp() == getpid() && getpgid(program) == program; }

static bool is_from(const siginfo_t *info, pid_t sender) {
  return (info->si_code == SI_USER || info->si_code == SI_QUEUE) && info->si_pid == sender;
}

// What the program sends to census is meant for its parent, as when a server says that it is ready.
static void pass_on(const siginfo_t *info, pid_t program, const Witness *witness) {
  if (is_our_own(info, witness)) return;
  pid_t receiver = is_from(info, program) ? getppid() : program;
  if (went_to_group(info->si_signo, witness)) {
    if (left_the_group_we_lead(program)) kill(-program, info->si_signo);
  } else if (receiver && info->si_code == SI_QUEUE) {
    sigqueue(receiver, info->si_signo, info->si_value);
  } else if (receiver) {  // a parent outside our namespace has no pid
    kill(receiver, info->si_signo);
  }
}

static void pass_on_last_words(const sigset_t *all, pid_t program, const Witness *witness) {
  for (siginfo_t info; sigtimedwait(all, &info, &(struct timespec){0}) > 0;)
    if (is_from(&info, program)) pass_on(&info, program, witness);
}

static void stop_self(int signal) {
  sigset_t set = only(signal);
  sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &set, NULL);
  pthread_sigmask(SIG_BLOCK, &set, NULL);
}

static void stop_with_program(int signal, pid_t program, const Witness *witness) {
  int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  bool had_terminal = tcgetpgrp(terminal) == program;
  witness_watch_program(witness);
  stop_self(signal);
  witness_take(witness, signal);
  // `fg` gives the terminal to our group, which a program such as an interactive shell has left.
  if (had_terminal && tcgetpgrp(terminal) == getpgrp()) tcsetpgrp(terminal, program);
  if (terminal >= 0) close(terminal);
}

int relay_until_exit(pid_t program, const Witness *witness) {
  sigset_t all;
  sigfillset(&all);
  while (true) {
    int status;
    siginfo_t info;
    // Signals go before a stop, since one of them may be the SIGCONT that ends it.
    bool has_signal = sigtimedwait(&all, &info, &(struct timespec){0}) > 0;
    if (has_signal) pass_on(&info, program, witness);
    if (waitpid(program, &status, WNOHANG | (has_signal ? 0 : WUNTRACED)) == program) {
      if (!WIFSTOPPED(status)) {
        pass_on_last_words(&all, program, witness);
        return status;
      }
      stop_with_program(WSTOPSIG(status), program, witness);
    } else if (!has_signal && sigwaitinfo(&all, &info) > 0) {
      pass_on(&info, program, witness);
    }
  }
}
