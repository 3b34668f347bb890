// Seizes threads until no new one appears, and searches their stacks for the frames of signal handlers.
#include "probe/attach/standstill.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/map.h"
#include "probe/attach/proc.h"

// A signal frame has rsp, rip and the flags, and then this.
#define FRAME_SELECTORS 0x002b000000000033u

enum { MAX_STACK_BYTES = 8 << 20, MAX_STACKS = 4, RESTART_UNLESS_HANDLED = 514, ENDED = 1, AWAITED = 2, STOPPED = 3 };

static bool explain_refusal(pid_t tid, Error *err) {
  int cause = errno;
  long tracer = proc_status(tid, "TracerPid");
  if (tracer > 0) return error_set(err, "process %ld is tracing it; detach that debugger first", tracer);
  return error_set(err, "%s; run census as its user or as root, and see /proc/sys/kernel/yama/ptrace_scope",
                   cause == EPERM ? "permission denied" : strerror(cause));
}

// Sets `count` to the number of threads that it newly interrupted.
static bool seize_new(pid_t pid, Map *states, size_t *count, Error *err) {
  char path[32];
  (void)snprintf(path, sizeof path, "/proc/%d/task", pid);
  DIR *folder = opendir(path);
  bool is_allowed = true;
  *count = 0;
  for (struct dirent *entry; folder && is_allowed && (entry = readdir(folder));) {
    pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
    if (!tid || map_get(states, tid) == STOPPED) continue;
    if (ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXIT) == 0) {
      ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
      map_put(states, tid, AWAITED);
      ++*count;
      continue;
    }
    int cause = errno;
    long state = proc_status(tid, "State");
    errno = cause;
    if (cause != ESRCH && state > 0 && state != 'Z' && state != 'X') is_allowed = explain_refusal(tid, err);
  }
  if (folder) closedir(folder);
  return is_allowed;
}

// A stop makes a few system calls, such as epoll_wait, fail with EINTR. The program need not know.
static void restart_interrupted_call(pid_t tid) {
  struct user_regs_struct registers;
  if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) != 0 || (long)registers.orig_rax < 0 ||
      registers.orig_rax == SYS_close || (long)registers.rax != -EINTR)
    return;
  registers.rax = -RESTART_UNLESS_HANDLED;
  ptrace(PTRACE_SETREGS, tid, NULL, &registers);
}

static bool await_stops(Standstill *standstill, Map *states, size_t count, Error *err) {
  while (count) {
    int status;
    pid_t tid = waitpid(-1, &status, __WALL);
    if (tid < 0) return errno == ECHILD || error_set(err, "one of its threads does not stop");
    int event = WIFSTOPPED(status) ? status >> 16 : PTRACE_EVENT_EXIT;
    if (!event) {  // a signal came first, and this stop has used up the interruption
      ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
      ptrace(PTRACE_CONT, tid, NULL, (long)tracee_signal(status));
      continue;
    }
    count -= map_get(states, tid) == AWAITED;
    map_put(states, tid, event == PTRACE_EVENT_EXIT ? ENDED : STOPPED);
    if (event == PTRACE_EVENT_EXIT) {
      ptrace(PTRACE_DETACH, tid, NULL, NULL);
      continue;
    }
    VECTOR_PUSH(&standstill->threads, tid);
    if (WSTOPSIG(status) == SIGTRAP) restart_interrupted_call(tid);
  }
  return true;
}

// A handler on a stack of its own leads back to the thread's.
static void find_frames(Standstill *standstill, pid_t tid, TargetAddress stack, uint64_t *words) {
  for (int i = 0; stack && i < MAX_STACKS; i++) {
    TargetAddress start = ALIGN_DOWN(stack, sizeof *words);
    size_t size = tracee_read(tid, start, words, MAX_STACK_BYTES);
    stack = 0;
    for (size_t at = 3; at < size / sizeof *words; at++) {
      if (words[at] != FRAME_SELECTORS) continue;
      VECTOR_PUSH(&standstill->places, (ResumePoint){tid, start + (at - 2) * sizeof *words, words[at - 2]});
      if (!stack && words[at - 3] - start >= size) stack = words[at - 3];
    }
  }
}

static void find_places(Standstill *standstill) {
  uint64_t *words = memory_resize(NULL, MAX_STACK_BYTES, 1);
  VECTOR_EACH(tid, &standstill->threads) {
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, *tid, NULL, &registers) != 0) continue;
    VECTOR_PUSH(&standstill->places, (ResumePoint){*tid, 0, registers.rip});
    find_frames(standstill, *tid, registers.rsp, words);
  }
  free(words);
}

bool standstill_begin(Standstill *standstill, pid_t pid, Error *err) {
  Map states = {0};
  bool is_stopped = true;
  for (size_t count = 1; is_stopped && count;) {
    is_stopped = seize_new(pid, &states, &count, err);
    is_stopped &= await_stops(standstill, &states, count, err);
  }
  map_free(&states);
  if (!is_stopped) return false;
  if (!standstill->threads.count) return error_set(err, "it has ended");
  find_places(standstill);
  return standstill->places.count <= RAW_MAX_PLACES || error_set(err, "it has over %d threads", RAW_MAX_PLACES);
}

void standstill_end(Standstill *standstill) {
  VECTOR_EACH(tid, &standstill->threads) ptrace(PTRACE_DETACH, *tid, NULL, NULL);
  VECTOR_FREE(&standstill->threads);
  VECTOR_FREE(&standstill->places);
}

void standstill_list_places(const Standstill *standstill, RawRequest *request) {
  request->place_count = 0;
  VECTOR_EACH(place, &standstill->places) request->places[request->place_count++] = place->rip;
}

void standstill_move_places(Standstill *standstill, const RawRequest *request) {
  VECTOR_EACH(place, &standstill->places) {
    TargetAddress rip = request->places[place - standstill->places.items];
    if (rip == place->rip) continue;
    place->rip = rip;
    if (place->slot)
      tracee_write(place->tid, place->slot, &rip, sizeof rip);
    else
      ptrace(PTRACE_POKEUSER, place->tid, offsetof(struct user_regs_struct, rip), rip);
  }
}
