// exec. If the new program can be followed, the process becomes a new engine that loads it. Otherwise the call goes to
// the kernel as it stands, which runs the program natively or gives the right error.
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/counters.h"
#include "engine/linux/call_site.h"
#include "engine/linux/limits.h"
#include "engine/linux/proc.h"
#include "engine/linux/signals.h"
#include "engine/linux/syscall.h"
#include "engine/linux/traced.h"
#include "engine/linux/user_memory.h"
#include "engine/loader/program.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/queries.h"
#include "engine/reuse/reuse.h"
#include "engine/scripts/runtimes.h"
#include "engine/steady/steady.h"

enum { MAX_STRING_BYTES = 32 * PAGE, CHECK_ONLY = 0x10000, GET_MDWE = 66, MDWE_NO_INHERIT = 2 };

typedef struct {
  int directory;
  uint64_t *path;  // among the call's arguments
  TargetAddress arguments, environment;
  int flags;
  uint64_t image_key;
  char name[PATH_MAX + 32];  // as the kernel gives it to the program
  ExeLink link;              // if the path is a /proc/PID/exe
} Exec;

// Asks the kernel only about pages that the string before did not start in.
static bool strings_are_readable(TargetAddress list) {
  for (TargetAddress string, known_page = 1, start = list;; list += sizeof string) {
    if ((list == start || list % PAGE == 0 || list % sizeof string) && !user_read(&string, list, sizeof string))
      return false;
    memcpy(&string, (const void *)list, sizeof string);
    if (!string) return true;
    if (ALIGN_DOWN(string, PAGE) == known_page && memchr((const void *)string, 0, known_page + PAGE - string)) continue;
    if (user_string_length(string, MAX_STRING_BYTES) < 0) return false;
    known_page = ALIGN_DOWN(string, PAGE);
  }
}

// Whether the call has a chance, judged before anything is opened.
static bool is_plausible(Exec *exec) {
  if (user_string_length(*exec->path, PATH_MAX - 1) < 0 || (exec->flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)))
    return false;
  const char *path = (const char *)*exec->path;
  if (*path == '/' || exec->directory == AT_FDCWD)
    snprintf(exec->name, sizeof exec->name, "%s", path);
  else
    snprintf(exec->name, sizeof exec->name, "/dev/fd/%d%s%s", exec->directory, *path ? "/" : "", path);
  if (proc_find_exe(exec->directory, path, &exec->link)) *exec->path = (uint64_t)exec->link.target;
  // Since Linux 6.14 the kernel can check all that comes before reading the file.
  long verdict =
      KERNEL(SYS_execveat, exec->directory, *exec->path, exec->arguments, exec->environment, exec->flags | CHECK_ONLY);
  return (verdict == 0 || verdict == -EINVAL) && (!exec->environment || strings_are_readable(exec->environment));
}

// Returns why a new engine could not start here, or NULL.
static const char *engine_obstacle(void) {
  if (traced_from_inside()) return TRACED_REASON;
  long deny_write_execute = KERNEL(SYS_prctl, GET_MDWE);
  if (deny_write_execute > 0 && !(deny_write_execute & MDWE_NO_INHERIT)) return "PR_SET_MDWE forbids translated code";
  if (KERNEL(SYS_faccessat2, AT_FDCWD, run.engine_path, X_OK, AT_EACCESS) != 0)
    return "census's engine is out of the process's reach";
  if (launch_is_secure()) return "the process's effective user or group is not its real one";
  long file = KERNEL(SYS_open, run.raw_path, O_RDWR | O_CLOEXEC);
  if (file < 0)
    return file == -EMFILE ? "the process has no descriptor to spare" : "the process can no longer open the raw file";
  KERNEL(SYS_close, file);
  return NULL;
}

// Returns the open program if it can be followed. Otherwise returns -1, and says why if it will run natively.
static int open_to_follow(Exec *exec, Error *reason) {
  Program *program = memory_zeroed(1, sizeof *program);
  int file = -1;
  ProgramVerdict verdict = program_open_file(exec->directory, (const char *)*exec->path, exec->flags, &file, reason);
  if (verdict == PROGRAM_RUNNABLE) verdict = program_inspect(program, file, reason);
  bool by_descriptor = strcmp(exec->name, (const char *)*exec->path) != 0 && exec->directory != AT_FDCWD;
  if (program->script_count && by_descriptor && KERNEL(SYS_fcntl, exec->directory, F_GETFD) == FD_CLOEXEC)
    verdict = PROGRAM_REFUSED;  // its interpreter could not open it
  if (verdict == PROGRAM_RUNNABLE) exec->image_key = reuse_key_of(program->main.file);
  program_close(program);
  free(program);
  const char *obstacle = verdict == PROGRAM_RUNNABLE ? engine_obstacle() : NULL;
  if (obstacle) error_set(reason, "%s", obstacle);
  if (verdict == PROGRAM_RUNNABLE && !obstacle) return file;
  if (file >= 0) KERNEL(SYS_close, file);
  if (verdict == PROGRAM_MISSING || verdict == PROGRAM_REFUSED) reason->text[0] = 0;
  return -1;
}

// Releases the lock while it makes the call, since a vfork child must not take it along.
static long attempt(Syscall *call, RawEnd end, SignalMask mask) {
  Thread *thread = call->thread;
  Process *process = thread->process;
  process_update_thread_name(thread);
  process_set_end(process, end, 0);
  signal_actions_lend(process->actions, SIGTRAP, true);
  engine_unlock();
  signals_set_mask(mask);
  uint16_t forbidden = end == RAW_END_NATIVE ? thread->forbidden_traits & TRAIT_READS_TICKS : 0;
  queries_tell_kernel(forbidden, true);
  long result = syscall_forward(call);
  queries_tell_kernel(forbidden, false);
  engine_lock();
  signal_actions_lend(process->actions, SIGTRAP, false);
  process_set_end(process, RAW_END_NONE, 0);
  return result;
}

static long become_engine(Syscall *call, const Exec *exec, int file, SignalMask mask) {
  static char *const NO_VARIABLES[] = {NULL};
  Thread *thread = call->thread;
  Launch launch = {.engine_path = run.engine_path,
                   .raw_path = run.raw_path,
                   .program = exec->name,
                   .previous_process = thread->process->id,
                   .descriptor = file,
                   .signal_mask = mask,
                   .limits = thread->process->limits,
                   .region_word = thread->region_words[0],
                   .image_key = exec->image_key,
                   .is_filtered = call_site_is_fixed(),
                   .forbids_ticks = thread->forbidden_traits & TRAIT_READS_TICKS,
                   .steady = steady_bequest(thread)};
  if (!thread->process->shares_memory) reuse_end();
  char *const *environment = exec->environment ? (char *const *)exec->environment : NO_VARIABLES;
  thread->exec_memory = heap_private(1, launch_environment_size(&launch, environment));
  Syscall own = {thread, SYS_execve, .made = true,
                 .arguments = {(uint64_t)run.engine_path, exec->arguments,
                               (uint64_t)launch_environment(&launch, environment, thread->exec_memory)}};
  KERNEL(SYS_fcntl, file, F_SETFD, 0);
  long result = attempt(&own, RAW_END_EXECING, ~(SignalMask)0);
  steady_exec_failed(thread);
  KERNEL(SYS_close, file);
  heap_wipe(thread->exec_memory);
  thread->exec_memory = NULL;
  return result;
}

// The list is the header's, which the program can overwrite.
static bool matches_any(const char *list, const char *text) {
  char globs[RAW_SKIP_LIST_BYTES + 2] = "";
  memcpy(globs, list, RAW_SKIP_LIST_BYTES);
  for (const char *glob = globs; *glob; glob += strlen(glob) + 1)
    if (fnmatch(glob, text, 0) == 0) return true;
  return false;
}

// Whether the options of `census valgrind` ask for the program to run natively.
static bool is_skipped(const Exec *exec) {
  const RawTriggers *triggers = &raw.header->triggers;
  if (!run.plan.stand_in.tool) return false;
  if (!run.plan.stand_in.follows_exec || matches_any(triggers->skipped_paths, exec->name)) return true;
  if (!*triggers->skipped_arguments || !exec->arguments || !strings_are_readable(exec->arguments)) return false;
  for (char *const *argument = (char *const *)exec->arguments; *argument && *++argument;)
    if (matches_any(triggers->skipped_arguments, *argument)) return true;
  return false;
}

static long exec_with(Syscall *call, Exec *exec) {
  Thread *thread = call->thread;
  Process *process = thread->process;
  SignalMask mask;
  if (!signals_block(thread, &mask)) return syscall_postpone(call);
  engine_lock();
  Error reason = {""};
  bool plausible = is_plausible(exec);
  bool is_wanted = plausible && process->record && !is_skipped(exec);
  int file = is_wanted ? open_to_follow(exec, &reason) : -1;
  if (file >= 0 || reason.text[0]) MEASURES_TELL(process_execing, thread);
  if (file >= 0 && become_engine(call, exec, file, mask) != -E2BIG)
    error_set(&reason, "census's engine could not start");
  if (reason.text[0])
    process_warn(process, RAW_GAP_COUNTS, "%s ran natively and was not counted: %s", exec->name, reason.text);
  if (reason.text[0] || (plausible && !is_wanted)) {
    limits_apply_exactly(&process->limits);
    steady_go_native(thread);
  }
  if (plausible && run.plan.script_frames && exec->environment) {
    thread->exec_memory = runtimes_copy_environment((char *const *)exec->environment);
    exec->path[2] = (uint64_t)thread->exec_memory;
  }
  long result = attempt(call, RAW_END_NATIVE, mask);
  heap_wipe(thread->exec_memory);
  thread->exec_memory = NULL;
  limits_apply(&process->limits);
  engine_unlock();
  return result;
}

long sys_execve(Syscall *call) {
  return exec_with(call, &(Exec){AT_FDCWD, &call->arguments[0], call->arguments[1], call->arguments[2], .flags = 0});
}

long sys_execveat(Syscall *call) {
  uint64_t *arguments = call->arguments;
  return exec_with(call,
                   &(Exec){(int)arguments[0], &arguments[1], arguments[2], arguments[3], .flags = (int)arguments[4]});
}
