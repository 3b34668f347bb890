// The engine's start-up, from the kernel's stack to the program's first instruction.
#include "engine/start.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/cache/flush.h"
#include "engine/calls/calls.h"
#include "engine/code_map.h"
#include "engine/counters.h"
#include "engine/cpu.h"
#include "engine/dispatch.h"
#include "engine/linux/call_site.h"
#include "engine/linux/limits.h"
#include "engine/linux/signals.h"
#include "engine/linux/syscall.h"
#include "engine/loader/first_stack.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/queries.h"
#include "engine/raw_shortcuts.h"
#include "engine/reuse/reuse.h"
#include "engine/scripts/runtimes.h"
#include "engine/steady/addresses.h"
#include "engine/steady/random.h"
#include "engine/steady/steady.h"
#include "engine/switch.h"

enum { OWN_FAILURE = 125, CANNOT_RUN = 126, NOT_FOUND = 127, FIRST_FLAGS = 0x202 };

static Launch launch;
static FirstStack stack;
static Program program;
static Process process = {.threads = 1};

static bool is_first(void) { return !launch.previous_process; }

static _Noreturn void refuse(int status, const char *reason) {
  if (!is_first()) engine_die("cannot run %s: %s", launch.program, reason);
  snprintf(raw.header->start_error, sizeof raw.header->start_error, "cannot run %.400s: %.600s", launch.program,
           reason);
  raw.header->start_status = (uint32_t)status;
  _exit(status);
}

static void record_process(const char *path) {
  process_set_program(launch.program, path, stack.arguments, is_first());
  process_begin(&process, launch.previous_process, is_first() ? RAW_ORIGIN_FIRST : RAW_ORIGIN_EXEC);
}

static _Noreturn void run_natively(const char *reason) {
  if (raw.header) {
    if (!raw.chunk) raw_writer_start_log(&raw, 0);
    record_process(launch.program);
    process_warn(&process, RAW_GAP_COUNTS, "%s ran natively and was not counted: %s", launch.program, reason);
    process_set_end(&process, RAW_END_NATIVE, 0);
    steady_fail_to_start(&launch.steady);
  }
  if (!is_first()) KERNEL(SYS_fcntl, launch.descriptor, F_SETFD, FD_CLOEXEC);
  limits_apply_exactly(&launch.limits);
  queries_tell_kernel(launch.forbids_ticks ? TRAIT_READS_TICKS : 0, true);
  signals_set_mask(launch.signal_mask);
  long result = KERNEL(SYS_execve, launch.program, stack.arguments, stack.environment);
  refuse(CANNOT_RUN, strerrordesc_np((int)-result));
}

// census itself cannot go on. The first program has not begun, but a later one must not notice.
static _Noreturn void give_up(const char *reason) {
  if (is_first()) refuse(OWN_FAILURE, reason);
  run_natively(reason);
}

static void inspect_program(void) {
  Error err;
  ProgramVerdict verdict = PROGRAM_RUNNABLE;
  if (is_first()) verdict = program_open_file(AT_FDCWD, launch.program, 0, &launch.descriptor, &err);
  if (verdict == PROGRAM_RUNNABLE) verdict = program_inspect(&program, launch.descriptor, &err);
  if (verdict == PROGRAM_RUNNABLE) return;
  if (verdict == PROGRAM_PROTECTED || !is_first()) run_natively(err.text);
  refuse(verdict == PROGRAM_MISSING ? NOT_FOUND : CANNOT_RUN, err.text);
}

static void note_mapping(TargetAddress start, size_t size, int protection, int file, uint64_t offset) {
  code_map_add(start, size, protection, MAP_PRIVATE | (file < 0 ? MAP_ANONYMOUS : 0), file, offset);
  if (steady_is_on()) addresses_add(start, size);
}

static void hold_still(Thread *thread) {
  steady_start(thread, &launch.steady);
  random_fill(thread, stack.random, sizeof stack.random);
  stack.vdso = addresses_map_vdso();
  first_stack_move(&stack, addresses_map_stack(first_stack_size(&stack)));
}

static TargetAddress map_program(void) {
  ElfImage *main = &program.main, *interpreter = &program.interpreter;
  Error err;
  bool mapped = elf_image_map(main, (TargetAddress)zone_start(ZONE_PROGRAM), note_mapping, &err);
  if (mapped && main->interpreter[0]) {
    TargetAddress hint = layout_library_hint(interpreter->high - interpreter->low + interpreter->alignment - PAGE);
    mapped = elf_image_map(interpreter, hint, note_mapping, &err);
  }
  if (!mapped && is_first()) refuse(CANNOT_RUN, err.text);
  if (!mapped) run_natively(err.text);
  memory_set_break(main->bias + main->high);
  if (stack.vdso) code_map_add_vdso(stack.vdso);
  if (main->executable_stack) {
    int protection = PROT_READ | PROT_WRITE | PROT_EXEC;
    KERNEL(SYS_mprotect, ALIGN_DOWN(stack.top, PAGE), PAGE, protection | PROT_GROWSDOWN);
    memory_protect_stack(ALIGN_UP(stack.top, PAGE), protection);
  }
  const ElfImage *first = main->interpreter[0] ? interpreter : main;
  return first->bias + first->header.e_entry;
}

static void name_process(void) {
  char link[64], path[RAW_PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", program.main.file);
  if (KERNEL(SYS_readlink, link, path, sizeof path - 1) <= 0) snprintf(path, sizeof path, "%s", launch.program);
  bool is_descriptor = strncmp(launch.program, "/dev/fd/", strlen("/dev/fd/")) == 0;
  KERNEL(SYS_prctl, PR_SET_NAME, basename(is_descriptor ? path : launch.program));
  first_stack_add_scripts(&stack, &program, launch.program);
  record_process(path);
}

static void start_program(void *argument) {
  Thread *thread = argument;
  void *additions = run.plan.script_frames ? runtimes_prepare(&stack, &program.main) : NULL;
  thread->registers.general[RSP] = first_stack_write(&stack, &program, launch.program);
  heap_wipe(additions);
  thread->registers.flags = FIRST_FLAGS;
  cpu_reset_vector_state(thread->vector_state);
  process.actions = signal_actions_new();
  signals_begin_thread(thread);
  signal_actions_install(process.actions);
  process_begin_thread(thread);
  thread->region_words[0] = launch.region_word;
  queries_forbid(thread, TRAIT_READS_TICKS, launch.forbids_ticks);
  MEASURES_TELL(thread_started, thread);
  signals_set_mask(launch.signal_mask);
  dispatch(thread);
}

int engine_main(char **arguments, void (*add_measures)(void)) {
  static char *no_variables[] = {NULL};
  if (!launch_parse(environ, &launch)) {
    fputs("census-engine is started by `census record`\n", stderr);
    return OWN_FAILURE;
  }
  if (launch.is_filtered) call_site_fix();
  SignalMask all = ~(SignalMask)0;
  if (is_first()) KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &all, &launch.signal_mask, sizeof all);
  reuse_begin(&launch);
  launch.program = memory_format("%s", launch.program);
  first_stack_read(&stack, arguments);
  environ = no_variables;
  limits_apply(&launch.limits);
  process.limits = launch.limits;
  long opened = run_open(launch.raw_path);
  if (opened && is_first()) engine_die("cannot open %s: %s", launch.raw_path, strerrordesc_np((int)-opened));
  if (opened) run_natively("");
  raw_shortcuts_begin();
  if (run.plan.script_frames && !is_first()) runtimes_restore_environment(stack.environment);
  const char *missing = cpu_detect();
  if (missing) give_up(memory_format("census needs %s", missing));
  run.emulated_traits = TRAIT_GS_STATE | queries_to_emulate();
  inspect_program();
  if (steady_is_on()) layout_hold_still();
  add_measures();
  calls_begin();

  Thread *thread = thread_new(&process);
  if (!thread) give_up("census has too little memory");
  __asm__ volatile("wrgsbase %1; rdfsbase %0" : "=r"(engine_fs_base) : "r"(thread) : "memory");
  counters_begin(reuse_find_log());
  if (run.plan.cpu) first_stack_describe_model(&stack, run.plan.cpu);
  if (steady_is_on()) hold_still(thread);
  thread->registers.rip = map_program();  // before the lookup table takes its place
  if (!cache_init()) give_up("the kernel refuses memory for translated code");
  name_process();
  program_close(&program);
  KERNEL(SYS_close, launch.descriptor);
  switch_stack(thread_engine_stack_top(thread), start_program, thread);
}
