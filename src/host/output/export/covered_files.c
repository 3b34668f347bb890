// Sorts coverage into files.
#include "export/covered_files.h"

#include <string.h>
#include <sys/param.h>

#include "views/coverage/keys.h"

typedef struct {
  const Profile *profile;
  CoveredFile **by_index;  // for each of the profile's files; NULL if it has no lines
  Keys keys;
  Map numbers;  // by key: an index plus one, in its file's functions or branches
} Sorter;

static CoveredFile *file_at(const Sorter *sorter, uint32_t file) {
  return file == PROFILE_NONE ? NULL : sorter->by_index[file];
}

static void add_function(Sorter *sorter, CoverageFunction function) {
  CoveredFile *file = file_at(sorter, sorter->profile->functions.items[function.function].file);
  if (!file) return;
  // A region can begin after a function was entered, and an inlined copy is not entered at all.
  function.executions = MAX(function.executions, function.ratios.of[MEASURE_FUNCTIONS].covered);
  uint64_t key = key_of_function(&sorter->keys, function.function), number = map_get(&sorter->numbers, key);
  if (number) {
    file->functions.items[number - 1].executions += function.executions;
    return;
  }
  VECTOR_PUSH(&file->functions, function);
  map_put(&sorter->numbers, key, file->functions.count);
}

static void add_inlined(Sorter *sorter, const CoverageInline *inlined) {
  CoveredFile *file = file_at(sorter, inlined->file);
  if (file && !map_get(&sorter->numbers, key_of_symbol(&sorter->keys, inlined->file, inlined->symbol)))
    VECTOR_PUSH(&file->inlined, *inlined);
}

static void add_branch(Sorter *sorter, const CoverageBranch *branch) {
  CoveredFile *file = file_at(sorter, branch->file);
  if (!file) return;
  ListedInstruction instruction = {.address = branch->address, .function = branch->function};
  uint64_t key = key_of_code(&sorter->keys, &instruction, KEY_TAKEN) + branch->file;
  uint64_t number = map_get(&sorter->numbers, key);
  if (number) {
    file->branches.items[number - 1].taken += branch->taken;
    file->branches.items[number - 1].not_taken += branch->not_taken;
    return;
  }
  VECTOR_PUSH(&file->branches, *branch);
  map_put(&sorter->numbers, key, file->branches.count);
}

static int compare_branches(const void *left_item, const void *right_item) {
  const CoverageBranch *left = left_item, *right = right_item;
  if (left->line != right->line) return left->line < right->line ? -1 : 1;
  if (left->function != right->function) return left->function < right->function ? -1 : 1;
  return (left->address > right->address) - (left->address < right->address);
}

static void note_if_escaped(Export *export, const char *path) {
  Text shown = {0};
  text_add_escaped(&shown, path);
  if (shown.count != strlen(path))
    table_note(export->notes, "readers will not find %s, whose name has to be escaped; rename it or use --source-map",
               path);
  VECTOR_FREE(&shown);
}

static CoveredFiles split_lines(Export *export) {
  const Coverage *coverage = export->options->coverage;
  CoveredFiles files = {0};
  VECTOR_EACH(line, &coverage->lines) {
    if (!files.count || line[-1].file != line->file) {
      char *path = source_map_apply(&export->options->source_map, profile_file_path(export->profile, line->file));
      VECTOR_PUSH(&files, (CoveredFile){arena_string(&export->notes->arena, path), &coverage->files[line->file],
                                        .lines = line});
      note_if_escaped(export, path);
      free(path);
    }
    files.items[files.count - 1].line_count++;
  }
  return files;
}

CoveredFiles covered_files_make(Export *export) {
  const Profile *profile = export->profile;
  const Coverage *coverage = export->options->coverage;
  CoveredFiles files = split_lines(export);
  Sorter sorter = {profile, memory_zeroed(profile->files.count, sizeof(CoveredFile *)), .keys = keys_new(profile)};
  VECTOR_EACH(file, &files) sorter.by_index[file->lines->file] = file;
  VECTOR_EACH(function, &coverage->functions) add_function(&sorter, *function);
  VECTOR_EACH(inlined, &coverage->inlined) add_inlined(&sorter, inlined);
  VECTOR_EACH(branch, &coverage->branches) add_branch(&sorter, branch);
  VECTOR_EACH(file, &files) VECTOR_SORT(&file->branches, compare_branches);
  map_free(&sorter.numbers);
  keys_free(&sorter.keys);
  free(sorter.by_index);
  return files;
}

void covered_files_free(CoveredFiles *files) {
  VECTOR_EACH(file, files) {
    VECTOR_FREE(&file->functions);
    VECTOR_FREE(&file->branches);
    VECTOR_FREE(&file->inlined);
  }
  VECTOR_FREE(files);
}
