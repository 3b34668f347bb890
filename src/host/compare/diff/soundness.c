// Finds what makes a run unfit to be judged.
#include "compare/diff/soundness.h"

#include <signal.h>
#include <string.h>

#include "base/cpu_level.h"
#include "profile/gaps.h"

// Programs end their children with other signals, such as SIGTERM and SIGPIPE, when all is well.
static bool is_crash(uint32_t signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGABRT ||
         signal == SIGTRAP || signal == SIGSYS || signal == SIGXCPU;
}

// The program is the first process and what that became by exec. A merged profile has several.
static bool is_program(const Profile *profile, const ProfileProcess *process) {
  while (process->parent != PROFILE_NONE && strcmp(process->origin, "exec") == 0)
    process = &profile->processes.items[process->parent];
  return process->parent == PROFILE_NONE;
}

bool run_is_sound(const Profile *profile, int exit_status, Error *why) {
  VECTOR_EACH(process, &profile->processes) {
    if (strcmp(process->end, "signal") != 0 || !(is_crash(process->status) || is_program(profile, process))) continue;
    const char *name = sigabbrev_np((int)process->status);
    return error_set(why, "%s %s signal %u%s%s", process->name,
                     is_crash(process->status) ? "crashed with" : "was killed by", process->status, name ? ", SIG" : "",
                     name ? name : "");
  }
  const char *gap = profile_find_gap(profile, ASPECT_COUNTS, NULL);
  if (!gap) gap = profile_find_gap(profile, ASPECT_ENDING, NULL);
  if (!gap) gap = profile_find_gap(profile, ASPECT_PATHS, NULL);
  if (gap) return error_set(why, "it is incomplete: %s", gap);
  uint32_t status = profile->run.exit_status;
  if (exit_status != ANY_EXIT_STATUS && status != PROFILE_NONE && status != (uint32_t)exit_status)
    return error_set(why, "it exited with status %u instead of %d", status, exit_status);
  return profile->run.instructions || profile->timers.count || error_set(why, "it is empty: nothing was counted");
}

static bool has_word(const RunCosts *run, const char *wanted) {
  VECTOR_EACH(option, &run->options) if (strcmp(*option, wanted) == 0) return true;
  return false;
}

static void list_extra_options(const RunCosts *run, const RunCosts *other, const char *which, Error *why) {
  size_t count = 0;
  VECTOR_EACH(option, &run->options) {
    if (has_word(other, *option)) continue;
    if (!count++) error_append(why, "%sonly the %s run was recorded with", why->text[0] ? "; " : "", which);
    error_append(why, " %s", *option);
  }
}

bool ranks_are_alike(const RunCosts *costs, Error *why) {
  if (!costs->profile) return true;
  if (!cpu_level_parse(costs->cpu_level))
    return error_set(why, "the merged ranks have different CPU levels, which `record --cpu` can make equal");
  const char *unlike = costs->profile->run.unlike_ranks;
  return !unlike || error_set(why, "the merged ranks differ: only some were recorded with %s", unlike);
}

bool runs_are_comparable(const RunCosts *old, const RunCosts *new, Error *why) {
  if (!ranks_are_alike(old, why) || !ranks_are_alike(new, why)) return false;
  why->text[0] = '\0';
  if (strcmp(old->cpu_level, new->cpu_level) != 0)
    error_set(why, "the old run's CPU level is %s and the new one's %s, which `record --cpu` can make equal",
              old->cpu_level, new->cpu_level);
  list_extra_options(old, new, "old", why);
  list_extra_options(new, old, "new", why);
  if (!why->text[0] && old->cycle_model != new->cycle_model)
    error_set(why, "the baseline's cycles are from another version of census's model; write the baseline again");
  return !why->text[0];
}

bool costs_are_some(RunCosts *costs, Error *why) {
  const CostColumn *instructions = costs_find(costs, own_instructions);
  if (instructions ? cost_of(instructions, costs_run(costs)) : !costs->profile || costs_run(costs)->has_run)
    return true;
  error_set(why, "it is empty: nothing of what was chosen ran");
  VECTOR_EACH(note, &costs->notes) error_append(why, "; %s", *note);
  return false;
}
