// census callers and census callees: the calls to and from a function.
#include "views/paths/call_sites.h"
#include "cli/command.h"
#include "cli/view.h"

typedef struct {
  ViewOptions view;
} Settings;

static bool make_table(const Profile *profile, const Filter *filter, const void *context, Table *table, Error *err) {
  CallSiteOptions options = *(const CallSiteOptions *)context;
  options.filter = *filter;
  return call_sites_make(profile, &options, table, err);
}

static int show_callers(const void *settings, const Words *operands, Error *err) {
  CallSiteOptions options = {.function = operands->items[0], .of_callers = true};
  return view_show(&((const Settings *)settings)->view, make_table, &options, err);
}

static int show_callees(const void *settings, const Words *operands, Error *err) {
  CallSiteOptions options = {.function = operands->items[0]};
  return view_show(&((const Settings *)settings)->view, make_table, &options, err);
}

static const Option options[] = {METRIC_OPTION(Settings, view), OWN_CODE_OPTION(Settings, view), {0}};
static const OptionGroup groups[] = {{"View", options, 0}, VIEW_OPTION_GROUPS(Settings, view), {0}};

const Command callers_command = {
    .name = "callers",
    .summary = "show who calls a function",
    .operands = "FUNCTION [FILE]",
    .description =
        "Shows each place that called the function, with its source line, its calls and what they cost. "
        "FUNCTION is a whole name, or else a regular expression.",
    .examples = (const Example[]){{"callers malloc", "who is to blame for malloc's cost"},
                                  {"callers memcpy --sort calls", "the places that call memcpy most often"},
                                  {0}},
    .groups = groups,
    .settings_size = sizeof(Settings),
    .min_operands = 1,
    .max_operands = 1,
    .takes_profile = true,
    .run = show_callers,
};

const Command callees_command = {
    .name = "callees",
    .summary = "show what a function calls",
    .operands = "FUNCTION [FILE]",
    .description =
        "Shows what each call site in the function led to, with its source line, its calls and what they "
        "cost. FUNCTION is a whole name, or else a regular expression.",
    .examples = (const Example[]){{"callees main", "where main's inclusive cost went"}, {0}},
    .groups = groups,
    .settings_size = sizeof(Settings),
    .min_operands = 1,
    .max_operands = 1,
    .takes_profile = true,
    .run = show_callees,
};
