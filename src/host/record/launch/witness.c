// The witness, and census's side of the talk with it: one byte each way.
#include "launch/witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/process.h"

#define NAME "signal-witness"
enum { WATCH = 0, CHECK_INTERVAL_MS = 50 };  // any other request is a signal's number

static const char *last_argument;  // of census's own

// The C library passes main's arguments to constructors too.
__attribute__((constructor)) static void note_arguments(int count, char **words) {
  last_argument = count ? words[count - 1] : "";
}

// Otherwise `pkill census` or `pkill -f census` would look like a signal to the whole group.
static void change_name(void) {
  prctl(PR_SET_NAME, NAME);
  size_t size = last_argument + strlen(last_argument) - program_invocation_name;
  memset(program_invocation_name, 0, size);
  snprintf(program_invocation_name, size, NAME);
}

static bool has_input(int socket) { return poll(&(struct pollfd){socket, POLLIN, 0}, 1, CHECK_INTERVAL_MS) > 0; }

// A SIGCONT from census only woke the witness up.
static bool take_pending(int signal, pid_t census) {
  siginfo_t info;
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, signal);
  return sigtimedwait(&wanted, &info, &(struct timespec){0}) == signal && info.si_pid != census;
}

static void serve(int socket, pid_t census, pid_t program) {
  for (uint8_t request; read(socket, &request, 1) == 1;) {
    if (request != WATCH) {
      send(socket, &(uint8_t){take_pending(request, census)}, 1, 0);
      continue;
    }
    ProcessStatus status;
    while (!has_input(socket))
      if (!process_status(program, &status) || !status.is_stopped) kill(census, SIGCONT);
  }
}

Witness witness_start(pid_t program) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) return (Witness){.socket = -1};
  pid_t census = getpid(), pid = fork();
  if (pid == 0) {
    change_name();
    close(STDERR_FILENO);
    process_release_descriptors(sockets[1], -1);
    serve(sockets[1], census, program);  // until census ends, even by SIGKILL
    _exit(0);
  }
  close(sockets[1]);
  return (Witness){pid, sockets[0]};
}

void witness_end(Witness *witness) {
  if (witness->socket >= 0) close(witness->socket);
  if (witness->pid <= 0) return;
  kill(witness->pid, SIGKILL);
  waitpid(witness->pid, NULL, 0);
}

static bool ask(const Witness *witness, uint8_t request) {
  return witness->pid > 0 && send(witness->socket, &request, 1, MSG_NOSIGNAL) == 1;
}

bool witness_take(const Witness *witness, int signal) {
  if (!ask(witness, signal)) return false;
  while (!has_input(witness->socket)) {  // the group may have been stopped, and then census alone continued
    ProcessStatus status;
    if (process_status(witness->pid, &status) && status.is_stopped) kill(witness->pid, SIGCONT);
  }
  uint8_t answer;
  return read(witness->socket, &answer, 1) == 1 && answer;
}

void witness_watch_program(const Witness *witness) { ask(witness, WATCH); }
