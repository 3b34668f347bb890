// Follows the life of the process.
#include "agent/notices.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "agent/log.h"
#include "agent/modules.h"
#include "agent/threads.h"

static TargetAddress finisher;  // the dynamic linker's function for atexit

// The child of vfork has the agent of its parent.
static bool is_own_process(void) { return agent.process && KERNEL(SYS_getpid) == agent.pid; }

// The last reading of any thread is taken for the process's end.
static void read_clock(uint64_t *registers) {
  Thread *thread = thread_claim(registers);
  if (!thread) return;
  timers_pause(&thread->timers, raw_read_ticks(), 0, 0);
  thread_read_name(thread);
  __atomic_store_n(&thread->registers, NULL, __ATOMIC_RELEASE);
}

static void end_process(RawEnd end, uint32_t status) {
  if (!is_own_process()) return;
  threads_end(false);
  agent.process->status = status & 0xff;
  __atomic_store_n(&agent.process->end, end, __ATOMIC_RELEASE);
}

// `record` traces the thread through the call, and gives the new program an agent.
static void follow_exec(int folder, const char *path) {
  struct stat file = {0}, namespace = {0};
  if (!path || KERNEL(SYS_newfstatat, folder, path, &file, AT_EMPTY_PATH) != 0 || !S_ISREG(file.st_mode) ||
      !(file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
    return;
  if (!*path) path = "a program";
  bool follows = !agent.recording.no_children;
  bool is_privileged = file.st_mode & (S_ISUID | S_ISGID);
  end_process(follows && !is_privileged ? RAW_END_EXECING : RAW_END_NATIVE, 0);
  if (follows && is_privileged) log_warn("", path, " is not probed, because tracing it would drop its privileges");
  if (!follows || is_privileged) return;
  KERNEL(SYS_stat, "/proc/self/ns/pid", &namespace);
  RawExec exec = {KERNEL(SYS_gettid), namespace.st_ino, is_own_process() ? RAW_ORIGIN_EXEC : RAW_ORIGIN_FORK,
                  agent.process_id};
  FileIdentity question;
  _Static_assert(sizeof exec == sizeof question, "one stands in for the other");
  memcpy(&question, &exec, sizeof exec);
  KERNEL(SYS_prctl, PR_SET_PTRACER, agent.writer.header->recorder);  // for Yama
  size_t size = 0;
  const char *objection = log_ask(RAW_TOPIC_EXEC, path, &question, true, &size);
  if (objection && size) log_warn("", path, objection);
}

// The program passes rdx to atexit. A static one gets 0, and anything else would add to the calls that it makes.
static void watch_exit(uint64_t *registers) {
  finisher = registers[SLOT_RDX];
  if (finisher || !agent.holds_exit) registers[SLOT_RDX] = (uintptr_t)agent_at_exit;
  if (agent.process && agent.process->end == RAW_END_UNWATCHED) agent.process->end = RAW_END_AWAITED;
}

static bool forbids_ticks(const uint64_t *registers) {
  int operation = (int)registers[SLOT_RDI], value = (int)registers[SLOT_RSI];
  return (operation == PR_SET_TSC && value == PR_TSC_SIGSEGV) ||
         (operation == PR_SET_SECCOMP && value == SECCOMP_MODE_STRICT);
}

// The next probe would crash the program.
static void stop_probing(void) {
  log_warn("", "a process",
           " turned its time-stamp counter off, so its probes stopped there; record with --time instead");
  end_process(RAW_END_DETACHED, 0);
  agent.is_stopped = true;
}

void notice(RawSiteKind kind, uint64_t *registers) {
  if (kind == RAW_SITE_CONTROL && !forbids_ticks(registers)) return;
  bool is_borrowed = agent.unforked->is_known && !is_own_process();
  if (kind >= RAW_SITE_EXEC && kind <= RAW_SITE_CONTROL && !is_borrowed) read_clock(registers);
  lock_take();
  if (agent.is_stopped) kind = RAW_SITE_LIBRARY;
  if (kind == RAW_SITE_LOADER) modules_update();
  if (kind == RAW_SITE_EXEC) follow_exec(AT_FDCWD, (const char *)registers[SLOT_RDI]);
  if (kind == RAW_SITE_EXEC_AT) follow_exec((int)registers[SLOT_RDI], (const char *)registers[SLOT_RSI]);
  if (kind == RAW_SITE_EXEC_FD) follow_exec((int)registers[SLOT_RDI], "");
  if (kind == RAW_SITE_EXIT) end_process(RAW_END_EXIT, (uint32_t)registers[SLOT_RDI]);
  if (kind == RAW_SITE_CONTROL && !is_borrowed) stop_probing();
  if (kind == RAW_SITE_PROGRAM) watch_exit(registers);
  lock_release();
}

// Returns the function that the program meant to be called.
__attribute__((used)) TargetAddress notice_at_exit(int status) {
  const Site site = {.kind = RAW_SITE_LAND};  // for a last reading of the clock
  agent_try_hook(0, &(RawLink){(uintptr_t)agent_hook, (uintptr_t)&site, .is_locked = 0});
  lock_take();
  if (!agent.is_stopped) end_process(RAW_END_EXIT, (uint32_t)status);
  lock_release();
  return finisher;
}
