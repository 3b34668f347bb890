// Asks /proc how a thread is. Without it, only time tells.
#include "engine/steady/schedule/watch.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

#include "base/kernel.h"
#include "engine/steady/notes.h"
#include "engine/steady/schedule/chains.h"
#include "engine/steady/thread_time.h"

enum { UNSEEN_MS = 1000, LONGEST_TURN_MS = 10000 };
enum { FIRST_BURIAL_NAP_US = 20, UNSEEN_BURIAL_US = 20000, LONGEST_BURIAL_US = 5000000 };

typedef enum { UNSEEN, BUSY, ASLEEP, STOPPED, DEAD } Sight;

static bool is_gone(const Runner *runner) { return KERNEL(SYS_tgkill, runner->pid, runner->tid, 0) == -ESRCH; }

// The C library is not to be used without the engine lock.
static char *put_number(char *text, unsigned number) {
  size_t digits = 1;
  for (unsigned rest = number; rest >= 10; rest /= 10) digits++;
  for (size_t i = digits; i-- > 0; number /= 10) text[i] = (char)('0' + number % 10);
  return text + digits;
}

static Sight look_at(const Runner *runner) {
  if (is_gone(runner)) return DEAD;
  char path[64], line[64];
  char *end = stpcpy(put_number(stpcpy(path, "/proc/"), (unsigned)runner->pid), "/task/");
  stpcpy(put_number(end, (unsigned)runner->tid), "/stat");
  long file = KERNEL(SYS_open, path, O_RDONLY | O_CLOEXEC);
  long size = file < 0 ? 0 : KERNEL(SYS_read, file, line, sizeof line);
  if (file >= 0) KERNEL(SYS_close, file);
  const char *name_end = size > 2 ? memrchr(line, ')', (size_t)size - 2) : NULL;
  if (!name_end) return is_gone(runner) ? DEAD : UNSEEN;
  char state = name_end[2];
  return state == 'Z' || state == 'X' ? DEAD : state == 'T' || state == 't' ? STOPPED : state == 'S' ? ASLEEP : BUSY;
}

HolderVerdict watch_judge(const Runner *watcher, const Runner *holder, uint32_t quiet_ms) {
  if (quiet_ms >= LONGEST_TURN_MS) return HOLDER_IS_STUCK;
  bool is_overdue = quiet_ms >= (holder->patience_ms ? holder->patience_ms : PATIENCE_MS);
  // Looking takes a descriptor, which a thread that runs in the same process could notice.
  if (!holder->tid || (holder->pid == watcher->pid && !is_overdue)) return HOLDER_GOES_ON;
  switch (look_at(holder)) {
    case DEAD:  // in an exec, another thread takes the first one's place
      return holder->is_execing && quiet_ms < UNSEEN_MS ? HOLDER_GOES_ON : HOLDER_IS_DEAD;
    case STOPPED:
      return quiet_ms >= CALL_PATIENCE_MS ? HOLDER_IS_STOPPED : HOLDER_GOES_ON;
    case ASLEEP:
      return is_overdue ? HOLDER_IS_STUCK : HOLDER_GOES_ON;
    case UNSEEN:
      return quiet_ms >= UNSEEN_MS ? HOLDER_IS_STUCK : HOLDER_GOES_ON;
    default:
      return HOLDER_GOES_ON;
  }
}

static void tell_parent(const Runner *child) {
  chain_announce(CHANGE_PROCESSES, child->chain);
  EACH_RUNNER(runner) {
    if (runner->pid == child->parent_pid) runner->children_chain = MAX(runner->children_chain, child->chain);
  }
  if (child->parent_pid) runners_call(child->parent_pid);
}

void watch_set_aside(Runner *holder, HolderVerdict verdict) {
  holder->is_called = false;
  holder->state = verdict == HOLDER_IS_DEAD ? RUNNER_DYING : RUNNER_AWAY;
  if (verdict != HOLDER_IS_DEAD) steady_note(verdict == HOLDER_IS_STOPPED ? RAW_VARIES_STOPS : RAW_VARIES_WAITS);
  if (verdict == HOLDER_IS_STOPPED) tell_parent(holder);
  if (verdict == HOLDER_IS_STUCK) return;
  schedule->has_dying |= verdict == HOLDER_IS_DEAD;
  EACH_RUNNER(other) {  // the same has most likely happened to them
    if (other->pid != holder->pid || other == holder) continue;
    if (verdict == HOLDER_IS_DEAD && look_at(other) == DEAD)
      other->state = RUNNER_DYING;
    else
      other->is_called = runner_is_present(other);
  }
}

static void await_death(Runner *holder, const Runner *runner) {
  for (long waited_us = 0; waited_us < LONGEST_BURIAL_US; holder->calls++) {
    Sight sight = runner->tid == runner->pid ? look_at(runner) : is_gone(runner) ? DEAD : BUSY;
    if (sight == DEAD || (sight == UNSEEN && waited_us > UNSEEN_BURIAL_US)) return;
    long nap_us = FIRST_BURIAL_NAP_US + waited_us / 4;
    KERNEL(SYS_nanosleep, &((struct timespec){0, MIN(nap_us, UNSEEN_BURIAL_US) * NS_PER_US}), 0);
    waited_us += MIN(nap_us, UNSEEN_BURIAL_US);
  }
}

static bool has_present_thread(int pid) {
  EACH_RUNNER(runner) {
    if (runner->pid == pid && runner_is_present(runner)) return true;
  }
  return false;
}

void watch_bury(Runner *holder) {
  schedule->has_dying = false;
  EACH_RUNNER(runner) {
    if (runner->state != RUNNER_DYING) continue;
    await_death(holder, runner);
    runner_release_parent(runner);
    chain_announce(CHANGE_THREADS | CHANGE_FILES, runner->chain);
    if (!has_present_thread(runner->pid)) tell_parent(runner);
    runners_remove(runner);
  }
  // A process becomes a zombie and signals its parent under one lock of the kernel's, which this call waits for.
  KERNEL(SYS_waitid, P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT, 0);
}

void watch_forget_dead(void) {
  EACH_RUNNER(runner) {
    if (runner->state == RUNNER_AWAY && is_gone(runner)) runners_remove(runner);
  }
}
