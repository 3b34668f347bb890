// Puts the chosen branches in order, and draws them.
#include "views/paths/tree.h"

#include <string.h>

#include "query/probed.h"
#include "query/times.h"
#include "views/metric_views.h"
#include "views/views.h"

enum { INCLUSIVE, INSTRUCTIONS, CALLS, TIME, SELF_TIME, NAME, MODULE, INLINED, DEPTH, PATH, FRAMES, DRAWING };

#define TREE_COLUMNS(inclusive_traits, instruction_traits)                                                          \
  [INCLUSIVE] = {.key = "inclusive", .type = COLUMN_COUNT, .traits = (inclusive_traits)},                           \
  [INSTRUCTIONS] = {.key = "instructions", .type = COLUMN_COUNT, .traits = (instruction_traits)},                   \
  [CALLS] = CALLS_COLUMN, [TIME] = TIME_TOTAL_COLUMNS,                                                              \
  [NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},                                           \
  [MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},                                       \
  [INLINED] = {.key = "inlined", .type = COLUMN_FLAG, .traits = COLUMN_DETAIL},                                     \
  [DEPTH] = {.key = "depth", .type = COLUMN_NUMBER, .traits = COLUMN_DETAIL}, [PATH] = PATH_COLUMNS(COLUMN_DETAIL), \
  [DRAWING] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL | COLUMN_DRAWN}

static const Column top_down_columns[] = {TREE_COLUMNS(COLUMN_SHARE, 0)};
static const Column bottom_up_columns[] = {TREE_COLUMNS(COLUMN_DETAIL, COLUMN_SHARE)};

// A branch's place among those that are shown.
typedef struct {
  uint32_t first_child, next_sibling;  // 0 for none
  FrameLists lists;
  const char *margin;  // what is drawn to the left of its children
} Twig;

typedef struct {
  const Profile *profile;
  const TreeOptions *options;
  Table *table;
  const Branch *branches;
  Twig *twigs;
  int sort_column;
} Drawer;

static uint64_t sort_key(const Branch *branch, int column) {
  if (column == TIME || column == SELF_TIME) return column == TIME ? branch->time_ns : branch->self_time_ns;
  return column == CALLS       ? branch->cost.calls
         : column == INCLUSIVE ? branch->cost.inclusive
                               : branch->cost.instructions;
}

static int compare_branches(const void *left_index, const void *right_index, void *context) {
  const Drawer *drawer = context;
  const Branch *left = &drawer->branches[*(const uint32_t *)left_index];
  const Branch *right = &drawer->branches[*(const uint32_t *)right_index];
  uint64_t a = sort_key(left, drawer->sort_column), b = sort_key(right, drawer->sort_column);
  if (drawer->sort_column != NAME && a != b) return a > b ? -1 : 1;
  return strcmp(frame_names(drawer->profile, left->frame)->name, frame_names(drawer->profile, right->frame)->name);
}

static void link_siblings(Drawer *drawer, size_t count) {
  uint32_t *order = memory_resize(NULL, count, sizeof *order);
  for (uint32_t i = 0; i < count; i++) order[i] = i;
  qsort_r(order + 1, count - 1, sizeof *order, compare_branches, drawer);
  for (size_t i = count; --i;) {
    Twig *parent = &drawer->twigs[drawer->branches[order[i]].parent];
    drawer->twigs[order[i]].next_sibling = parent->first_child;
    parent->first_child = order[i];
  }
  free(order);
}

static const char *keep(Table *table, char *text) {
  const char *copy = arena_string(&table->arena, text);
  free(text);
  return copy;
}

// An only child is not indented, so that a long chain of calls stays on the screen.
static const char *draw(Drawer *drawer, uint32_t index) {
  const Branch *branch = &drawer->branches[index];
  Twig *twig = &drawer->twigs[index];
  const Twig *parent = &drawer->twigs[branch->parent];
  const char *joint = "";
  twig->margin = parent->margin;
  if (branch->parent && parent->first_child == index && !twig->next_sibling) {
    joint = "↳ ";
  } else if (branch->parent) {
    joint = twig->next_sibling ? "├ " : "└ ";
    twig->margin = keep(drawer->table, memory_format("%s%s", parent->margin, twig->next_sibling ? "│ " : "  "));
  }
  const char *suffix = frame_is_inlined(drawer->profile, branch->frame) ? " (inlined)" : "";
  const char *name = frame_names(drawer->profile, branch->frame)->name;
  return keep(drawer->table, memory_format("%s%s%s%s", parent->margin, joint, name, suffix));
}

static FrameLists list_path(Drawer *drawer, const Branch *branch) {
  Frame frame = frame_at_entry(drawer->profile, branch->frame);
  FrameLists lists = frame_lists_new(drawer->table, drawer->profile, &frame, 1);
  FrameLists rest = drawer->twigs[branch->parent].lists;
  bool bottom_up = drawer->options->limits.bottom_up;
  *(bottom_up ? &lists.path->after : &lists.path->before) = rest.path;
  *(bottom_up ? &lists.frames->after : &lists.frames->before) = rest.frames;
  return lists;
}

static void add_row(Drawer *drawer, uint32_t index) {
  const Profile *profile = drawer->profile;
  const Branch *branch = &drawer->branches[index];
  const ProfileFunction *function = frame_function(profile, branch->frame);
  bool is_inlined = frame_is_inlined(profile, branch->frame);
  drawer->twigs[index].lists = list_path(drawer, branch);
  // An inlined frame's own instructions and calls are those of the function around it. Without them it is only drawn.
  bool has_own_figures = !is_inlined || drawer->options->limits.bottom_up;
  if (!has_own_figures && !drawer->options->drawn) return;
  Row *row = view_add_row(drawer->table, branch->cost.inclusive);
  if (has_own_figures) {
    row_set_number(row, INSTRUCTIONS, branch->cost.instructions);
    row_set_number(row, CALLS, branch->cost.calls);
  }
  if (branch->is_timed) {
    row_set_number(row, TIME, branch->time_ns);
    row_set_number(row, SELF_TIME, branch->self_time_ns);
  }
  row_set_text(row, NAME, frame_names(profile, branch->frame)->name);
  if (function) row_set_text(row, MODULE, profile->modules.items[function->module].name);
  if (is_inlined) row_set_number(row, INLINED, true);
  row_set_number(row, DEPTH, branch->depth);
  frame_lists_set(row, PATH, drawer->twigs[index].lists);
  if (drawer->options->drawn) row_set_text(row, DRAWING, draw(drawer, index));
}

static void add_rows(Drawer *drawer, const Branches *branches) {
  drawer->branches = branches->all.items;
  Twig *twigs = drawer->twigs = memory_zeroed(branches->all.count, sizeof *twigs);
  twigs[0].margin = "";
  link_siblings(drawer, branches->all.count);
  for (uint32_t index = twigs[0].first_child; index;) {
    add_row(drawer, index);
    uint32_t next = twigs[index].first_child;
    for (; index && !next; index = drawer->branches[index].parent) next = twigs[index].next_sibling;
    index = next;
  }
  free(twigs);
}

static void grow(Drawer *drawer, const Selection *selection, const bool *roots) {
  FrameTree tree = frame_tree_make(drawer->profile, selection, roots, drawer->options->drawn);
  Branches branches = branches_choose(drawer->profile, &tree, drawer->options->limits);
  frame_tree_free(&tree);
  add_rows(drawer, &branches);
  if (branches.has_more) drawer->table->rows_left_out = TABLE_UNCOUNTED_ROWS;
  if (branches.has_more && branches.all.count > BRANCHES_MAX)
    table_note(drawer->table, "the tree is cut to its %d costliest rows; narrow it with --depth, --root or --focus",
               BRANCHES_MAX);
  VECTOR_FREE(&branches.all);
}

bool tree_make(const Profile *profile, const TreeOptions *options, Table *table, Error *err) {
  bool bottom_up = options->limits.bottom_up;
  *table =
      table_new(bottom_up ? bottom_up_columns : top_down_columns, DRAWING + options->drawn, profile->run.instructions);
  if (!metric_view_begin(profile, &options->filter, table, err)) return false;
  Drawer drawer = {profile, options, table, .sort_column = bottom_up ? INSTRUCTIONS : INCLUSIVE};
  if (options->sort) drawer.sort_column = table_find_column(table, options->sort);
  if (drawer.sort_column < 0 || drawer.sort_column > NAME) {
    error_set(err, "--sort: a tree is ordered by inclusive, %s, calls, time_ns, self_time_ns or name, not '%s'",
              table->columns[INSTRUCTIONS].key, options->sort);
    table_free(table);
    return false;
  }
  Selection selection;
  bool *roots = NULL;
  bool done = selection_make(profile, &options->filter, false, &selection, table, err) &&
              selection_open_paths(profile, &selection, err) &&
              (!options->root || (roots = selection_match_functions(profile, "--root", options->root, table, err)));
  if (done) {
    selection_filter_paths(&selection);
    grow(&drawer, &selection, roots);
    probed_restate(profile, table);
    metric_view_end(profile, &options->filter, table);
    if (!table->rows.count && !table->notes.count && options->root)
      table_note(table,
                 "no call path goes through --root '%.200s'; a cold part or a PLT stub counts as part of its function, "
                 "and filters may leave nothing",
                 options->root);
    if (!table->rows.count && !table->notes.count) view_explain_emptiness("call paths", &options->filter, table);
  } else {
    table_free(table);
  }
  free(roots);
  selection_free(&selection);
  return done;
}
