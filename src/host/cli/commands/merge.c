// census merge: one profile from many, with each kept as a rank.
#include "compare/merge/merge.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/format/fields.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/recording/conclude.h"
#include "cli/recording/summary.h"
#include "cli/result_file.h"
#include "views/report.h"

typedef struct {
  Words inputs;
  SaveOptions save;
} Settings;

static const Option input_options[] = {
    {"input", 'i', OPTION_WORDS, offsetof(Settings, inputs), .value = "FILE", .help = "the same as an operand"},
    {0},
};

static void print_across_ranks(const Profile *profile) {
  Table table;
  Error err;
  if (!report_make(profile, &(ReportOptions){.by = "rank", .is_brief = true}, &table, &err)) return;
  Text text = {0};
  field_add_figures(&text, &table);
  message_print("merged %.*s", (int)strcspn(text_string(&text), "\n"), text_string(&text));
  VECTOR_FREE(&text);
  table_free(&table);
}

static bool save(const Profile *profile, const Destination *destination, bool quiet, Error *err) {
  if (!destination_write(destination, profile, err)) return false;
  progress_end();
  if (quiet) {
    summary_print_warnings(profile);
    return true;
  }
  print_across_ranks(profile);
  Output summary = summary_draft(profile, destination->previous ? destination->name : NULL);
  output_close(&summary);
  return true;
}

// So that a mistyped name is found before the work begins.
static bool all_exist(const Words *files, Error *err) {
  VECTOR_EACH(file, files) {
    if (access(*file, F_OK) != 0 && errno == ENOENT) return error_set(err, "%s does not exist", *file);
  }
  return true;
}

static bool differ_in_digits_alone(const char *left, const char *right) {
  for (;; left++, right++) {
    left += strspn(left, "0123456789");
    right += strspn(right, "0123456789");
    if (*left != *right || !*left) return *left == *right;
  }
}

static int compare_names(const void *left, const void *right) {
  return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

// A shell puts run.10 before run.2, and profiles without a rank are numbered in order.
static Profile *merge_in_order(const Words *files, const char *output, Error *err) {
  Words sorted = {0};
  const char *replaced = NULL;
  Error ignored;
  bool are_numbered = true;
  VECTOR_EACH(file, files) {
    VECTOR_PUSH(&sorted, *file);
    if (!result_file_spares(output, *file, &ignored)) replaced = *file;
    are_numbered &= differ_in_digits_alone(*file, files->items[0]);
  }
  if (are_numbered) VECTOR_SORT(&sorted, compare_names);
  Profile *profile = merge_files(sorted.items, sorted.count, (MergeOptions){.replaced = replaced}, err);
  VECTOR_FREE(&sorted);
  return profile;
}

static int merge(const SaveOptions *options, const Words *files, Error *err) {
  if (!options->output) {
    error_set(err, "name the merged profile with -o, as in: census merge -o all.data run.*.data");
    return STATUS_ERROR;
  }
  Destination destination;
  Profile *profile = NULL;
  if (conclude_check_output(options, NULL, &destination, err) && all_exist(files, err)) {
    if (!options->quiet) progress_begin("merging the profiles");
    VECTOR_EACH(file, files) destination_keep_private(*file);
    profile = merge_in_order(files, destination.path, err);
  }
  bool done = profile && save(profile, &destination, options->quiet, err);
  profile_free(profile);
  destination_free(&destination);
  return done ? STATUS_OK : STATUS_ERROR;
}

static int run(const void *context, const Words *operands, Error *err) {
  const Settings *settings = context;
  Words files = {0};
  VECTOR_EACH(file, &settings->inputs) VECTOR_PUSH(&files, *file);
  VECTOR_EACH(file, operands) VECTOR_PUSH(&files, *file);
  if (!files.count) error_set(err, "missing operand; use: census merge [options] FILE ...");
  int status = files.count ? merge(&settings->save, &files, err) : STATUS_ERROR;
  VECTOR_FREE(&files);
  return status;
}

const Command merge_command = {
    .name = "merge",
    .summary = "add profiles up, and keep each as a rank",
    .operands = "FILE ...",
    .description =
        "Writes one profile whose counts are the sums of the files'. Each file becomes a rank, with the "
        "number that mpirun or srun gave it, or else the lowest that is free. `census report` then shows "
        "the minimum, mean and maximum across ranks, and --rank chooses some of them.",
    .examples = (const Example[]){{"merge -o all.data run.*.data", "after `mpirun census record -o run.%r.data ...`"},
                                  {"merge -o suite.data tests/*.data", "one profile of a test suite, for `coverage`"},
                                  {"merge -o all.data all.data late.data", "add to a merged profile"},
                                  {0}},
    .groups = (const OptionGroup[]){{"Files", input_options, 0}, {NULL, save_options, offsetof(Settings, save)}, {0}},
    .settings_size = sizeof(Settings),
    .max_operands = SIZE_MAX,
    .run = run,
};
