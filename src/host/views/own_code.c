// The views of --own-code: every instruction is charged to the nearest place on its path that is the user's.
//
// Block counts say which of a function's instructions are on the user's lines. The tree says who called for the rest.
#include <sys/param.h>

#include "base/trie.h"
#include "query/ownership.h"
#include "views/views.h"

// A function, or a line of one, that is charged. Account 0 is for paths that have no code of the user's.
typedef struct {
  Frame place;
  uint32_t holder;  // the function whose code is there
  uint64_t instructions;
} Account;

// The instructions in all of one function's frames.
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
  Ownership ownership;
  Decoder *decoder;
  Trie keys;                 // by frame, then file and line
  VECTOR(Account) accounts;  // by key
  Budget *budgets;           // by function
  Site *sites;               // by edge
  uint32_t function;         // whose blocks are in hand
} Accountant;

static uint32_t account_at(Accountant *books, Frame place, uint32_t holder) {
  uint32_t key = trie_child(&books->keys, 0, place.id);
  if (books->by_line) key = trie_child(&books->keys, trie_child(&books->keys, key, place.file), place.line);
  while (books->accounts.count <= key) VECTOR_PUSH(&books->accounts, (Account){place, .holder = holder});
  return key;
}

static uint32_t account_of_function(Accountant *books, uint32_t function) {
  return account_at(books, frame_at_entry(books->profile, function), function);
}

static void charge(Accountant *books, uint32_t account, uint64_t instructions) {
  books->accounts.items[account].instructions += instructions;
}

static void charge_line(void *context, const ProfileLine *line, uint64_t instructions) {
  Accountant *books = context;
  uint32_t parent = books->profile->functions.items[books->function].parent;
  uint32_t holder = parent == PROFILE_NONE ? books->function : parent;
  Frame place;
  if (!ownership_place(&books->ownership, books->function, line, &place)) return;
  // Past the tree's limits, a function's instructions are in its caller's frame, and are charged there.
  instructions = MIN(instructions, books->budgets[holder].rest);
  books->budgets[holder].rest -= instructions;
  charge(books, account_at(books, place, holder), instructions);
}

static void charge_own_lines(Accountant *books, const Selection *selection) {
  const Profile *profile = books->profile;
  Selection everywhere = *selection;
  everywhere.functions = memory_zeroed(profile->functions.count, sizeof(bool));
  for (size_t i = 0; i < profile->functions.count; i++)
    everywhere.functions[i] = books->ownership.modules[profile->functions.items[i].module];
  BlockCount *counts = selection_block_counts(profile, &everywhere);
  for (size_t i = 0; i < profile->blocks.count; i++) {
    if (!counts[i].executions) continue;
    books->function = profile->blocks.items[i].function;
    view_split_by_line(profile, &profile->blocks.items[i], counts[i].executions, books->decoder, charge_line, books);
  }
  free(counts);
  free(everywhere.functions);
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
    if (ownership_place(&books->ownership, edge->caller, line, &place))
      books->sites[i] = (Site){account_at(books, place, edge->caller), goes_through_stub(books, edge)};
  }
}

static bool is_own(const Accountant *books, uint32_t function) {
  return function != PROFILE_NONE && books->ownership.functions[function];
}

// The function whose budget pays for a node's calls through a PLT stub, or PROFILE_NONE.
static uint32_t stub_payer(const Accountant *books, uint32_t node) {
  const PathNode *at = &books->paths->nodes.items[node];
  uint32_t caller = paths_edge(books->paths, at->parent)->callee;
  return books->sites[at->edge].through_stub && is_own(books, caller) ? caller : PROFILE_NONE;
}

static void sum_budgets(Accountant *books) {
  for (uint32_t node = 1; node < books->paths->nodes.count; node++) {
    uint32_t function = paths_edge(books->paths, node)->callee;
    if (function != PROFILE_NONE)
      books->budgets[function].rest = books->budgets[function].total += books->paths->costs[node].instructions;
    uint32_t caller = stub_payer(books, node);
    if (caller != PROFILE_NONE) books->budgets[caller].stub_calls += books->paths->costs[node].calls;
  }
}

// Takes as much of the rest as `part` is of `whole`. Once every part is taken, nothing is left.
static uint64_t take_share(uint64_t *rest, uint64_t *whole, uint64_t part) {
  if (!part) return 0;
  uint64_t share = *rest == *whole ? part : (uint64_t)((unsigned __int128)*rest * part / *whole);
  *rest -= share;
  *whole -= part;
  return share;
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
    PathCost cost = paths->costs[node];
    if (stub_payer(books, node) != PROFILE_NONE) {
      Budget *budget = &books->budgets[caller];
      charge(books, payer, take_share(&budget->rest, &budget->stub_calls, cost.calls));
    }
    if (function == PROFILE_NONE) {
      charge(books, payer, cost.instructions);
    } else if (!is_own(books, function)) {
      Budget *budget = &books->budgets[function];
      charge(books, payer, take_share(&budget->rest, &budget->total, cost.instructions));
    }
  }
  free(payers);
  for (uint32_t i = 0; i < books->profile->functions.count; i++)
    if (books->budgets[i].rest) charge(books, account_of_function(books, i), books->budgets[i].rest);
}

static Accountant keep_books(const Profile *profile, const Selection *selection, bool by_line) {
  Accountant books = {profile,
                      &selection->paths,
                      by_line,
                      ownership_find(profile),
                      decoder_new(),
                      trie_new(0),
                      .budgets = memory_zeroed(profile->functions.count, sizeof(Budget)),
                      .sites = memory_zeroed(selection->paths.edges.count, sizeof(Site))};
  VECTOR_PUSH(&books.accounts, (Account){.holder = PROFILE_NONE});
  study_sites(&books);
  sum_budgets(&books);
  charge_own_lines(&books, selection);
  charge_callers(&books);
  ownership_free(&books.ownership);
  decoder_free(books.decoder);
  trie_free(&books.keys);
  free(books.budgets);
  free(books.sites);
  return books;
}

static const char nobody[] = "[outside own code]";

// NULL if the account is empty or filtered out.
static Row *add_row(const Account *account, const Selection *selection, const Filter *filter, Table *table) {
  bool is_chosen = account->holder == PROFILE_NONE ? !filter->focus_count && !filter->main_only
                                                   : selection->functions[account->holder];
  return is_chosen && account->instructions ? view_add_row(table, account->instructions) : NULL;
}

static void add_functions(const Profile *profile, const Selection *selection, const ReportOptions *options,
                          Table *table) {
  Accountant books = keep_books(profile, selection, false);
  PathCost *costs = selection_function_costs(profile, selection);
  VECTOR_EACH(account, &books.accounts) {
    Row *row = add_row(account, selection, &options->filter, table);
    if (!row) continue;
    if (account->holder == PROFILE_NONE) {
      view_describe_names(row, &(ProfileNames){nobody, nobody, nobody}, NULL);
    } else if (frame_is_inlined(profile, account->place.id)) {
      view_describe_names(row, frame_names(profile, account->place.id),
                          profile->modules.items[profile->functions.items[account->holder].module].name);
    } else {
      view_describe_function(row, profile, account->place.id, costs);
    }
  }
  free(costs);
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

static void add_lines(const Profile *profile, const Selection *selection, const ReportOptions *options, Table *table) {
  Accountant books = keep_books(profile, selection, true);
  bool has_lines = false;
  VECTOR_EACH(account, &books.accounts) {
    Row *row = add_row(account, selection, &options->filter, table);
    if (!row) continue;
    row_set_text(row, FUNCTION,
                 account->holder == PROFILE_NONE ? nobody : frame_names(profile, account->place.id)->name);
    if (account->holder == PROFILE_NONE) continue;
    view_set_position(row, SOURCE_FILE, profile, account->place.file, account->place.line);
    row_set_text(row, MODULE, profile->modules.items[profile->functions.items[account->holder].module].name);
    has_lines |= row_has(row, SOURCE_LINE);
  }
  if (table->rows.count && !has_lines)
    table_note(table, "no line data, so these rows are whole functions; build with -g, or record with --debug-dir");
  VECTOR_FREE(&books.accounts);
}

const View own_function_view = {.name = "function", .needs = NEEDS_PATHS, .add_rows = add_functions};
const View own_line_view = {.name = "line", VIEW_COLUMNS(line_columns), .needs = NEEDS_PATHS, .add_rows = add_lines};
