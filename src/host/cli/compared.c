// Finds and reads the runs that an operand names.
#include "cli/compared.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/progress.h"
#include "compare/diff/soundness.h"
#include "compare/gate/baseline.h"
#include "compare/pace/pace.h"
#include "import/malloc_tuning.h"
#include "launch/run_file.h"
#include "profile/store/timeline.h"

const Option store_options[] = {
    {"store", 0, OPTION_TEXT, 0, .value = "DIR",
     .help = "where profiles are stored by commit (default: CENSUS_STORE, or `census` in the git directory)"},
    {0},
};

const Option size_options[] = {
    {"param", 0, OPTION_TEXT, offsetof(SizeOptions, param), .value = "NAME",
     .help = "the `record --param` that is the size (default: the one that varies)"},
    {"argument", 0, OPTION_TEXT, offsetof(SizeOptions, argument), .value = "NAME",
     .help = "the argument, from `record --args`, that is the size (default: each function's most telling one)"},
    {0},
};

const Option fixed_work_options[] = {
    {"fixed-work", 0, OPTION_FLAG, 0, .help = "the work is the same in every run, though the clock seems to decide it"},
    {0},
};

bool compared_is_profile(const char *name) {
  struct stat status;
  if (stat(name, &status) != 0 || !S_ISREG(status.st_mode)) return false;
  char start[sizeof RAW_MAGIC] = "";
  int descriptor = open(name, O_RDONLY | O_CLOEXEC);
  bool is_profile =
      read(descriptor, start, sizeof start - 1) > 0 &&
      (strcmp(start, "SQLite format 3") == 0 || strncmp(start, RAW_MAGIC_STEM, strlen(RAW_MAGIC_STEM)) == 0);
  close(descriptor);
  return is_profile;
}

static bool has_baseline(const Compared *side) { return !side->runs.count && side->costs; }

static bool read_profile(Compared *side, const char *path, const char *name, Error *err) {
  Profile *profile = profile_read(path, err);
  if (profile) VECTOR_PUSH(&side->runs, (GrowthRun){profile, arena_string(&side->arena, name)});
  return profile != NULL;
}

static int is_data_file(const struct dirent *entry) { return fnmatch("*.data", entry->d_name, FNM_PERIOD) == 0; }

static bool read_folder(Compared *side, const char *folder, Error *err) {
  struct dirent **entries;
  int count = scandir(folder, &entries, is_data_file, versionsort);
  if (count < 0) return error_set(err, "cannot read %s: %s", folder, strerror(errno));
  bool done = count || error_set(err, "%s is a folder with no profile named *.data", folder);
  for (int i = 0; i < count; i++) {
    char *path = memory_format("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", entries[i]->d_name);
    done = done && read_profile(side, path, path, err);
    free(path);
    free(entries[i]);
  }
  free(entries);
  return done;
}

static const char *program_of(const Compared *side) {
  const ProfileTexts *command = &side->runs.items[side->runs.count - 1].profile->command;
  return command->count ? basename(command->items[0]) : "";
}

static bool read_from_timeline(Compared *side, const char *operand, const Timeline *timeline, const char *name,
                               const Compared *other, Error *err) {
  char *usual = !name && other && other->runs.count ? store_usual_name(other->runs.items->profile) : NULL;
  const TimelinePoint *point = timeline_find(timeline, name ? name : usual, name != NULL, err);
  bool is_guessed = usual && point && strcmp(usual, point->entry->name) != 0;
  if (is_guessed || (point && point->commit != timeline->history.commits.items))
    error_set(&side->note, "%s is the profile '%s' of %.*s (%s), the nearest that is stored", operand,
              point->entry->name, GIT_SHORT_ID, point->commit->id, point->commit->subject);
  free(usual);
  if (!point || !read_profile(side, point->entry->path, operand, err)) return false;
  return !is_guessed || strcmp(program_of(side), program_of(other)) == 0 ||
         error_set(err, "only a profile of %s is stored, and none of %s; to compare with it, write '%s:%s'",
                   program_of(side), program_of(other), operand, point->entry->name);
}

static bool read_stored(Compared *side, const char *operand, const char *folder, const Compared *other, Error *err) {
  char *name = arena_string(&side->arena, operand + 1), *revision = strsep(&name, ":");
  Store store;
  Timeline timeline = {0};
  bool done = store_open(&store, folder, err) && store_read_entries(&store, err) &&
              timeline_make(&store, *revision ? revision : "HEAD", &timeline, err) &&
              read_from_timeline(side, operand, &timeline, name, other, err);
  timeline_free(&timeline);
  store_close(&store);
  return done || error_prefix(err, "%s", operand);
}

bool compared_read(Compared *side, const char *name, const char *store, const Compared *other, Error *err) {
  malloc_tuning_apply();
  progress_begin("reading the profiles");
  if (has_baseline(side)) return error_set(err, "a baseline stands alone, so %s cannot follow it", name);
  struct stat status;
  bool exists = stat(name, &status) == 0;
  if (!exists && name[0] == '@') return read_stored(side, name, store, other, err);
  if (exists && S_ISDIR(status.st_mode)) return read_folder(side, name, err);
  if (!exists || compared_is_profile(name) || side->runs.count) return read_profile(side, name, name, err);
  side->costs = &side->plain;
  if (!baseline_read(name, side->costs, err)) return false;
  side->total = (Total){instructions_metric->name, costs_run(side->costs)->instructions};
  return true;
}

bool compared_is_sound(const Compared *side, int exit_status, Error *why) {
  VECTOR_EACH(run, &side->runs)
  if (!run_is_sound(run->profile, exit_status, why)) return error_prefix(why, "%s", run->name);
  return true;
}

bool compared_add_up(Compared *side, const Filter *filter, const SizeOptions *sizes, bool fits_calls, Error *err) {
  if (!side->runs.count) {
    side->costs = &side->plain;
    return !filter->benchmark || costs_keep_benchmarks(side->costs, filter->benchmark, err);
  }
  progress_begin("adding up the counts");
  const Profile *first = side->runs.items->profile;
  if (side->runs.count == 1 && !(fits_calls && growth_has_arguments(first))) {
    side->costs = &side->plain;
    return costs_make(first, filter, side->costs, err) || error_prefix(err, "%s", side->runs.items->name);
  }
  Filter scopes = costs_scope_filter(filter);
  side->growth = growth_new((GrowthOptions){sizes->param, sizes->argument, scopes});
  side->costs = &side->growth.costs;
  VECTOR_EACH(run, &side->runs) growth_add(&side->growth, run->profile, run->name);
  return growth_finish(&side->growth, err) ||
         (side->runs.count > 1 && error_prefix(err, "several profiles are taken as sizes"));
}

static bool find_pace(Compared *side, const Filter *filter, Pace *pace, Error *err) {
  Filter scopes = costs_scope_filter(filter);
  *pace = (Pace){side->total.value, side->costs->clock_readings, .own_readings = side->costs->own_clock_readings};
  VECTOR_EACH(run, &side->runs) {
    Table notes = {0};
    Selection selection;
    Pace own = {0};
    bool is_fixed = selection_make(run->profile, &scopes, false, &selection, &notes, err) &&
                    pace_is_fixed(run->profile, selection.scopes, &own, err);
    selection_free(&selection);
    table_free(&notes);
    if (!is_fixed) return error_prefix(err, "%s", run->name);
    if (run->profile == side->costs->profile) *pace = own;
  }
  side->costs->clock_readings = pace->readings;
  side->costs->own_clock_readings = pace->own_readings;
  return true;
}

bool compared_is_fixed_work(Compared *old, Compared *new, const Filter *filter, Error *err) {
  Pace before = {0}, after;
  if (find_pace(new, filter, &after, err) && (!old || find_pace(old, filter, &before, err)) &&
      pace_is_kept(before, after, err))
    return true;
  error_append(err, ". If the work is in fact fixed, add --fixed-work");
  return error_prefix(err, "the clock decided how much work was done, so counts say nothing of speed");
}

bool compared_pair(Compared *old, Compared *new, const Filter *filter, Comparison *comparison, Table *table,
                   Error *err) {
  progress_begin("comparing");
  *comparison = comparison_make(old->costs, new->costs);
  const Compared *sides[] = {old, new};
  for (Side side = 0; side < SIDE_COUNT; side++) {
    const RunCosts *costs = sides[side]->costs;
    if (sides[side]->note.text[0]) table_note(table, "%s", sides[side]->note.text);
    if (costs_run(costs) && !costs->profile && !costs->items[LEVEL_FUNCTION].count &&
        (filter->focus_count || filter->ignore_count || filter->main_only))
      return error_set(err, "the %s run is a baseline that lists no functions, so none can be left out",
                       side_name(side));
  }
  return comparison_filter(comparison, filter, table, err);
}

Envelope compared_envelope(const Compared *side, Total totals[VIEW_MAX_TOTALS]) {
  const RunCosts *costs = side->costs;
  if (side->runs.count) return view_envelope(costs ? costs->profile : side->runs.items->profile, totals);
  return (Envelope){.command = costs->command.items,
                    .command_count = costs->command.count,
                    .complete = true,
                    .totals = &side->total,
                    .total_count = side->total.value != 0};
}

void compared_free(Compared *side) {
  growth_free(&side->growth);
  costs_free(&side->plain);
  VECTOR_EACH(run, &side->runs) profile_free((Profile *)run->profile);
  VECTOR_FREE(&side->runs);
  arena_free(&side->arena);
}
