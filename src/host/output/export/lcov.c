// An lcov tracefile: line, function and branch coverage.
#include <inttypes.h>

#include "export/covered_files.h"

// Mangled, because lcov cuts a name at its first comma.
static void add_function_record(Export *export, const char *key, uint64_t number, const ProfileFunction *function) {
  text_add_format(&export->text, "%s:%" PRIu64 ",", key, number);
  export_add_name(&export->text, function->names.symbol, ',', ';');
  text_add(&export->text, "\n");
}

static void add_functions(Export *export, const CoveredFile *file) {
  const ProfileFunction *functions = export->profile->functions.items;
  size_t hit = 0;
  VECTOR_EACH(covered, &file->functions) {
    add_function_record(export, "FN", functions[covered->function].line, &functions[covered->function]);
  }
  VECTOR_EACH(covered, &file->functions) {
    add_function_record(export, "FNDA", covered->executions, &functions[covered->function]);
    hit += covered->executions != 0;
  }
  text_add_format(&export->text, "FNF:%zu\nFNH:%zu\n", file->functions.count, hit);
}

static void add_branches(Text *text, const CoveredFile *file) {
  size_t hit = 0, block = 0;
  VECTOR_EACH(branch, &file->branches) {
    block = branch != file->branches.items && branch[-1].line == branch->line ? block + 1 : 0;
    const uint64_t directions[] = {branch->not_taken, branch->taken};
    for (size_t i = 0; i < COUNT_OF(directions); i++) {
      text_add_format(text, "BRDA:%" PRIu32 ",%zu,%zu,", branch->line, block, i);
      text_add_format(text, branch->taken || branch->not_taken ? "%" PRIu64 "\n" : "-\n", directions[i]);
      hit += directions[i] != 0;
    }
  }
  text_add_format(text, "BRF:%zu\nBRH:%zu\n", 2 * file->branches.count, hit);
}

static void add_lines(Text *text, const CoveredFile *file) {
  size_t hit = 0;
  for (const CoverageLine *line = file->lines; line < file->lines + file->line_count; line++) {
    text_add_format(text, "DA:%" PRIu32 ",%" PRIu64 "\n", line->line, line->executions);
    hit += line->executions != 0;
  }
  text_add_format(text, "LF:%zu\nLH:%zu\n", file->line_count, hit);
}

bool export_lcov(Export *export, Error *err) {
  (void)err;
  CoveredFiles files = covered_files_make(export);
  VECTOR_EACH(file, &files) {
    text_add(&export->text, "TN:\nSF:");
    text_add_escaped(&export->text, file->path);
    text_add(&export->text, "\n");
    add_functions(export, file);
    add_branches(&export->text, file);
    add_lines(&export->text, file);
    text_add(&export->text, "end_of_record\n");
    export_drain(export);
  }
  covered_files_free(&files);
  return true;
}
