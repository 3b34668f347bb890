// Imports a run and saves its profile.
#include "cli/recording/conclude.h"

#include <inttypes.h>
#include <string.h>

#include "base/job.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/recording/summary.h"
#include "launch/runs.h"

const Option save_options[] = {
    {"output", 'o', OPTION_TEXT, offsetof(SaveOptions, output), .value = "FILE",
     .help = "where to write the profile; an earlier one is kept as FILE.old. %p is census's pid, and %r the MPI or "
             "Slurm rank",
     .brief = "where to write the profile"},
    {"force", 0, OPTION_FLAG, offsetof(SaveOptions, force), .help = "replace a file that is not a profile"},
    {"quiet", 'q', OPTION_FLAG, offsetof(SaveOptions, quiet), .help = "print no summary, only warnings",
     .brief = "print no summary"},
    {0},
};

bool conclude_check_output(const SaveOptions *options, const char *usual, Destination *destination, Error *err) {
  *destination = (Destination){0};
  char *name = options->output ? destination_expand(options->output, err) : memory_format("%s", usual);
  const char *kept_suffix = options->kept_suffix ? options->kept_suffix : ".old";
  bool usable = name && destination_check(name, kept_suffix, options->force, destination, err);
  free(name);
  return usable;
}

Importer *conclude_open_importer(const RunFile *file, bool is_own, Error *err) {
  ImportOptions options = {.compacts = is_own, .debug_dirs = (const char *const *)file->request.debug_dirs};
  while (options.debug_dirs[options.debug_dir_count]) options.debug_dir_count++;
  return import_open(file->path, &options, err);
}

static void add_rank(Profile *profile, const Rank *rank) {
  char *host = arena_allocate(&profile->arena, sizeof rank->host);
  memcpy(host, rank->host, sizeof rank->host - 1);
  ProfileRank row = profile_rank_of_run(&profile->run);
  row.number = rank->number;
  row.job_size = rank->job_size;
  row.host = host;
  VECTOR_PUSH(&profile->ranks, row);
  VECTOR_EACH(process, &profile->processes) process->rank = rank->number;
}

Profile *conclude_import(Importer *importer, const RunFile *file) {
  ImportRun run = {
      .command = file->request.command,
      .options = file->request.options,
      .has_ended = file->state.has_ended,
      .wait_status = file->state.wait_status,
      .wall_time_ns = file->state.wall_time_ns,
  };
  Profile *profile = import_finish(importer, &run);
  if (file->state.rank.is_launched) add_rank(profile, &file->state.rank);
  return profile;
}

// What is done while the profile is written.
typedef struct {
  Importer *importer;
  const Profile *profile;
  const char *name;
  bool quiet;
  Output summary;
} SideWork;

static void do_side_work(void *argument) {
  SideWork *work = argument;
  if (!work->quiet) work->summary = summary_draft(work->profile, work->name);
  import_save_caches(work->importer);
}

// The process is about to exit, which frees memory far more quickly than free does.
bool conclude_save(Importer *importer, const RunFile *file, const Destination *destination, bool quiet, Error *err) {
  if (!quiet) progress_begin("reading symbols and counts");
  Profile *profile = conclude_import(importer, file);
  if (!quiet) progress_begin("writing the profile");
  import_lend_paths(importer, profile);
  SideWork work = {importer, profile, destination->previous ? destination->name : NULL, .quiet = quiet};
  Job job;
  job_start(&job, do_side_work, &work, true);
  bool saved = destination_write(destination, profile, err);
  job_finish(&job);
  progress_end();
  if (saved && !quiet) output_close(&work.summary);
  if (saved && quiet) summary_print_warnings(profile);
  return saved;
}

bool conclude_run(const RunFile *file, const SaveOptions *options, const char *usual_output, Error *err) {
  Destination destination;
  Importer *importer =
      conclude_check_output(options, usual_output, &destination, err) ? conclude_open_importer(file, false, err) : NULL;
  bool saved = importer && conclude_save(importer, file, &destination, options->quiet, err);
  destination_free(&destination);
  return saved;
}

void conclude_mention_waiting(void) {
  RunList runs = runs_list();
  uint64_t count = 0, bytes = 0;
  VECTOR_EACH(run, &runs) {
    if (!runs_seems_abandoned(run)) continue;
    count++;
    bytes += run->disk_bytes;
  }
  runs_free(&runs);
  if (count)
    message_print("%" PRIu64
                  " more to recover in %s (%.1f MB); run 'census recover', or add --list, --all or --discard",
                  count, run_file_folder(), (double)bytes / 1e6);
}
