// The lines that one function has in one file are aligned as a text diff would, but by their code, calls and
// costs, since a profile holds no source text.
#include "compare/diff/line_changes.h"

#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "compare/diff/anchors.h"
#include "compare/diff/identity.h"

// Above this many pairs of lines, a function's lines are paired by their distance from its first.
enum { MAX_ALIGNMENT_CELLS = 1 << 22 };
enum { GRADES = 16 };

// Lines of one function, file and anchor.
typedef struct {
  const CostLine *lines;
  size_t count;
} Span;

typedef struct {
  LineChanges list;
  bool has_cost[SIDE_COUNT];  // in its lines
  bool with_same;
} Changes;

typedef struct {
  const CostPair *function;
  Span old, new;
  Changes *changes;
} Alignment;

static void add(const Alignment *alignment, const CostLine *old, const CostLine *new) {
  const CostItem *function = alignment->function->of[SIDE_OLD];
  Changes *changes = alignment->changes;
  bool is_old_unknown = cost_item_ran(function) && !(function->has_lines && changes->has_cost[SIDE_OLD]);
  LineChange change = {
      alignment->function,
      {old, new},
      is_old_unknown,
      {old && changes->has_cost[SIDE_OLD] ? old->value : 0, new && changes->has_cost[SIDE_NEW] ? new->value : 0}};
  uint64_t value = change.values[SIDE_NEW];
  if (change.values[SIDE_OLD] != value || (value && changes->with_same)) VECTOR_PUSH(&changes->list, change);
}

static void align_by_shift(const Alignment *alignment, int64_t shift) {
  Span old = alignment->old, new = alignment->new;
  for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
    int64_t ahead = i == old.count ? 1 : j == new.count ? -1 : old.lines[i].line + shift - new.lines[j].line;
    add(alignment, ahead <= 0 ? &old.lines[i] : NULL, ahead >= 0 ? &new.lines[j] : NULL);
    i += ahead <= 0;
    j += ahead >= 0;
  }
}

static bool same_distance(Span old, size_t i, size_t from_i, Span new, size_t j, size_t from_j) {
  return from_i < old.count &&
         from_j < new.count &&old.lines[i].line - old.lines[from_i].line == new.lines[j].line - new.lines[from_j].line;
}

// From 0 to GRADES.
static uint32_t nearness(uint64_t left, uint64_t right) {
  return left == right ? GRADES : (uint32_t)(GRADES * (double)MIN(left, right) / (double)MAX(left, right));
}

static bool same_callees(const CostLine *old, const CostLine *new) {
  return old->callees && old->callees == new->callees;
}

// How alike two lines are; 0 if they should not be paired.
static uint32_t likeness(Span old, size_t i, Span new, size_t j) {
  uint32_t score =
      24 * same_callees(&old.lines[i], &new.lines[j]) + 4 * (old.lines[i].instructions == new.lines[j].instructions) +
      (old.lines[i].code_size == new.lines[j].code_size) +
      (4 * nearness(old.lines[i].code_size, new.lines[j].code_size) >= 3 * GRADES) +
      2 * (same_distance(old, i, 0, new, j, 0) || same_distance(old, i, old.count - 1, new, j, new.count - 1)) +
      same_distance(old, i, i - 1, new, j, j - 1) + same_distance(old, i, i + 1, new, j, j + 1);
  if (score < 2) return 0;
  return GRADES * score + nearness(old.lines[i].instructions, new.lines[j].instructions) +
         nearness(old.lines[i].code_size, new.lines[j].code_size);
}

static void align_by_likeness(const Alignment *alignment) {
  Span old = alignment->old, new = alignment->new;
  size_t width = new.count + 1;
  uint32_t *best = memory_zeroed((old.count + 1) * width, sizeof *best);  // for the lines from i and j on
  for (size_t i = old.count; i--;)
    for (size_t j = new.count; j--;) {
      uint32_t *cell = &best[i * width + j], paired = cell[width + 1] + likeness(old, i, new, j);
      *cell = MAX(paired, MAX(cell[1], cell[width]));
    }
  for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
    const uint32_t *cell = &best[i * width + j];
    uint32_t score = i < old.count && j < new.count ? likeness(old, i, new, j) : 0;
    if (score && *cell == cell[width + 1] + score)
      add(alignment, &old.lines[i++], &new.lines[j++]);
    else if (i < old.count && *cell == cell[width])
      add(alignment, &old.lines[i++], NULL);
    else
      add(alignment, NULL, &new.lines[j++]);
  }
  free(best);
}

// Whether a line's calls are now made by another.
static bool calls_moved(Span old, size_t i, Span new) {
  if (!old.lines[i].callees || same_callees(&old.lines[i], &new.lines[i])) return false;
  for (size_t j = 0; j < new.count; j++)
    if (same_callees(&old.lines[i], &new.lines[j]) && !same_callees(&old.lines[j], &new.lines[j])) return true;
  return false;
}

static bool only_moved(Span old, Span new) {
  if (old.count != new.count) return false;
  for (size_t i = 0; i < old.count; i++)
    if (!same_distance(old, i, 0, new, i, 0) || calls_moved(old, i, new)) return false;
  return true;
}

static void align(const Alignment *alignment) {
  Span old = alignment->old, new = alignment->new;
  if (!old.count || !new.count || (old.lines->hash && new.lines->hash &&strcmp(old.lines->hash, new.lines->hash) == 0))
    align_by_shift(alignment, 0);
  else if (old.count * new.count > MAX_ALIGNMENT_CELLS || only_moved(old, new))
    align_by_shift(alignment, (int64_t) new.lines->line - old.lines->line);
  else
    align_by_likeness(alignment);
}

static bool same_file(const char *left, const char *right) {
  return left == right || (left && right && strcmp(left, right) == 0);
}

static Span span_at(const CostLines *lines, const uint32_t *anchors, size_t start) {
  Span span = {&lines->items[start], 1};
  while (start + span.count < lines->count && span.lines[span.count].function == span.lines->function &&
         same_file(span.lines[span.count].file, span.lines->file) && anchors[start + span.count] == anchors[start])
    span.count++;
  return span;
}

// Maps the path of each old file to that of the new file which holds its functions.
static Map find_moved_files(const Comparison *comparison) {
  Map moved = {0};
  VECTOR_EACH(pair, &comparison->pairs[LEVEL_FUNCTION]) {
    const CostItem *old = pair->of[SIDE_OLD], *new = pair->of[SIDE_NEW];
    if (old && new && old->file &&new->file) map_put(&moved, identity_key(0, old->file), (uintptr_t) new->file);
  }
  return moved;
}

static uint64_t part_key(uint32_t pair, uint32_t anchor) { return (uint64_t)anchor << 32 | pair; }

static uint64_t name_key(uint64_t part, const char *file) { return identity_key(~part, file ? basename(file) : NULL); }

typedef struct {
  VECTOR(Alignment) all;
  Map by_file;  // by pair, anchor and the new file's path, or its name alone: an index in `all`, plus one
} Alignments;

// NULL if no new span that is still single has the key.
static Alignment *find_single(Alignments *alignments, uint64_t key) {
  uint64_t found = map_get(&alignments->by_file, key);
  Alignment *alignment = found ? alignments->all.items + (found - 1) : NULL;
  return alignment && !alignment->old.count ? alignment : NULL;
}

// A file is known by its path, else by its name and its contents, else by where its functions went, else by its name.
static Alignment *find_partner(Alignments *alignments, const Map *moved, uint64_t part, const CostLine *old) {
  const char *new_path = map_get_pointer(moved, identity_key(0, old->file));
  const uint64_t keys[] = {identity_key(part, old->file), identity_key(name_key(part, old->file), old->hash),
                           identity_key(part, new_path ? new_path : old->file), name_key(part, old->file)};
  Alignment *found = NULL;
  for (size_t i = 0; !found && i < COUNT_OF(keys); i++) found = find_single(alignments, keys[i]);
  return found;
}

// A baseline has only the instructions of its lines, which still serve to pair them.
static const CostLines *lines_of(RunCosts *run, CostColumn *column) {
  return costs_lines(run, run->profile && column ? column : costs_find(run, own_instructions));
}

LineChanges line_changes_find(const Comparison *comparison, Cost cost, bool with_same) {
  const CostLines *old = lines_of(comparison->runs[SIDE_OLD], cost.of[SIDE_OLD]),
                  *new = lines_of(comparison->runs[SIDE_NEW], cost.of[SIDE_NEW]);
  const CostPair *pairs = comparison->pairs[LEVEL_FUNCTION].items;
  Changes changes = {.with_same = with_same};
  for (Side side = 0; side < SIDE_COUNT; side++)
    changes.has_cost[side] =
        cost.of[side] && (comparison->runs[side]->profile || cost.of[side]->metric.is_instructions);
  Alignments alignments = {0};
  uint32_t *old_anchors = anchors_find(comparison, SIDE_OLD, old),
           *new_anchors = anchors_find(comparison, SIDE_NEW, new);
  Span span;
  for (size_t i = 0; i < new->count; i += span.count) {
    span = span_at(new, new_anchors, i);
    uint32_t pair = span.lines->function;
    VECTOR_PUSH(&alignments.all, (Alignment){&pairs[pair], .new = span, .changes = &changes});
    uint64_t part = part_key(pair, new_anchors[i]), by_name = name_key(part, span.lines->file);
    map_put(&alignments.by_file, identity_key(part, span.lines->file), alignments.all.count);
    map_put(&alignments.by_file, identity_key(by_name, span.lines->hash), alignments.all.count);
    map_put(&alignments.by_file, by_name, alignments.all.count);
  }
  Map moved = find_moved_files(comparison);
  for (size_t i = 0; i < old->count; i += span.count) {
    span = span_at(old, old_anchors, i);
    uint32_t pair = comparison->pair_of[SIDE_OLD][LEVEL_FUNCTION][span.lines->function];
    Alignment *partner = find_partner(&alignments, &moved, part_key(pair, old_anchors[i]), span.lines);
    if (partner)
      partner->old = span;
    else
      VECTOR_PUSH(&alignments.all, (Alignment){&pairs[pair], .old = span, .changes = &changes});
  }
  VECTOR_EACH(alignment, &alignments.all) if (alignment->function->is_chosen) align(alignment);
  free(old_anchors);
  free(new_anchors);
  map_free(&moved);
  map_free(&alignments.by_file);
  VECTOR_FREE(&alignments.all);
  return changes.list;
}
