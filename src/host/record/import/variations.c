// Words what the engine noted.
#include "import/variations.h"

#include <string.h>
#include <sys/param.h>

#include "base/cpu_level.h"

static const struct {
  const char *text;
  bool is_likely;  // to change the counts of an ordinary program
} VARIATIONS[RAW_VARIES_COUNT] = {
    [RAW_VARIES_THREADS] = {"thread interleaving", true},
    [RAW_VARIES_PROCESSES] = {"process interleaving", false},
    [RAW_VARIES_UNSCHEDULED] = {"the order of threads after the schedule had to end", true},
    [RAW_VARIES_WAITS] = {"a wait that census does not schedule", true},
    [RAW_VARIES_STOPS] = {"a process that was stopped", true},
    [RAW_VARIES_OUTSIDE] = {"when input from outside the run arrives", true},
    [RAW_VARIES_SIGNALS] = {"when signals arrive", true},
    [RAW_VARIES_TIMERS] = {"when timers fire", false},
    [RAW_VARIES_ADDRESSES] = {"addresses that could not be fixed", true},
    [RAW_VARIES_PIPES] = {"how much each read from a pipe gets", false},
    [RAW_VARIES_SOCKETS] = {"what arrives on sockets, and when", false},
    [RAW_VARIES_TCP] = {"how TCP paces bulk traffic", true},
    [RAW_VARIES_TERMINAL] = {"the terminal", false},
    [RAW_VARIES_IDS] = {"process and thread ids", false},
    [RAW_VARIES_PROCESSORS] = {"the number of processors, and which one runs", false},
    [RAW_VARIES_MACHINE] = {"the machine's name, kernel, memory and usage figures", false},
    [RAW_VARIES_SYSTEM_FILES] = {"files in /proc and /sys", false},
    [RAW_VARIES_FOLDERS] = {"the order of entries in folders", false},
    [RAW_VARIES_FILE_TIMES] = {"files' times and inode numbers", false},
    [RAW_VARIES_FILE_SYSTEMS] = {"the kinds and free space of file systems", false},
};

static bool has_running_process(const Profile *profile) {
  VECTOR_EACH(process, &profile->processes) {
    if (strcmp(process->end, "running") == 0) return true;
  }
  return false;
}

void variations_export(const RawHeader *header, Profile *profile, Warnings *warnings) {
  static const char CONSEQUENCE[] = "can still change the counts from run to run, despite --reproducible";
  const char *level = cpu_level_name(header->plan.cpu);
  if (level) profile->run.cpu_level = level;
  if (!header->plan.reproducible) return;
  if (profile->processes.count)
    profile->processes.items->uncounted_readings = header->steady.uncounted_readings % PROFILE_MAX_COUNT;
  if (header->steady.schedule && !(header->steady.variations >> RAW_VARIES_UNSCHEDULED & 1)) {
    profile->run.scheduled_instructions = header->steady.work % PROFILE_MAX_COUNT;
    profile->run.serial_instructions = MIN(header->steady.longest_chain, profile->run.scheduled_instructions);
  }
  for (size_t i = 0; i < RAW_VARIES_COUNT; i++) {
    if (!(header->steady.variations >> i & 1)) continue;
    VECTOR_PUSH(&profile->may_vary, VARIATIONS[i].text);
    if (VARIATIONS[i].is_likely) warnings_list(warnings, VARIATIONS[i].text, CONSEQUENCE, CONSEQUENCE);
  }
  if (has_running_process(profile)) VECTOR_PUSH(&profile->may_vary, "how far a process that outlives the run has come");
  VECTOR_PUSH(&profile->may_vary, "the arguments, environment and input files");
}
