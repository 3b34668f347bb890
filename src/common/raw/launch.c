// Encodes and decodes the engine's start-up request.
#include "raw/launch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/kernel.h"

#define NUMBERS "CENSUS_ENGINE="
enum { NUMBERS_BYTES = 320, LINKER_TEXT_BYTES = 64 };

static size_t count_variables(char *const *environment) {
  size_t count = 0;
  while (environment[count]) count++;
  return count;
}

size_t launch_environment_size(const Launch *launch, char *const *environment) {
  size_t size = (LAUNCH_VARIABLES + 1) * sizeof(char *) + NUMBERS_BYTES;
  size +=
      strlen(launch->raw_path) + 2 + strlen(launch->program) + 2 + 2 * strlen(launch->engine_path) + LINKER_TEXT_BYTES;
  for (; *environment; environment++) size += sizeof(char *) + strlen(*environment) + 2;
  return size;
}

static char *hide(char **text, const char *variable) {
  char *start = *text;
  *start = LAUNCH_PREFIX;
  *text = stpcpy(start + 1, variable) + 1;
  return start;
}

bool launch_is_secure(void) {
  return KERNEL(SYS_getuid) != KERNEL(SYS_geteuid) || KERNEL(SYS_getgid) != KERNEL(SYS_getegid);
}

// Two variables that lead the engine's dynamic linker to the bundled libraries. For $ORIGIN it calls readlink, which
// the program's seccomp filter may forbid, so that is only for a folder that a list of folders cannot hold.
static char *add_linker_variables(const char *engine, char **variables, char *text) {
  int length = (int)(basename(engine) - engine) - 1;
  const char *folder = strpbrk(engine, ":;$") ? "$ORIGIN" : engine;
  variables[0] = text;
  text += sprintf(text, "LD_LIBRARY_PATH=%.*s/../../lib/census", length, folder) + 1;
  variables[1] = text;
  text += sprintf(text, "LD_ORIGIN_PATH=%.*s", length, engine) + 1;       // $ORIGIN, where /proc is not mounted
  if (launch_is_secure()) *variables[0] = *variables[1] = LAUNCH_PREFIX;  // or the linker would remove them
  return text;
}

char **launch_environment(const Launch *launch, char *const *environment, void *memory) {
  char **variable = memory;
  char *text = (char *)(variable + LAUNCH_VARIABLES + count_variables(environment) + 1);
  int length = snprintf(text, NUMBERS_BYTES, NUMBERS "%" PRIu32 " %d %" PRIu64 " %" PRIu64 " %d %" PRIu64,
                        launch->previous_process, launch->descriptor, launch->signal_mask, launch->region_word,
                        launch->is_filtered, launch->image_key);
  for (const LaunchLimit *limit = launch->limits.of; limit < launch->limits.of + LAUNCH_LIMITS; limit++)
    length += snprintf(text + length, (size_t)(NUMBERS_BYTES - length), " %d %" PRIu64 " %" PRIu64, limit->set,
                       limit->soft, limit->hard);
  snprintf(text + length, (size_t)(NUMBERS_BYTES - length), " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu32 " %d",
           launch->steady.random, launch->steady.cpu_ns, launch->steady.processors, launch->steady.runner,
           launch->forbids_ticks);
  *variable++ = text;
  text += NUMBERS_BYTES;
  *variable++ = hide(&text, launch->raw_path);
  *variable++ = hide(&text, launch->program);
  text = add_linker_variables(launch->engine_path, variable, text);
  variable += 2;
  for (; *environment; environment++) *variable++ = hide(&text, *environment);
  *variable = NULL;
  return memory;
}

bool launch_parse(char *const *environment, Launch *launch) {
  if (count_variables(environment) < LAUNCH_VARIABLES || strncmp(environment[0], NUMBERS, strlen(NUMBERS)) != 0)
    return false;
  char *next = environment[0] + strlen(NUMBERS);
  launch->previous_process = (uint32_t)strtoul(next, &next, 10);
  launch->descriptor = (int)strtol(next, &next, 10);
  launch->signal_mask = strtoull(next, &next, 10);
  launch->region_word = strtoull(next, &next, 10);
  launch->is_filtered = strtoul(next, &next, 10);
  launch->image_key = strtoull(next, &next, 10);
  for (LaunchLimit *limit = launch->limits.of; limit < launch->limits.of + LAUNCH_LIMITS; limit++) {
    limit->set = strtoul(next, &next, 10);
    limit->soft = strtoull(next, &next, 10);
    limit->hard = strtoull(next, &next, 10);
  }
  launch->steady.random = strtoull(next, &next, 10);
  launch->steady.cpu_ns = strtoull(next, &next, 10);
  launch->steady.processors = strtoull(next, &next, 10);
  launch->steady.runner = (uint32_t)strtoul(next, &next, 10);
  launch->forbids_ticks = strtoul(next, &next, 10);
  launch->raw_path = environment[1] + 1;
  launch->program = environment[2] + 1;
  return true;
}
