// census store: profiles by git commit.
#include <string.h>

#include "base/suggest.h"
#include "cli/command.h"
#include "cli/compared.h"
#include "cli/format/store_rows.h"
#include "cli/message.h"
#include "compare/diff/soundness.h"

typedef struct {
  const char *commit, *name, *store;
  bool quiet;
  ViewOptions view;
} Settings;

static const Option options[] = {
    {"commit", 0, OPTION_TEXT, offsetof(Settings, commit), .value = "REVISION",
     .help = "the same as the operand of list and log; for add, the commit that was built (default: HEAD)"},
    {"name", 0, OPTION_TEXT, offsetof(Settings, name), .value = "NAME",
     .help = "the profile's name (default for add: its command); list and log take a pattern"},
    {"metric", 0, OPTION_TEXT, offsetof(Settings, view.metric), .value = "NAME",
     .help = "what log compares, as for diff (default: cycles if the newest profile has them, else instructions)"},
    {"quiet", 'q', OPTION_FLAG, offsetof(Settings, quiet), .help = "add prints only warnings"},
    {0},
};

static bool add_file(const Settings *settings, Store *store, const char *commit, const char *path, Error *err) {
  Profile *profile = store_add(store, commit, settings->name, path, err);
  if (!profile) return false;
  char *usual = store_usual_name(profile);
  if (!settings->quiet)
    message_print("stored %s as '%s' for %.*s", path, settings->name ? settings->name : usual, GIT_SHORT_ID, commit);
  Error why;
  if (!run_is_sound(profile, 0, &why)) {
    error_prefix(&why, "%s may be broken", path);
    message_warn(why.text);
  }
  free(usual);
  profile_free(profile);
  return true;
}

static bool add(const Settings *settings, Store *store, Words files, Error *err) {
  if (settings->name && (!*settings->name || strpbrk(settings->name, "\r\n")))
    return error_set(err, "--name needs one line of text");
  char *commit = git_resolve(settings->commit ? settings->commit : "HEAD", err);
  if (!commit) return false;
  const char *input = settings->view.input || files.count ? settings->view.input : DEFAULT_PROFILE;
  bool done = !input || add_file(settings, store, commit, input, err);
  VECTOR_EACH(path, &files) done = done && add_file(settings, store, commit, *path, err);
  if (done && !settings->commit && git_has_changes())
    message_warn("the work tree has uncommitted changes, so this profile may not be that of HEAD");
  free(commit);
  return done;
}

static bool show(const Settings *settings, Store *store, Words revisions, StoreRows *make, Error *err) {
  if (revisions.count + (settings->commit != NULL) > 1) return error_set(err, "give one revision at most");
  StoreQuery query = {.revision = revisions.count ? revisions.items[0] : settings->commit,
                      .name = settings->name,
                      .filter = view_filter(&settings->view),
                      .limit = print_row_limit(&settings->view.print)};
  Table table = {0};
  CostNames names = {0};
  bool done = cost_names_parse(settings->view.metric, &names, &table.arena, err) &&
              (names.count <= 1 || error_set(err, "a history has one metric, not a list"));
  query.cost = names.count ? names.items[0] : own_instructions;
  query.is_cost_usual = !names.count;
  VECTOR_FREE(&names);
  done = done && store_read_entries(store, err) && make(store, &query, &table, err) &&
         print_table(&table, &(Envelope){.complete = true}, &settings->view.print, err);
  table_free(&table);
  return done;
}

static const struct {
  const char *name;
  StoreRows *rows;
} actions[] = {{"add", NULL}, {"list", store_list_rows}, {"log", store_log_rows}};

static int run(const void *context, const Words *operands, Error *err) {
  const Settings *settings = context;
  Suggestions near = {.wanted = operands->items[0]};
  size_t action = 0;
  for (; action < COUNT_OF(actions) && strcmp(actions[action].name, near.wanted) != 0; action++)
    suggest_offer(&near, actions[action].name);
  if (action == COUNT_OF(actions)) {
    error_set(err, "store cannot '%s'", near.wanted);
    if (!suggest_append(&near, "", err)) error_append(err, "; choose add, list or log");
    return STATUS_ERROR;
  }
  Words rest = {operands->items + 1, operands->count - 1, 0};
  StoreRows *rows = actions[action].rows;
  Store store;
  bool done = store_open(&store, settings->store, err) &&
              (rows ? show(settings, &store, rest, rows, err) : add(settings, &store, rest, err));
  store_close(&store);
  return done ? STATUS_OK : STATUS_ERROR;
}

const Command store_command = {
    .name = "store",
    .summary = "keep profiles by git commit, and show their history",
    .operands = "add [FILE ...] | list [REVISION] | log [REVISION]",
    .description =
        "`add` copies profiles, " DEFAULT_PROFILE
        " by default, into the store of the current git repository; none is "
        "ever replaced. `list` shows them all, or those of one commit. `log` follows a revision's history, and shows "
        "how "
        "each profile differs from the one before it. `diff` and `check` take a stored profile as @REVISION.",
    .examples = (const Example[]){{"store add", "keep the last run as that of HEAD"},
                                  {"store add parse.data --name parse", "one of several profiles"},
                                  {"store list", "all that is stored"},
                                  {"store log --focus tokenize", "the history of one function"},
                                  {"store log --benchmark parse", "that of one benchmark"},
                                  {0}},
    .groups = (const OptionGroup[]){{"Store", options, 0},
                                    {NULL, store_options, offsetof(Settings, store)},
                                    VIEW_OPTION_GROUPS(Settings, view),
                                    {0}},
    .settings_size = sizeof(Settings),
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
