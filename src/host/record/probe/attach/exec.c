// Traces a thread through exec.
#include "probe/attach/exec.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe/attach/injection.h"

static bool seize(pid_t tid) {
  return ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC) == 0;
}

// Returns the pid once it is at the end of a successful exec. With `once`, a failed one ends the wait too.
static pid_t await_exec(pid_t tid, bool once) {
  bool has_tried = false, has_succeeded = false;
  for (int status; (tid = tracee_wait(once ? -1 : tid, &status));) {
    if (WSTOPSIG(status) == SYSCALL_STOP) {
      if (has_succeeded) return tid;
      if (has_tried) break;
      long number = ptrace(PTRACE_PEEKUSER, tid, offsetof(struct user_regs_struct, orig_rax), NULL);
      has_tried = number == SYS_execve || number == SYS_execveat;
    }
    has_succeeded |= status >> 16 == PTRACE_EVENT_EXEC;
    ptrace(once || has_succeeded ? PTRACE_SYSCALL : PTRACE_CONT, tid, NULL, (long)tracee_signal(status));
  }
  return 0;
}

static bool give_agent(pid_t pid, const AgentImage *image, const char *raw_path, const RawExec *exec, Error *err) {
  Injection injection;
  if (!injection_begin(&injection, pid, err)) return false;
  RawRequest *request = memory_zeroed(1, sizeof *request);
  request->kind = RAW_REQUEST_LAUNCH;
  request->origin = (uint32_t)exec->origin;
  request->parent = (uint32_t)exec->parent;
  (void)snprintf(request->raw_path, sizeof request->raw_path, "%s", raw_path);
  TargetAddress address = injection_map_agent(&injection, image, err);
  if (!address || !injection_hand_over(&injection, address, image->agent, request)) injection_end(&injection);
  free(request);
  return address;
}

bool exec_trace_child(pid_t child, Error *err) {
  return seize(child) || error_set(err,
                                   "--probe needs ptrace to start the program (%s); allow it, or use `census "
                                   "instrument`, which does not",
                                   strerror(errno));
}

bool exec_await_child(pid_t child, const AgentImage *image, const char *raw_path, Error *err) {
  if (!await_exec(child, false)) return true;
  if (!give_agent(child, image, raw_path, &(RawExec){.origin = RAW_ORIGIN_FIRST}, err)) return false;
  ptrace(PTRACE_DETACH, child, NULL, NULL);
  return true;
}

// Its exit detaches it.
static _Noreturn void follow(const RawExec *exec, const AgentImage *image, const char *raw_path, int ready) {
  dup2(ready, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  pid_t tid = (pid_t)exec->tid;
  if (!seize(tid) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0 || write(STDIN_FILENO, "", 1) != 1) _exit(1);
  Error ignored;
  pid_t pid = await_exec(tid, true);
  if (pid) give_agent(pid, image, raw_path, exec, &ignored);
  if (pid) ptrace(PTRACE_DETACH, pid, NULL, NULL);
  _exit(0);
}

// In a process of its own, because a thread that waits for the program would take the stops of another that traces it.
bool exec_follow(Followers *followers, const RawExec *exec, const AgentImage *image, const char *raw_path) {
  for (size_t i = followers->count; i-- > 0;)
    if (waitpid(followers->items[i], NULL, WNOHANG)) followers->items[i] = followers->items[--followers->count];
  struct stat namespace;
  int ready[2];
  if (stat("/proc/self/ns/pid", &namespace) != 0 || namespace.st_ino != exec->pid_namespace ||
      pipe2(ready, O_CLOEXEC) != 0)
    return false;
  pid_t follower = fork();
  if (!follower) follow(exec, image, raw_path, ready[1]);
  if (follower > 0) VECTOR_PUSH(followers, follower);
  close(ready[1]);
  char byte;
  bool is_traced = read(ready[0], &byte, 1) == 1;
  close(ready[0]);
  return is_traced;
}
