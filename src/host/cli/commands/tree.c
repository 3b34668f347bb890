// census tree: the call tree, from the top down or from the bottom up.
#include "views/paths/tree.h"
#include "cli/command.h"
#include "cli/view.h"

typedef struct {
  bool bottom_up;
  const char *root;
  OptionalNumber depth;
  ViewOptions view;
} Settings;

static const Option options[] = {
    {"bottom-up", 0, OPTION_FLAG, offsetof(Settings, bottom_up),
     .help = "start at the functions that did the work, with their callers below them"},
    {"root", 0, OPTION_TEXT, offsetof(Settings, root), .value = "PATTERN",
     .help = "only what ran inside these functions, with paths that start there"},
    {"depth", 0, OPTION_NUMBER, offsetof(Settings, depth), .value = "N", .help = "show N levels, or all for 0"},
    METRIC_OPTION(Settings, view),
    OWN_CODE_OPTION(Settings, view),
    {0},
};

static bool make_table(const Profile *profile, const Filter *filter, const void *context, Table *table, Error *err) {
  const Settings *settings = context;
  const PrintOptions *print = &settings->view.print;
  TreeOptions tree = {
      .filter = *filter, .root = settings->root, .sort = print->sort, .drawn = !print->json && !print->csv};
  tree.limits = (BranchLimits){.bottom_up = settings->bottom_up,
                               .max_depth = settings->depth.value,
                               .max_count = print_row_limit(print).top,
                               .chains_are_free = !print->top.given};
  return tree_make(profile, &tree, table, err);
}

static int run(const void *context, const Words *operands, Error *err) {
  (void)operands;
  const Settings *settings = context;
  // The tree chooses and orders its own rows.
  ViewOptions view = settings->view;
  view.print.top = (OptionalNumber){.given = true};
  view.print.sort = NULL;
  return view_show(&view, make_table, settings, err);
}

const Command tree_command = {
    .name = "tree",
    .summary = "show the call tree",
    .operands = "[FILE]",
    .description =
        "Shows who called what, with each function's calls, own instructions and inclusive cost. The "
        "costliest rows are shown, however deep they are; --top asks for more.",
    .examples = (const Example[]){{"tree", "the costliest call paths"},
                                  {"tree --root parse --depth 3", "parse and the two levels below it"},
                                  {"tree --bottom-up", "the costliest functions, and who is to blame"},
                                  {"tree --focus malloc", "only the paths that lead to malloc"},
                                  {"tree --metric bytes_written", "who wrote the most memory, after `record --data`"},
                                  {0}},
    .groups = (const OptionGroup[]){{"View", options, 0}, VIEW_OPTION_GROUPS(Settings, view), {0}},
    .settings_size = sizeof(Settings),
    .takes_profile = true,
    .run = run,
};
