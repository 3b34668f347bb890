// Turns each harness's calls into the starts and stops of timers.
#include "measure/regions/harness.h"

#include <string.h>

#include "base/kernel.h"
#include "engine/linux/user_memory.h"
#include "engine/steady/thread_time.h"
#include "measure/regions/fresh_heap.h"
#include "measure/regions/lap.h"
#include "raw/harness.h"

enum { WORD = 8, GOOGLE_MAX_ITERATIONS = 16, GO_B_WORDS = 64, GO_MAX_NAME = 4096 };
enum { GO_SEED_GRAIN_NS = 20 * NS_PER_MS };

static const uint64_t JUMP_NS = (uint64_t)RAW_HARNESS_JUMP_SECONDS * NS_PER_SECOND;
// A Criterion lap that takes so long needs no warm-up, and the harness does no second.
static const uint64_t LONG_LAP_NS = NS_PER_SECOND;

static uint64_t runs;  // of the benchmark's function, so far

// The threads of one run wait for each other before the first lap and after the last.
static void follow_google(Thread *thread, RawHook hook) {
  static unsigned in_loop;
  Timer *timer = lap_timer_of(thread);
  if (timer->awaited) return;
  if (hook == RAW_HOOK_GOOGLE_BEGIN) {
    if (!in_loop++ && ++runs <= triggers.all->value) lap_begin();
    if (runs > triggers.all->value) lap_keep();
    uint64_t laps;
    if (user_read(&laps, thread->registers.general[RDI] + GOOGLE_MAX_ITERATIONS, WORD)) lap_add_laps(laps);
  } else if (hook == RAW_HOOK_GOOGLE_END) {
    in_loop -= in_loop != 0;
    lap_jump_clocks(thread, JUMP_NS);
  }
  lap_set_timer(thread, timer, false);
  if (hook == RAW_HOOK_GOOGLE_BEGIN || hook == RAW_HOOK_GOOGLE_RESUME) lap_set_timer_on_return(thread, timer, true);
}

static bool is_go_name(const uint64_t string[2], uint32_t hash) {
  char name[GO_MAX_NAME];
  return string[1] && string[1] <= sizeof name && user_read(name, string[0], string[1]) &&
         raw_go_name(name, string[1]) == hash;
}

// Where a testing.B has its name differs between versions of Go.
static bool has_wanted_name(TargetAddress b) {
  uint64_t words[GO_B_WORDS];
  if (!user_read(words, b, sizeof words)) return false;
  for (size_t i = 0; i + 1 < GO_B_WORDS; i++)
    if (is_go_name(&words[i], (uint32_t)triggers.all->value)) return true;
  return false;
}

// The benchmark's parents have timers too. The last run counts. A function is entered again if the stack had to grow.
static void follow_go(Thread *thread, RawHook hook) {
  static TargetAddress followed;
  Timer *timer = &lap_shared_timer;
  TargetAddress b = thread->registers.general[RAX];
  if (hook == RAW_HOOK_GO_RUN) followed = has_wanted_name(b) ? b : 0;
  if (b != followed) return;
  bool was_running = timer->is_running || (timer->awaited && timer->runs_then);
  timer->awaited = 0;
  lap_set_timer(thread, timer, false);
  if (hook == RAW_HOOK_GO_RUN || hook == RAW_HOOK_GO_RESET) {
    lap_begin();
    lap_add_laps(1);
  }
  if (hook == RAW_HOOK_GO_START || (hook == RAW_HOOK_GO_RESET && was_running))
    lap_set_timer_on_return(thread, timer, true);
}

// Cuts the slice of benchmarks, in rdi, rsi and r8, down to the wanted one. Matching the others' names would leave its
// traces in the heap.
static void hide_other_benchmarks(uint64_t *registers) {
  uint64_t entry[3];  // a name and a function
  for (uint64_t i = 0; i < registers[RSI] && user_read(entry, registers[RDI] + i * sizeof entry, sizeof entry); i++) {
    if (!is_go_name(entry, triggers.all->value >> 32)) continue;
    registers[RDI] += i * sizeof entry;
    registers[RSI] = registers[R8] = 1;
  }
}

// Keeps from the lap what goes by the clock in Go's runtime: the seed of each thread's random numbers, the thread that
// monitors the others, and its preemption of goroutines. A lap that seems to wait for that last gets it.
static void steady_go(Thread *thread, RawHook hook) {
  static const Thread *monitor;
  static uint64_t preempts_from_ns = UINT64_MAX;
  uint64_t *registers = thread->registers.general, now_ns = clocks_now(thread);
  if (hook == RAW_HOOK_GO_CHOOSE) {
    hide_other_benchmarks(registers);
    preempts_from_ns = now_ns + LONG_LAP_NS;
  } else if (hook == RAW_HOOK_GO_SEED) {
    lap_jump_clocks(thread, GO_SEED_GRAIN_NS - now_ns % GO_SEED_GRAIN_NS);
  } else if (hook == RAW_HOOK_GO_MONITOR) {
    lap_timer_of(monitor = thread);  // which never runs
  } else if (thread == monitor && preempts_from_ns != UINT64_MAX && now_ns < preempts_from_ns &&
             user_read(&thread->registers.rip, registers[RSP], WORD)) {
    registers[RSP] += WORD;
    registers[RAX] = region_state(thread)->passing = false;
  }
}

// Each way to iterate reads the clock in two pairs, one inside the other, and the inner one is around the lap. With
// iter_custom the inner pairs are the user's, and there may be any number.
static struct {
  const Thread *thread;  // NULL outside a lap
  TargetAddress frame;   // from which the pairs are read; 0 before the first
  unsigned depth;        // of those that are open
  unsigned skips;        // strays that are still to come
  uint64_t began_ns;
  bool has_inner, has_closed;
  bool is_bare;  // the readings were inlined, and so all look alike
} iter;
// An inlined routine may read the clock, and seem to close its pair. The warm-up shows how often.
static unsigned strays;
static bool was_long;

// These two return whether the lap's timer then runs.
static bool open_pair(Thread *thread, Timer *timer) {
  if (iter.frame && !iter.depth) return false;
  if (!iter.frame) iter.began_ns = clocks_now(thread);
  iter.frame = thread->registers.general[RSP];
  if (++iter.depth > 2 || iter.has_inner) return true;
  iter.has_inner = iter.depth == 2;
  lap_set_timer(thread, timer, false);
  lap_begin();
  return true;
}

static bool close_pair(Thread *thread, Timer *timer) {
  if (!iter.depth) {
    strays += iter.frame != 0;
    return false;
  }
  if (iter.depth == 2 && iter.skips) {
    iter.skips--;
    return true;
  }
  if (--iter.depth >= 2) return true;
  lap_set_timer(thread, timer, false);
  lap_add_laps(!iter.has_closed);  // one that never ends is void
  iter.has_closed = true;
  was_long = clocks_now(thread) - iter.began_ns > LONG_LAP_NS;
  // After a long one no time must be left, or the harness would ask for no laps, and iter_batched would panic.
  uint64_t jump_ns = was_long ? 3 * JUMP_NS : runs++ ? 0 : JUMP_NS;
  lap_jump_clocks(thread, jump_ns);
  iter.began_ns += jump_ns;
  return false;
}

static void follow_criterion(Thread *thread, RawHook hook) {
  if (hook == RAW_HOOK_CRITERION_ITER) iter = (typeof(iter)){was_long ? NULL : thread, .skips = strays};
  if (hook == RAW_HOOK_CRITERION_ITER || thread != iter.thread || lap_timer_of(thread)->awaited) return;
  Timer *timer = lap_timer_of(thread);
  bool is_running = timer->is_running, is_bare = hook == RAW_HOOK_CRITERION_CLOCK;
  if (!iter.frame) iter.is_bare = is_bare;
  if (!iter.frame || (iter.frame == thread->registers.general[RSP] && (iter.is_bare || !is_bare)))
    is_running =
        (hook == RAW_HOOK_CRITERION_NOW || (is_bare && !iter.has_inner) ? open_pair : close_pair)(thread, timer);
  lap_set_timer_on_return(thread, timer, is_running);
}

void harness_hand_over(const Thread *thread) {
  if (!run.plan.bench || follows_harness()) return;
  const uint64_t *stack = (const uint64_t *)thread->registers.general[RSP];
  char *const *words = (char *const *)stack + 1, *const *environment = words + *stack + 1, *const *runner = environment;
  while (*runner && strncmp(*runner, RAW_RUNNER_VARIABLE "=", sizeof RAW_RUNNER_VARIABLE) != 0) runner++;
  if (!*runner || !*stack || harness_of_program(process_program_path()) <= HARNESS_CODSPEED) return;
  const char **command = memory_zeroed(*stack + 3, sizeof *command);
  memcpy(command + 2, words, *stack * sizeof *words);
  command[0] = "sh";
  command[1] = *runner + sizeof RAW_RUNNER_VARIABLE;
  command[2] = process_program_path();
  KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &(SignalMask){0}, 0, sizeof(SignalMask));
  KERNEL(SYS_execve, "/bin/sh", command, environment);
  free(command);
}

uint32_t harness_note(TargetAddress address, uint32_t hook) {
  if (hook == RAW_HOOK_MALLOC) fresh_heap_set_malloc(address);
  return hook == RAW_HOOK_MALLOC ? RAW_HOOK_NONE : hook;
}

void harness_reach(Thread *thread, uint32_t hook) {
  bool sets_up = hook == RAW_HOOK_PREPARE || hook == RAW_HOOK_SET_UP || hook == RAW_HOOK_CRITERION_ITER;
  if (!hook || (sets_up && fresh_heap_begin(thread, hook == RAW_HOOK_PREPARE ? 1 : 2))) return;
  if (hook == RAW_HOOK_RETURN && fresh_heap_go_on(thread)) return;
  region_state(thread)->passing = true;
  if (hook == RAW_HOOK_RETURN)
    lap_reach_return(thread);
  else if (hook >= RAW_HOOK_CRITERION_ITER)
    follow_criterion(thread, hook);
  else if (hook >= RAW_HOOK_GO_CHOOSE)
    steady_go(thread, hook);
  else if (hook >= RAW_HOOK_GO_RUN)
    follow_go(thread, hook);
  else if (hook >= RAW_HOOK_GOOGLE_BEGIN)
    follow_google(thread, hook);
}
