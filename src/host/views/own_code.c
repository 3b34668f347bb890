// The views of --own-code: every cost is charged to the nearest place on its path that is the user's.
//
// Block counts say which of a function's instructions are on the user's lines. The tree says who called for the rest.
#include <sys/param.h>

#include "base/trie.h"
#include "query/code.h"
#include "views/views.h"

// A function, or a line of one, that is charged. Account 0 is for paths that have no code of the user's.
typedef struct {
  Frame place;
  uint32_t holder;  // the function whose code is there
  bool is_chosen;
  uint64_t costs[MAX_SHOWN_METRICS];
} Account;

// The cost in all of one function's frames.
typedef struct {
  uint64_t total;
  uint64_t rest;  // those that are not on the user's lines, and not yet charged
  uint64_t stub_calls;
} Budget;

typedef struct {
  uint32_t account;  // 0 if the site is not the user's
  bool through_stub;
} Site;

typedef struct {
  const Profile *profile;
  const Paths *paths;
  bool by_line;
  const Selection *selection;
  const Ownership *ownership;
  Decoder *decoder;
  Trie keys;                 // by frame, then file and line
  VECTOR(Account) accounts;  // by key
  Budget *budgets;           // by function
  Site *sites;               // by edge
  size_t metric;             // the one in hand
  uint64_t *by_node;         // its own costs
  bool pays_for_stubs;       // their code is in it
} Accountant;

// `line` may be NULL.
static uint32_t account_at(Accountant *books, Frame place, uint32_t holder, const ProfileLine *line) {
  bool is_chosen = selection_has_call(books->selection, holder, line ? line->inlined : PROFILE_NONE);
  uint32_t key = trie_child(&books->keys, 0, 2 * place.id + is_chosen);
  if (books->by_line) key = trie_child(&books->keys, trie_child(&books->keys, key, place.file), place.line);
  while (books->accounts.count <= key) VECTOR_PUSH(&books->accounts, (Account){place, holder, .is_chosen = is_chosen});
  return key;
}

static uint32_t account_of_function(Accountant *books, uint32_t function) {
  return account_at(books, frame_at_entry(books->profile, function), function, NULL);
}

static void charge(Accountant *books, uint32_t account, uint64_t cost) {
  books->accounts.items[account].costs[books->metric] += cost;
}

static void charge_line(void *context, const LineCost *part) {
  Accountant *books = context;
  uint32_t holder = profile_whole_function(books->profile, part->function);
  Frame place;
  if (!ownership_place(books->ownership, part->function, part->line, &place)) return;
  // Past the tree's limits, a function's cost is in its caller's frame, and is charged there.
  uint64_t cost = MIN(part->values[0], books->budgets[holder].rest);
  books->budgets[holder].rest -= cost;
  charge(books, account_at(books, place, holder, part->line), cost);
}

static void charge_own_lines(Accountant *books, Query *query, const Metric *metric) {
  const Profile *profile = books->profile;
  bool *functions = memory_zeroed(profile->functions.count, sizeof *functions);
  for (size_t i = 0; i < profile->functions.count; i++)
    functions[i] = books->ownership->modules[profile->functions.items[i].module];
  CodeCosts costs = code_costs_new(query, metric, 1);
  code_visit_lines(&costs, functions, charge_line, books);
  code_costs_free(&costs);
  free(functions);
}

static bool goes_through_stub(const Accountant *books, const PathEdge *edge) {
  if (edge->callee == PROFILE_NONE) return false;
  const ProfileFunction *caller = &books->profile->functions.items[edge->caller];
  const ProfileFunction *callee = &books->profile->functions.items[edge->callee];
  uint64_t offset = edge->site - caller->address;
  Instruction instruction;
  if (!caller->code || offset >= caller->size ||
      decode(books->decoder, caller->code + offset, caller->size - offset, &instruction) != DECODE_OK)
    return caller->module != callee->module;
  return flow_is_direct(instruction.flow) && edge->kind != EDGE_JUMP &&
         (caller->module != callee->module || instruction_target(&instruction, edge->site) != callee->address);
}

static void study_sites(Accountant *books) {
  const Profile *profile = books->profile;
  for (size_t i = 1; i < books->paths->edges.count; i++) {
    const PathEdge *edge = &books->paths->edges.items[i];
    if (edge->caller == PROFILE_NONE) continue;
    const ProfileLine *line = profile_line_at(profile, &profile->functions.items[edge->caller], edge->site);
    Frame place;
    if (ownership_place(books->ownership, edge->caller, line, &place))
      books->sites[i] = (Site){account_at(books, place, edge->caller, line), goes_through_stub(books, edge)};
  }
}

static bool is_own(const Accountant *books, uint32_t function) {
  return function != PROFILE_NONE && books->ownership->functions[function];
}

// The function whose budget pays for a node's calls through a PLT stub, or PROFILE_NONE.
static uint32_t stub_payer(const Accountant *books, uint32_t node) {
  const PathNode *at = &books->paths->nodes.items[node];
  uint32_t caller = paths_edge(books->paths, at->parent)->callee;
  return books->pays_for_stubs && books->sites[at->edge].through_stub && is_own(books, caller) ? caller : PROFILE_NONE;
}

static void sum_budgets(Accountant *books) {
  for (uint32_t node = 1; node < books->paths->nodes.count; node++) {
    uint32_t function = paths_edge(books->paths, node)->callee;
    if (function != PROFILE_NONE)
      books->budgets[function].rest = books->budgets[function].total += books->by_node[node];
    uint32_t caller = stub_payer(books, node);
    if (caller != PROFILE_NONE) books->budgets[caller].stub_calls += books->paths->calls[node];
  }
}

static void charge_callers(Accountant *books) {
  const Paths *paths = books->paths;
  uint32_t *payers = memory_zeroed(paths->nodes.count, sizeof *payers);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    const PathNode *at = &paths->nodes.items[node];
    uint32_t caller = paths_edge(paths, at->parent)->callee, function = paths_edge(paths, node)->callee;
    uint32_t payer = books->sites[at->edge].account;
    if (!payer) payer = is_own(books, caller) ? account_of_function(books, caller) : payers[at->parent];
    payers[node] = payer;
    if (stub_payer(books, node) != PROFILE_NONE) {
      Budget *budget = &books->budgets[caller];
      charge(books, payer, share_take(&budget->rest, &budget->stub_calls, paths->calls[node]));
    }
    if (function == PROFILE_NONE) {
      charge(books, payer, books->by_node[node]);
    } else if (!is_own(books, function)) {
      Budget *budget = &books->budgets[function];
      charge(books, payer, share_take(&budget->rest, &budget->total, books->by_node[node]));
    }
  }
  free(payers);
  for (uint32_t i = 0; i < books->profile->functions.count; i++)
    if (books->budgets[i].rest) charge(books, account_of_function(books, i), books->budgets[i].rest);
}

// An amount that belongs to a call is that of the callee's frame, and so is on none of the caller's own lines.
static void add_metric(Accountant *books, Query *query, const Metric *metric) {
  books->budgets = memory_zeroed(books->profile->functions.count, sizeof(Budget));
  books->by_node = query_by_node(query, metric);
  books->pays_for_stubs = metric_is_in_blocks(metric);
  sum_budgets(books);
  if (!metric_is_of_calls(metric)) charge_own_lines(books, query, metric);
  charge_callers(books);
  free(books->by_node);
  free(books->budgets);
}

static Accountant keep_books(Query *query, bool by_line) {
  const Paths *paths = query_paths(query);
  Accountant books = {
      query->profile,         paths,         by_line,     &query->selection,
      query_ownership(query), decoder_new(), trie_new(0), .sites = memory_zeroed(paths->edges.count, sizeof(Site))};
  VECTOR_PUSH(&books.accounts, (Account){.holder = PROFILE_NONE});
  study_sites(&books);
  for (; books.metric < query->shown; books.metric++) add_metric(&books, query, &query->metrics.items[books.metric]);
  decoder_free(books.decoder);
  trie_free(&books.keys);
  free(books.sites);
  return books;
}

static const char nobody[] = OUTSIDE_OWN_CODE;

// False if the account is empty or filtered out.
static bool is_shown(const Account *account, const Report *report) {
  const Filter *filter = &report->options->filter;
  bool is_chosen = account->holder == PROFILE_NONE ? !filter->focus_count && !filter->main_only : account->is_chosen;
  for (size_t i = 0; is_chosen && i < report->query.shown; i++)
    if (account->costs[i]) return true;
  return false;
}

static void add_functions(Report *report) {
  const Profile *profile = report->profile;
  Accountant books = keep_books(&report->query, false);
  Costs *costs = report_by_function(report, true);
  uint64_t *calls = view_function_column(report, calls_metric);
  VECTOR_EACH(account, &books.accounts) {
    if (!is_shown(account, report)) continue;
    Row *row = report_add_values(report, account->costs);
    if (account->holder == PROFILE_NONE) {
      view_describe_names(row, &(ProfileNames){nobody, nobody, nobody}, NULL);
    } else if (frame_is_inlined(profile, account->place.id)) {
      view_describe_names(row, frame_names(profile, account->place.id),
                          profile->modules.items[profile->functions.items[account->holder].module].name);
    } else {
      view_describe_function(row, report, account->place.id, calls);
      for (size_t i = 0; i < report->query.shown; i++)
        cost_columns_set_inclusive(&report->columns, row, i, costs[i].inclusive[account->place.id]);
    }
  }
  free(calls);
  report_free_costs(report, costs);
  VECTOR_FREE(&books.accounts);
}

enum { SOURCE_FILE = 1, SOURCE_LINE, FUNCTION, MODULE };
static const Column line_columns[] = {
    INSTRUCTIONS_COLUMN,
    [SOURCE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [SOURCE_LINE] = {.key = "line", .type = COLUMN_NUMBER},
    [FUNCTION] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
};

static void add_lines(Report *report) {
  const Profile *profile = report->profile;
  Table *table = report->table;
  Accountant books = keep_books(&report->query, true);
  bool has_lines = false;
  VECTOR_EACH(account, &books.accounts) {
    if (!is_shown(account, report)) continue;
    Row *row = report_add_values(report, account->costs);
    row_set_text(row, FUNCTION,
                 account->holder == PROFILE_NONE ? nobody : frame_names(profile, account->place.id)->name);
    if (account->holder == PROFILE_NONE) continue;
    row_set_position(row, SOURCE_FILE, profile, account->place.file, account->place.line);
    row_set_text(row, MODULE, profile->modules.items[profile->functions.items[account->holder].module].name);
    has_lines |= row_has(row, SOURCE_LINE);
  }
  if (table->rows.count && !has_lines)
    table_note(table, "no line data, so these rows are whole functions; build with -g, or record with --debug-dir");
  VECTOR_FREE(&books.accounts);
}

static void add_files(Report *report) {
  Accountant books = keep_books(&report->query, true);
  FileRows rows = {.report = report};
  VECTOR_EACH(account, &books.accounts) {
    if (!is_shown(account, report)) continue;
    if (account->holder == PROFILE_NONE)
      file_rows_add(&rows, PROFILE_NONE, PROFILE_NONE, account->costs);
    else
      file_rows_add(&rows, account->place.file, report->profile->functions.items[account->holder].module,
                    account->costs);
  }
  map_free(&rows.rows);
  VECTOR_FREE(&books.accounts);
}

const View own_file_view = {.name = "file", VIEW_COLUMNS(file_columns), .kind = QUERY_OF_CODE, .add_costs = add_files};
const View own_function_view = {
    .name = "function", .kind = QUERY_OF_CODE, .has_inclusive = true, .add_costs = add_functions};
const View own_line_view = {.name = "line", VIEW_COLUMNS(line_columns), .kind = QUERY_OF_CODE, .add_costs = add_lines};
