// Finds what a profile lacks on disk.
#include "cli/sources.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/progress.h"
#include "import/names/reopen.h"

const Option source_options[] = {
    {"source-map", 0, OPTION_WORDS, offsetof(SourceOptions, source_map), .value = "OLD=NEW",
     .help = "sources that were built in the folder OLD are now in NEW"},
    {"debug-dir", 0, OPTION_WORDS, offsetof(SourceOptions, debug_dirs), .value = "DIR",
     .help = "another place for separate debug files and unstripped copies"},
    {0},
};

bool sources_binary_options(const Words *debug_dirs, BinaryOptions *options, Error *err) {
  *options = (BinaryOptions){.debug_dirs = debug_dirs->items, .debug_dir_count = debug_dirs->count};
  VECTOR_EACH(folder, debug_dirs) {
    struct stat status;
    int cause = stat(*folder, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    if (cause) return error_set(err, "cannot use --debug-dir %s: %s", *folder, strerror(cause));
  }
  return true;
}

void sources_note_rebuilt(const Profile *profile, Table *notes) {
  for (uint32_t i = 0; i < profile->modules.count; i++)
    if (profile->modules.items[i].has_unrun_code && reopen_is_rebuilt(profile, i))
      table_note(notes, "%s was rebuilt after this recording; this shows the build that ran",
                 profile->modules.items[i].path);
}

bool sources_coverage(Profile *profile, const SourceOptions *sources, CoverageOptions options, Coverage *coverage,
                      Table *notes, Error *err) {
  *coverage = (Coverage){0};
  if (!coverage_check_probes(profile, options.needs_lines, err)) return false;
  BinaryOptions binaries;
  if (!sources_binary_options(&sources->debug_dirs, &binaries, err)) return false;
  SymbolizeModule *modules = memory_zeroed(profile->modules.count, sizeof *modules);
  Error *causes = memory_zeroed(profile->modules.count, sizeof *causes);
  for (uint32_t i = 0; i < profile->modules.count; i++) {
    const ProfileModule *module = &profile->modules.items[i];
    modules[i].needs_unrun_code = !profile_is_probed(profile);
    modules[i].is_wanted = coverage_wants_module(profile, i, options.system) &&
                           (module->is_program || !options.filter.main_only) &&
                           (!module->has_unrun_code || (binaries.debug_dir_count && !symbolize_has_lines(profile, i)));
  }
  progress_begin("reading the code that did not run");
  bool done = symbolize(profile, modules, &binaries, err);
  for (size_t i = 0; i < profile->modules.count; i++) causes[i] = modules[i].cause;
  options.causes = causes;
  options.source_map = sources_map(sources);
  progress_begin("counting coverage");
  done = done && coverage_make(profile, &options, coverage, notes, err);
  if (done) sources_note_rebuilt(profile, notes);
  free(causes);
  free(modules);
  return done;
}
