// Puts the chosen branches in order, and draws them.
#include "views/paths/tree.h"

#include <string.h>

#include "query/cycles/metrics.h"
#include "query/times.h"
#include "views/views.h"

enum {
  INCLUSIVE,
  INSTRUCTIONS,
  CALLS,
  TIME,
  SELF_TIME,
  NAME,
  MODULE,
  INLINED,
  DEPTH,
  PATH,
  FRAMES,
  SHARED_WITH,
  DRAWING
};

#define TREE_COLUMNS(inclusive_traits, instruction_traits)                                                          \
  [INCLUSIVE] = {.key = "inclusive", .type = COLUMN_COUNT, .traits = (inclusive_traits)},                           \
  [INSTRUCTIONS] = {.key = "instructions", .type = COLUMN_COUNT, .traits = (instruction_traits)},                   \
  [CALLS] = CALLS_COLUMN, [TIME] = TIME_TOTAL_COLUMNS,                                                              \
  [NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},                                           \
  [MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},                                       \
  [INLINED] = {.key = "inlined", .type = COLUMN_FLAG, .traits = COLUMN_DETAIL},                                     \
  [DEPTH] = {.key = "depth", .type = COLUMN_NUMBER, .traits = COLUMN_DETAIL}, [PATH] = PATH_COLUMNS(COLUMN_DETAIL), \
  [SHARED_WITH] = {.key = "shared_with", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},                             \
  [DRAWING] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL | COLUMN_DRAWN}

static const Column top_down_columns[] = {TREE_COLUMNS(COLUMN_SHARE, 0)};
static const Column bottom_up_columns[] = {TREE_COLUMNS(COLUMN_DETAIL, COLUMN_SHARE)};

// A branch's place among those that are shown.
typedef struct {
  uint32_t first_child, next_sibling;  // 0 for none
  FrameLists lists;
  const char *margin;  // what is drawn to the left of its children
  bool has_calls;
  uint64_t all_estimates;  // from the bottom up: how many frames of the function at the top have one
} Twig;

// After the own and inclusive costs of each metric. Only a profile with timers has the last three.
enum { OF_CALLS, OF_ESTIMATES, OF_TIME, OF_SELF_TIME, OF_TIMERS, OTHER_FIGURES };

typedef struct {
  const Profile *profile;
  const TreeOptions *options;
  Table *table;
  Query query;
  CostColumns columns;
  const Branch *branches;
  Costs costs[MAX_SHOWN_METRICS];  // by branch, as are the next two
  const uint64_t *others[OTHER_FIGURES];
  const uint64_t *ranks;  // that order siblings; NULL for their names
  Twig *twigs;
} Drawer;

static int compare_branches(const void *left_index, const void *right_index, void *context) {
  const Drawer *drawer = context;
  uint32_t left = *(const uint32_t *)left_index, right = *(const uint32_t *)right_index;
  if (drawer->ranks && drawer->ranks[left] != drawer->ranks[right])
    return drawer->ranks[left] > drawer->ranks[right] ? -1 : 1;
  return strcmp(frame_names(drawer->profile, drawer->branches[left].frame)->name,
                frame_names(drawer->profile, drawer->branches[right].frame)->name);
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
    twig->margin = arena_format(&drawer->table->arena, "%s%s", parent->margin, twig->next_sibling ? "│ " : "  ");
  }
  const char *suffix = frame_is_inlined(drawer->profile, branch->frame) ? " (inlined)" : "";
  const char *others = view_shared_with(drawer->table, drawer->profile, branch->frame);
  if (others) suffix = arena_format(&drawer->table->arena, " (shared with %s)", others);
  const char *name = frame_names(drawer->profile, branch->frame)->name;
  return arena_format(&drawer->table->arena, "%s%s%s%s", parent->margin, joint, name, suffix);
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

// From the bottom up, a row that has all of a function's paths has the counted totals.
static void note_estimate(Drawer *drawer, uint32_t index, const Row *row) {
  const Selection *selection = &drawer->query.selection;
  uint32_t parent = drawer->branches[index].parent;
  uint64_t count = drawer->others[OF_ESTIMATES][index];
  uint64_t all = drawer->twigs[index].all_estimates = parent ? drawer->twigs[parent].all_estimates : count;
  bool has_all_paths = drawer->options->limits.bottom_up && count == all && !selection->rooted && !selection->owners &&
                       !selection_filters_paths(selection);
  for (size_t i = 0; count && !has_all_paths && i < drawer->query.shown; i++)
    inlined_note_sharing(&drawer->query, &drawer->query.metrics.items[i], row);
}

static void add_row(Drawer *drawer, uint32_t index) {
  const Profile *profile = drawer->profile;
  const Branch *branch = &drawer->branches[index];
  const ProfileFunction *function = frame_function(profile, branch->frame);
  bool is_inlined = frame_is_inlined(profile, branch->frame);
  drawer->twigs[index].lists = list_path(drawer, branch);
  Row *row = table_add_row(drawer->table);
  cost_columns_set_all(&drawer->columns, row, drawer->costs, index);
  // From the bottom up, the figures are those of the frame at the top.
  bool is_inherited = drawer->options->limits.bottom_up && branch->parent;
  drawer->twigs[index].has_calls = is_inherited ? drawer->twigs[branch->parent].has_calls : !is_inlined;
  if (drawer->twigs[index].has_calls) row_set_number(row, CALLS, drawer->others[OF_CALLS][index]);
  if (drawer->others[OF_TIMERS] && drawer->others[OF_TIMERS][index]) {
    row_set_number(row, TIME, drawer->others[OF_TIME][index]);
    row_set_number(row, SELF_TIME, drawer->others[OF_SELF_TIME][index]);
  }
  row_set_text(row, NAME, frame_names(profile, branch->frame)->name);
  if (function) row_set_text(row, MODULE, profile->modules.items[function->module].name);
  row_set_text(row, SHARED_WITH, view_shared_with(drawer->table, profile, branch->frame));
  if (is_inlined) row_set_number(row, INLINED, true);
  note_estimate(drawer, index, row);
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

static void sum_times(const FrameTree *tree, FrameSum of_time, BranchFigure *others) {
  const Selection *selection = &tree->query->selection;
  TimeSums times = times_sum(tree->query->profile, selection, TIMER_PATH);
  uint64_t *by_node = memory_zeroed(selection->paths.nodes.count, sizeof *by_node);
  for (size_t i = OF_TIME; i < OTHER_FIGURES; i++) {
    VECTOR_EACH(time, &times.all) {
      if (time->address < selection->paths.nodes.count)
        by_node[time->address] = i == OF_TIME ? time->time_ns : i == OF_SELF_TIME ? time->self_time_ns : 1;
    }
    others[i].of_frames = frame_tree_sum(tree, by_node, i == OF_TIME ? of_time : FRAME_OWN);
  }
  free(by_node);
  times_free_sums(&times);
}

// Only the frames that can be among the rows are divided among their inlined ones.
static void sum_costs(FrameTree *tree, BranchLimits limits, BranchFigure *figures) {
  Query *query = tree->query;
  size_t most = limits.max_count && !limits.bottom_up ? limits.max_count + MAX_FREE_BRANCHES + 1 : 0;
  uint32_t *groups =
      frame_tree_costliest(tree, query->on_paths->inclusive, most, limits.bottom_up ? 0 : limits.max_depth);
  InlinedParts parts[MAX_SHOWN_METRICS];
  for (size_t i = 0; i < query->shown; i++) {
    parts[i] = inlined_chosen_parts(query, &query->metrics.items[i], groups);
    frame_tree_grow(tree, &parts[i]);
  }
  free(groups);
  uint64_t *marks = figures[2 * query->shown + OF_ESTIMATES].of_frames =
      memory_zeroed(tree->nodes.count, sizeof *marks);
  for (size_t i = 0; i < query->shown; i++) {
    frame_tree_mark_estimates(tree, &parts[i], marks);
    Costs costs =
        frame_tree_costs(tree, query->on_paths[i], &parts[i], limits.bottom_up ? FRAME_OUTERMOST : FRAME_INCLUSIVE);
    figures[2 * i].of_frames = costs.own;
    figures[2 * i + 1].of_frames = costs.inclusive;
    VECTOR_FREE(&parts[i].all);
  }
}

// Returns how many figures there are.
static size_t sum_figures(FrameTree *tree, BranchLimits limits, BranchFigure *figures) {
  const Query *query = tree->query;
  sum_costs(tree, limits, figures);
  BranchFigure *others = figures + 2 * query->shown;
  others[OF_CALLS].of_frames = frame_tree_sum(tree, query->selection.paths.calls, FRAME_OWN);
  if (query->profile->timers.count) sum_times(tree, limits.bottom_up ? FRAME_OUTERMOST : FRAME_OWN, others);
  return 2 * query->shown + (query->profile->timers.count ? OTHER_FIGURES : OF_TIME);
}

static bool choose_order(Drawer *drawer, Error *err) {
  const char *sort = drawer->options->sort;
  drawer->ranks = drawer->options->limits.bottom_up ? drawer->costs->own : drawer->costs->inclusive;
  if (!sort || (drawer->ranks = cost_columns_find(&drawer->columns, sort, drawer->costs))) return true;
  int column = table_find_column(drawer->table, sort);
  if (column >= CALLS && column < NAME)
    drawer->ranks = drawer->others[column == CALLS ? OF_CALLS : column - TIME + OF_TIME];
  return (column >= CALLS && column <= NAME) ||
         error_set(err, "--sort: a tree is ordered by %s, %s, calls, time_ns, self_time_ns or name, not '%s'",
                   drawer->table->columns[INCLUSIVE].key, drawer->table->columns[INSTRUCTIONS].key, sort);
}

static bool grow(Drawer *drawer, Error *err) {
  BranchLimits limits = drawer->options->limits;
  FrameTree tree = frame_tree_make(&drawer->query, drawer->options->drawn);
  BranchFigure figures[2 * MAX_SHOWN_METRICS + OTHER_FIGURES] = {0};
  size_t count = sum_figures(&tree, limits, figures), shown = drawer->query.shown;
  Branches branches = branches_choose(&tree, limits, figures[!limits.bottom_up].of_frames, figures, count);
  frame_tree_free(&tree);
  for (size_t i = 0; i < count; i++) free(figures[i].of_frames);
  for (size_t i = 0; i < shown; i++)
    drawer->costs[i] = (Costs){figures[2 * i].of_branches.items, figures[2 * i + 1].of_branches.items};
  for (size_t i = 0; i < OTHER_FIGURES; i++) drawer->others[i] = figures[2 * shown + i].of_branches.items;
  bool done = choose_order(drawer, err);
  if (done) add_rows(drawer, &branches);
  if (branches.has_more) drawer->table->rows_left_out = TABLE_UNCOUNTED_ROWS;
  if (branches.has_more && branches.all.count > BRANCHES_MAX)
    table_note(drawer->table, "the tree is cut to its %d costliest rows; narrow it with --depth, --root or --focus",
               BRANCHES_MAX);
  for (size_t i = 0; i < count; i++) VECTOR_FREE(&figures[i].of_branches);
  VECTOR_FREE(&branches.all);
  return done;
}

bool tree_make(const Profile *profile, const TreeOptions *options, Table *table, Error *err) {
  *table = table_new(options->limits.bottom_up ? bottom_up_columns : top_down_columns, DRAWING + options->drawn, 0);
  Drawer drawer = {profile, options, .table = table};
  Filter filter = cycles_prefer(profile, options->filter);
  bool done = query_open(profile, &filter, QUERY_OF_RUN, table, &drawer.query, err) &&
              cost_columns_begin(&drawer.columns, &drawer.query, table, INSTRUCTIONS, INCLUSIVE, err) &&
              selection_choose_roots(&drawer.query.selection, options->root, table, err) &&
              query_weigh_paths(&drawer.query, err) && grow(&drawer, err) && cost_columns_end(&drawer.columns, err);
  if (done && !table->rows.count && !table->notes.count && options->root)
    table_note(table,
               "no call path goes through --root '%.200s'; a cold part or a PLT stub counts as part of its function, "
               "and filters may leave nothing",
               options->root);
  if (done && !table->rows.count && !table->notes.count) view_explain_emptiness("call paths", &options->filter, table);
  query_free(&drawer.query);
  if (!done) table_free(table);
  return done;
}
