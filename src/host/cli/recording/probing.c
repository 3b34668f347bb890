// Reads the options of probes.
#include "cli/recording/probing.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/message.h"
#include "launch/locate.h"
#include "probe/attach/attach.h"
#include "probe/rewrite/rewrite.h"

enum { NS_PER_SECOND = 1000000000, MAX_SECONDS = 1000000000 };

const Option attach_options[] = {
    {"pid", 0, OPTION_TEXT, offsetof(AttachOptions, pid), .value = "PID",
     .help = "attach to a running process, until Ctrl-C; it then goes on with its original code"},
    {"duration", 0, OPTION_TEXT, offsetof(AttachOptions, duration), .value = "SECONDS",
     .help = "detach after this long"},
    {0},
};

static bool read_target(Probing *probing, const AttachOptions *options, Error *err) {
  uint64_t pid = 0;
  if (options->pid && (!options_parse_number(options->pid, &pid) || !pid || pid > INT_MAX))
    return error_set(err, "--pid: '%s' is not a process id", options->pid);
  probing->pid = (pid_t)pid;
  if (!options->duration) return true;
  if (!pid) return error_set(err, "--duration says when to detach, so it needs --pid");
  char *end;
  double seconds = strtod(options->duration, &end);
  if (end == options->duration || (*end && strcmp(end, "s") != 0) || !(seconds >= 0 && seconds <= MAX_SECONDS))
    return error_set(err, "--duration needs a number of seconds, as in 10 or 0.5, not '%s'", options->duration);
  probing->duration_ns = (uint64_t)(seconds * NS_PER_SECOND) + 1;
  return true;
}

bool probing_open(Probing *probing, const RecordingPlan *plan, const AttachOptions *options, Error *err) {
  *probing = (Probing){.is_on = plan->probe};
  if (!read_target(probing, options, err)) return false;
  if (!probing->is_on) return true;
  probing->wishes = (ProbeWishes){.coverage = plan->coverage, .watches_process = !probing->pid};
  char *path = locate_part("census-agent", err);
  bool is_read = path && agent_image_read(path, &probing->image, err);
  free(path);
  return is_read;
}

char *probing_find_program(const char *pid, Error *err) {
  Probing target = {0};
  if (!read_target(&target, &(AttachOptions){.pid = pid}, err)) return NULL;
  if (!attach_check(target.pid, err)) {
    error_prefix(err, "cannot attach to process %d", target.pid);
    return NULL;
  }
  char link[32], program[PATH_MAX] = "";
  (void)snprintf(link, sizeof link, "/proc/%d/exe", target.pid);
  (void)!readlink(link, program, sizeof program - 1);
  return memory_format("%s", program);
}

bool probing_check_program(const Probing *probing, const char *program, Error *err) {
  if (!rewrite_is_done(program)) return true;
  if (probing->is_on)
    return error_set(err, "%s is already instrumented; run it by itself, or probe the original", program);
  message_warn("the program is already instrumented, so its probes are counted too; record the original");
  return true;
}

bool probing_watches(const Probing *probing, const char *path) {
  const char *name = basename(path);
  bool is_loader = strncmp(name, "ld-", 3) == 0;
  bool is_libc = strncmp(name, "libc.so", 7) == 0 || strncmp(name, "libc-", 5) == 0 || strstr(name, "musl");
  return (probing->wishes.watches_loader && is_loader) || is_libc;
}
