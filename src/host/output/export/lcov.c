// An lcov tracefile: line, function and branch coverage.
//
// lcov 2 refuses a file in which these disagree, as they do in optimised code. A function must start on a listed line,
// is taken to reach to the next function, and must have run exactly if a line in that range did. A line with branches
// must have run exactly if one of them did. So each is listed on the nearest line where that holds. The record that
// would give a function's last line is of no use, since lcov 1 takes that number for the name.
#include <inttypes.h>

#include "base/search.h"
#include "export/covered_files.h"

// A function or a branch, and the line that it is listed on.
typedef struct {
  size_t place;  // in the file's lines, or NOWHERE
  size_t order;
  uint64_t executions;
  const char *symbol;
  const CoverageBranch *branch;
} Entry;

typedef VECTOR(Entry) Entries;

#define NOWHERE SIZE_MAX

static int compare_entries(const void *left_item, const void *right_item) {
  const Entry *left = left_item, *right = right_item;
  if (left->place != right->place) return left->place < right->place ? -1 : 1;
  return (left->order > right->order) - (left->order < right->order);
}

// Sorts by line. Returns how many had none, and are dropped.
static size_t settle(Entries *entries) {
  VECTOR_SORT(entries, compare_entries);
  size_t count = entries->count;
  while (entries->count && entries->items[entries->count - 1].place == NOWHERE) entries->count--;
  return count - entries->count;
}

// The first listed line from this one on; else the last.
static size_t place_of(const CoveredFile *file, uint32_t line) {
  return SEARCH(i, 0, file->line_count - 1, file->lines[i].line < line);
}

// For each line, the first from there on that fits; else the last that does; else NOWHERE. The caller frees them.
static size_t *nearest_places(const CoveredFile *file, const bool *fits) {
  size_t *places = memory_zeroed(file->line_count, sizeof *places), next = NOWHERE;
  for (size_t i = 0; i < file->line_count; i++)
    if (fits[i]) next = i;
  for (size_t i = file->line_count; i--;) places[i] = next = fits[i] ? i : next;
  return places;
}

// Where lines that ran follow an unrun function, the inlined function that they belong to ends its range. If there is
// none, as after an unrun lambda, it joins the function before it that ran; or the next; or goes after all that ran.
static void end_unrun_ranges(const CoveredFile *file, Entries *entries) {
  const CoverageInline **starts = memory_zeroed(file->line_count, sizeof(CoverageInline *));
  VECTOR_EACH(inlined, &file->inlined) starts[place_of(file, inlined->line)] = inlined;
  VECTOR(size_t) displaced = {0};
  size_t end = entries->count, first_run = NOWHERE, refuge = NOWHERE;
  for (size_t place = file->line_count; place--;) {
    if (file->lines[place].executions) first_run = place;
    if (first_run == NOWHERE && refuge == NOWHERE) refuge = place;
    size_t count = 0;
    bool ran = false;
    for (; end && entries->items[end - 1].place == place; count++) ran |= entries->items[--end].executions != 0;
    if (!count) continue;
    const CoverageInline *inlined = first_run == NOWHERE ? NULL : starts[first_run];
    if (first_run != NOWHERE && !ran && !inlined) {
      while (count--) VECTOR_PUSH(&displaced, end + count);
      continue;
    }
    if (inlined && !ran) {
      Entry entry = {first_run, entries->count, inlined->executions, .symbol = inlined->symbol};
      VECTOR_PUSH(entries, entry);
    }
    if (first_run != NOWHERE) refuge = ran ? place : first_run;
    while (displaced.count) entries->items[displaced.items[--displaced.count]].place = refuge;
    first_run = NOWHERE;
  }
  VECTOR_EACH(index, &displaced) entries->items[*index].place = refuge;
  VECTOR_FREE(&displaced);
  free(starts);
}

// Mangled, because lcov cuts a name at its first comma.
static void add_function_record(Text *text, const char *key, uint64_t number, const char *symbol) {
  text_add_format(text, "%s:%" PRIu64 ",", key, number);
  export_add_name(text, symbol, ',', ';');
  text_add(text, "\n");
}

// These two return how many they left out.
static size_t add_functions(Export *export, const CoveredFile *file, const size_t *run_places) {
  Text *text = &export->text;
  Entries entries = {0};
  VECTOR_EACH(covered, &file->functions) {
    const ProfileFunction *function = &export->profile->functions.items[covered->function];
    size_t place = place_of(file, function->line);
    Entry entry = {covered->executions ? run_places[place] : place, entries.count, covered->executions,
                   .symbol = function->names.symbol};
    VECTOR_PUSH(&entries, entry);
  }
  size_t left_out = settle(&entries), hit = 0;
  end_unrun_ranges(file, &entries);
  left_out += settle(&entries);
  VECTOR_EACH(entry, &entries) add_function_record(text, "FN", file->lines[entry->place].line, entry->symbol);
  VECTOR_EACH(entry, &entries) {
    add_function_record(text, "FNDA", entry->executions, entry->symbol);
    hit += entry->executions != 0;
  }
  text_add_format(text, "FNF:%zu\nFNH:%zu\n", entries.count, hit);
  VECTOR_FREE(&entries);
  return left_out;
}

static Entries place_branches(const CoveredFile *file, const size_t *run_places) {
  Entries entries = {0};
  bool *takes_unreached = memory_zeroed(file->line_count, sizeof(bool));
  for (size_t i = 0; i < file->line_count; i++) takes_unreached[i] = !file->lines[i].executions;
  VECTOR_EACH(branch, &file->branches) {
    Entry entry = {place_of(file, branch->line), entries.count, branch->taken + branch->not_taken, .branch = branch};
    if (entry.executions) entry.place = run_places[entry.place];
    if (entry.executions && entry.place != NOWHERE) takes_unreached[entry.place] = true;
    VECTOR_PUSH(&entries, entry);
  }
  size_t *places = nearest_places(file, takes_unreached);
  VECTOR_EACH(entry, &entries) if (!entry->executions) entry->place = places[entry->place];
  free(places);
  free(takes_unreached);
  return entries;
}

static size_t add_branches(Text *text, const CoveredFile *file, const size_t *run_places) {
  Entries entries = place_branches(file, run_places);
  size_t left_out = settle(&entries), hit = 0, block = 0;
  VECTOR_EACH(entry, &entries) {
    block = entry != entries.items && entry[-1].place == entry->place ? block + 1 : 0;
    const uint64_t directions[] = {entry->branch->not_taken, entry->branch->taken};
    for (size_t i = 0; i < COUNT_OF(directions); i++) {
      text_add_format(text, "BRDA:%" PRIu32 ",%zu,%zu,", file->lines[entry->place].line, block, i);
      text_add_format(text, entry->executions ? "%" PRIu64 "\n" : "-\n", directions[i]);
      hit += directions[i] != 0;
    }
  }
  text_add_format(text, "BRF:%zu\nBRH:%zu\n", 2 * entries.count, hit);
  VECTOR_FREE(&entries);
  return left_out;
}

static size_t add_functions_and_branches(Export *export, const CoveredFile *file) {
  bool *ran = memory_zeroed(file->line_count, sizeof *ran);
  for (size_t i = 0; i < file->line_count; i++) ran[i] = file->lines[i].executions != 0;
  size_t *run_places = nearest_places(file, ran), left_out = add_functions(export, file, run_places);
  left_out += add_branches(&export->text, file, run_places);
  free(run_places);
  free(ran);
  return left_out;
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
  size_t left_out = 0;
  VECTOR_EACH(file, &files) {
    text_add(&export->text, "TN:\nSF:");
    text_add_escaped(&export->text, file->path);
    text_add(&export->text, "\n");
    left_out += add_functions_and_branches(export, file);
    add_lines(&export->text, file);
    text_add(&export->text, "end_of_record\n");
    export_drain(export);
  }
  if (left_out)
    table_note(export->notes,
               "%zu functions and branches are left out, since lcov would refuse them on any line of their files; "
               "cobertura has them",
               left_out);
  covered_files_free(&files);
  return true;
}
