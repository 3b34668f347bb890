// Launches a program under ptrace for one exec, follows later ones, and waits while attached.
#include "launch/probed.h"
#include "raw/arguments.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127, NS_PER_SECOND = 1000000000 };

// It waits at `gate` until it is traced.
static _Noreturn void become_program(const RunFile *file, const char *program, const Inheritance *inheritance,
                                     int gate) {
  char byte;
  if (read(gate, &byte, 1) != 1) _exit(STATUS_CANNOT_RUN);
  sigaction(SIGCHLD, &inheritance->child_action, NULL);
  sigprocmask(SIG_SETMASK, &inheritance->signal_mask, NULL);
  execvp(program, file->request.command);
  int cause = errno;
  (void)snprintf(file->header->start_error, sizeof file->header->start_error, "cannot run %.800s: %s", program,
                 cause == ENOENT && access(program, F_OK) == 0 ? "its interpreter does not exist" : strerror(cause));
  file->header->start_status = cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
  _exit((int)file->header->start_status);
}

pid_t probed_launch(const RunFile *file, const RecorderSettings *settings, const Inheritance *inheritance, Error *err) {
  int gate[2];
  pid_t pid = pipe2(gate, O_CLOEXEC) == 0 ? fork() : -1;
  if (pid < 0) {
    error_set(err, "cannot start a process: %s", strerror(errno));
    return -1;
  }
  close(gate[!pid]);
  if (!pid) become_program(file, settings->program, inheritance, gate[0]);
  bool is_traced = exec_trace_child(pid, err) && write(gate[1], "", 1) == 1;
  close(gate[1]);
  if (is_traced && exec_await_child(pid, settings->agent, file->path, err)) return pid;
  error_prefix(err, "cannot probe %s", settings->program);
  kill(pid, SIGKILL);
  waitpid(pid, NULL, 0);
  return -1;
}

PlanBytes probed_follow_exec(void *context, const char *path, const FileIdentity *file, bool is_program) {
  static const char objection[] = " is not probed, because census could not trace the process that started it";
  (void)path, (void)is_program;
  Recorder *recorder = context;
  RawExec exec;
  memcpy(&exec, file, sizeof exec);
  bool is_followed = exec_follow(&recorder->followers, &exec, recorder->agent, recorder->file->path);
  return (PlanBytes){objection, is_followed ? 0 : sizeof objection};
}

void probed_stay_attached(Recorder *recorder) {
  int pid = (int)recorder->file->state.pid;
  if (!attach_await(&recorder->attachment, &recorder->failure)) {
    error_prefix(&recorder->failure, "cannot attach to process %d", pid);
    return;
  }
  if (!recorder->is_quiet) (void)fprintf(stderr, "census: attached to process %d; Ctrl-C detaches\n", pid);
  sigset_t stops;
  sigemptyset(&stops);
  for (const int *signal = (const int[]){SIGINT, SIGTERM, SIGHUP, SIGQUIT, 0}; *signal; signal++)
    sigaddset(&stops, *signal);
  struct pollfd events[] = {{recorder->attachment.socket, POLLIN, 0}, {signalfd(-1, &stops, SFD_CLOEXEC), POLLIN, 0}};
  struct timespec duration = {(time_t)(recorder->duration_ns / NS_PER_SECOND),
                              (long)(recorder->duration_ns % NS_PER_SECOND)};
  ppoll(events, COUNT_OF(events), recorder->duration_ns ? &duration : NULL, NULL);
  close(events[1].fd);
  if (!attach_end(&recorder->attachment, &recorder->warning)) error_prefix(&recorder->warning, "process %d", pid);
}

char **probed_command_of(pid_t pid, const char *program, bool keeps_all, Arena *arena) {
  char path[32], *word = NULL;
  (void)snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
  FILE *file = fopen(path, "re");
  VECTOR(char *) words = {0};
  (void)snprintf(path, sizeof path, "/proc/%d/cwd", pid);
  char *real_program = realpath(program, NULL);
  ArgumentFilter filter = {open(path, O_PATH | O_CLOEXEC), .program = real_program ? real_program : program};
  for (size_t capacity = 0; file && getdelim(&word, &capacity, '\0', file) > 0;) {
    const char *kept = keeps_all ? word : arguments_filter(&filter, word);
    if (kept) VECTOR_PUSH(&words, arena_string(arena, kept));
  }
  if (filter.folder >= 0) close(filter.folder);
  free(real_program);
  if (file) (void)fclose(file);
  free(word);
  if (!words.count) VECTOR_PUSH(&words, arena_string(arena, "[unknown]"));
  VECTOR_PUSH(&words, NULL);
  char **command = arena_copy(arena, words.items, words.count * sizeof *words.items);
  VECTOR_FREE(&words);
  return command;
}
