// Forks the first process and turns it into the engine.
#include "launch/recorder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cache_folder.h"
#include "base/memory.h"
#include "launch/id_block.h"
#include "launch/locate.h"
#include "launch/probed.h"
#include "launch/process.h"
#include "launch/relay.h"
#include "raw/launch.h"

enum { STATUS_OWN_FAILURE = 125, STATUS_NOT_FOUND = 127, NS_PER_SECOND = 1000000000 };

#define IMAGES "code"  // in the user's cache
enum { MAX_IMAGES = 1000 };

Inheritance recorder_prepare(void) {
  Inheritance inheritance;
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &inheritance.signal_mask);
  // Were SIGCHLD ignored, the kernel would discard the program's status.
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance.child_action);
  process_reserve_standard_descriptors();
  return inheritance;
}

static _Noreturn void become_engine(const RunFile *file, const RecorderSettings *settings,
                                    const Inheritance *inheritance) {
  RawHeader *header = file->header;
  Launch launch = {.engine_path = header->engine_path, .raw_path = file->path, .program = settings->program};
  char **environment = launch_environment(&launch, settings->environment,
                                          memory_zeroed(launch_environment_size(&launch, settings->environment), 1));
  sigaction(SIGCHLD, &inheritance->child_action, NULL);
  sigprocmask(SIG_SETMASK, &inheritance->signal_mask, NULL);
  execve(header->engine_path, file->request.command, environment);
  snprintf(header->start_error, sizeof header->start_error, "cannot start %.800s: %s", header->engine_path,
           strerror(errno));
  header->start_status = STATUS_OWN_FAILURE;
  _exit(STATUS_OWN_FAILURE);
}

// Without one that is the user's alone, images serve only this run.
static void choose_image_folder(RawReuse *reuse) {
  char *folder = cache_folder_make(IMAGES);
  if (folder && strlen(folder) < sizeof reuse->folder) memcpy(reuse->folder, folder, strlen(folder));
  free(folder);
}

static void trim_images(const RunFile *file) {
  int64_t added = 0;
  if (pread(file->descriptor, &added, sizeof added, offsetof(RawHeader, reuse.added_bytes)) < 0 || added <= 0) return;
  char *folder = cache_folder_make(IMAGES);
  if (folder) cache_folder_trim(folder, RAW_MAX_IMAGES_BYTES, MAX_IMAGES);
  free(folder);
}

static RunFile *create_file(const RecorderSettings *settings, Error *err) {
  char *engine = locate_part("census-engine", err);
  RunFile *file = engine ? run_file_create(&settings->request, err) : NULL;
  if (file) {
    snprintf(file->header->engine_path, sizeof file->header->engine_path, "%s", engine);
    file->header->plan = *settings->plan;
    file->header->recorder = (uint64_t)getpid();
    if (settings->triggers->count) file->header->triggers = *settings->triggers;
    if (settings->tool_bytes) memcpy(file->header->tools, settings->tools, settings->tool_bytes);
    if (!settings->plan->probe) choose_image_folder(&file->header->reuse);
    if (settings->plan->reproducible) file->id_claim = id_block_claim(settings->plan, &file->header->steady.first_id);
    file->header->hot_threshold = settings->hot_threshold;
    file->header->max_paths = settings->max_paths;
  }
  free(engine);
  return file;
}

static void note_first_process(RunFile *file, pid_t pid) {
  ProcessStatus status = {0};
  process_status(pid, &status);
  file->state = (RunState){.pid = pid, .start_time = status.start_time, .rank = rank_of_this_process()};
  run_file_save_state(file);
}

// Returns the first process, or else sets err and returns -1.
static pid_t start_process(Recorder *recorder, const RecorderSettings *settings, const Inheritance *inheritance,
                           Error *err) {
  RunFile *file = recorder->file;
  if (settings->pid) {
    madvise(file->header, RAW_HEADER_BYTES, MADV_DONTFORK);
    return attach_start(&recorder->attachment, settings->pid, settings->agent, file->path, err) ? settings->pid : -1;
  }
  if (settings->agent) return probed_launch(file, settings, inheritance, err);
  pid_t pid = fork();
  if (pid == 0) {
    note_first_process(file, getpid());  // census may be killed before it can
    become_engine(file, settings, inheritance);
  }
  if (pid < 0) error_set(err, "cannot start a process: %s", strerror(errno));
  return pid;
}

bool recorder_start(Recorder *recorder, const RecorderSettings *settings, const Inheritance *inheritance, Error *err) {
  *recorder = (Recorder){.witness.socket = -1,
                         .agent = settings->agent,
                         .duration_ns = settings->duration_ns,
                         .is_quiet = settings->is_quiet};
  RunFile *file = recorder->file = create_file(settings, err);
  if (!file) return false;
  clock_gettime(CLOCK_MONOTONIC, &recorder->started);
  pid_t pid = start_process(recorder, settings, inheritance, err);
  if (pid < 0) {
    run_file_remove(file);
    run_file_close(file);
    return false;
  }
  if (settings->log_descriptor > 0) dup2(settings->log_descriptor, STDERR_FILENO);
  if (!settings->pid) process_release_descriptors(file->descriptor, file->id_claim);
  note_first_process(file, pid);

  // A copy of the mapping would keep the file locked for as long as the witness outlives census.
  madvise(file->header, RAW_HEADER_BYTES, MADV_DONTFORK);
  if (!settings->pid) recorder->witness = witness_start(pid);
  return true;
}

// Lets the processes that are left go on until they end or all wait, since that is the same place in every run. One
// that keeps working gets a second of the run's time, and one that was killed with the turn shows no progress.
static void await_stragglers(const RunFile *file) {
  enum { NAP_US = 1000, MAX_QUIET_NAPS = 2000 };
  RawSteady steady;
  uint64_t end_ns = 0, seen_ns = 0;
  for (unsigned quiet_naps = 0; quiet_naps < MAX_QUIET_NAPS; quiet_naps++, usleep(NAP_US)) {
    if (pread(file->descriptor, &steady, sizeof steady, offsetof(RawHeader, steady)) != sizeof steady) return;
    if (!end_ns) end_ns = steady.now_ns + NS_PER_SECOND;
    if (!steady.has_stragglers || steady.now_ns >= end_ns) return;
    if (steady.now_ns > seen_ns) quiet_naps = 0;
    seen_ns = steady.now_ns;
  }
}

void recorder_wait(Recorder *recorder) {
  RunState *state = &recorder->file->state;
  if (recorder->attachment.keeper)
    probed_stay_attached(recorder);
  else
    state->wait_status = relay_until_exit((pid_t)state->pid, &recorder->witness);
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  state->wall_time_ns =
      (now.tv_sec - recorder->started.tv_sec) * NS_PER_SECOND + now.tv_nsec - recorder->started.tv_nsec;
  state->has_ended = !recorder->attachment.keeper;
  run_file_save_state(recorder->file);
  witness_end(&recorder->witness);
  await_stragglers(recorder->file);
  trim_images(recorder->file);
}

int recorder_start_failure(const Recorder *recorder, Error *err) {
  if (recorder->failure.text[0]) {
    *err = recorder->failure;
    return STATUS_OWN_FAILURE;
  }
  // A program that ran may have overwritten the header or cut the file short, so the mapping is not used.
  RawHeader header;
  if (pread(recorder->file->descriptor, &header, sizeof header, 0) != sizeof header ||
      header.start_status < STATUS_OWN_FAILURE || header.start_status > STATUS_NOT_FOUND)
    return 0;
  error_set(err, "%.*s", (int)sizeof header.start_error - 1, header.start_error);
  return (int)header.start_status;
}
