// Turns counters' values into the executions of pieces.
#include "import/counts/ledger.h"

#include <string.h>
#include <sys/param.h>

#include "base/search.h"

// Years of counting would not reach this, so such a value was written by something else.
#define MAX_VALUE ((uint64_t)1 << 57)

static LedgerLog *log_numbered(Ledger *ledger, uint32_t log) {
  while (ledger->logs.count <= log) {
    LedgerLog next = {0};
    raw_reader_parent_log(ledger->reader, (uint32_t)ledger->logs.count, &next.counter_limit);
    VECTOR_PUSH(&ledger->logs, next);
  }
  return &ledger->logs.items[log];
}

uint32_t ledger_counter_limit(Ledger *ledger, uint32_t log) { return log_numbered(ledger, log)->counter_limit; }

static void add_meaning(Ledger *ledger, uint32_t log_number, Meaning meaning) {
  if (meaning.counter >= RAW_MAX_COUNTERS) {
    raw_reader_note_damage(ledger->reader, "a counter's number is out of range");
    return;
  }
  LedgerLog *log = log_numbered(ledger, log_number);
  if (log->meanings.count && meaning.counter < log->meanings.items[log->meanings.count - 1].counter)
    log->is_unsorted = true;
  if (meaning.counter + meaning.count > log->counter_limit) log->counter_limit = meaning.counter + meaning.count;
  VECTOR_PUSH(&log->meanings, meaning);
}

uint32_t ledger_intern_tally(Ledger *ledger, Tally tally) {
  const uint64_t words[] = {tally.kind, tally.subject.space, tally.subject.position};
  uint64_t key = hash_bytes(words, sizeof words), number;
  for (; (number = map_get(&ledger->tally_numbers, key)); key++) {
    const Tally *known = &ledger->tallies.items[number - 1];
    if (known->kind == tally.kind && known->subject.space == tally.subject.space &&
        known->subject.position == tally.subject.position)
      break;
  }
  if (!number) {
    VECTOR_PUSH(&ledger->tallies, tally);
    map_put(&ledger->tally_numbers, key, number = ledger->tallies.count);
  }
  return (uint32_t)number - 1;
}

static Location locate(Ledger *ledger, uint32_t log, uint32_t mapping, TargetAddress address) {
  Location location;
  if (!spaces_locate(ledger->spaces, log, mapping, address, &location))
    raw_reader_note_damage(ledger->reader, "a mapping's record is lost");
  return location;
}

// It has no counters if it is damaged.
static Meaning meaning_of_unit(Ledger *ledger, uint32_t log, const RawUnit *unit, bool was_put_off) {
  const Graph *graph = (was_put_off ? graphs_add : graphs_intern)(&ledger->graphs, ledger->pieces, unit,
                                                                  locate(ledger, log, unit->mapping, unit->base));
  if (!graph) raw_reader_note_damage(ledger->reader, "a unit has too few counters");
  return (Meaning){unit->first_counter, MEANS_UNIT, .count = graph ? graph->shape->counter_count : 0, .graph = graph};
}

static Meaning meaning_of_tally(Ledger *ledger, uint32_t log, const RawTally *raw) {
  static const TallyKind kinds[] = {[RAW_TALLY_SYSCALL] = TALLY_SYSCALL,
                                    [RAW_TALLY_SYSCALL_32] = TALLY_SYSCALL_32,
                                    [RAW_TALLY_REP_ITERATIONS] = TALLY_REP_ITERATIONS,
                                    [RAW_TALLY_PREDICATE_TRUE] = TALLY_PREDICATE_TRUE,
                                    [RAW_TALLY_SYSCALL_NS] = TALLY_SYSCALL_NS,
                                    [RAW_TALLY_SYSCALL_CPU_NS] = TALLY_SYSCALL_CPU_NS};
  Tally tally = {kinds[raw->kind], {raw->subject, PROFILE_NONE}};
  if (tally.kind != TALLY_SYSCALL && tally.kind != TALLY_SYSCALL_32)
    tally.subject = locate(ledger, log, raw->mapping, raw->subject);
  return (Meaning){raw->counter, MEANS_TALLY, .count = 1, .tally = ledger_intern_tally(ledger, tally)};
}

static Meaning take_in(Ledger *ledger, uint32_t log, const RawRecord *record, bool was_put_off) {
  const RawCut *cut = (const RawCut *)record;
  if (record->type == RAW_UNIT) return meaning_of_unit(ledger, log, (const RawUnit *)record, was_put_off);
  if (record->type == RAW_TALLY) return meaning_of_tally(ledger, log, (const RawTally *)record);
  return (Meaning){cut->counter, MEANS_CUT, cut->past_body != 0, 1, .cut = {cut->unit, cut->block, cut->offset}};
}

static Meaning put_off(Ledger *ledger, uint32_t log, const RawRecord *record) {
  const RawUnit *unit = (const RawUnit *)record;
  Meaning meaning = {.kind = MEANS_LATER, .record = arena_copy(&ledger->pieces->arena, record, record->size)};
  meaning.counter = record->type == RAW_UNIT ? unit->first_counter : ((const RawTally *)record)->counter;
  meaning.count = record->type != RAW_UNIT;
  for (uint32_t i = 0; record->type == RAW_UNIT && i < unit->block_count; i++)
    meaning.count += raw_block_counters(&unit->blocks[i]);
  if (!log_numbered(ledger, log)->meanings.count) VECTOR_PUSH(&ledger->later_logs, log);
  return meaning;
}

void ledger_add(Ledger *ledger, uint32_t log, const RawRecord *record, bool is_legacy) {
  add_meaning(
      ledger, log,
      is_legacy && record->type != RAW_CUT ? put_off(ledger, log, record) : take_in(ledger, log, record, false));
}

// A unit whose file no process has mapped yet is passed over until another is mapped.
bool ledger_work_ahead(Ledger *ledger) {
  enum { AT_ONCE = 1024, PIECES_PER_UNIT = 2 };
  VECTOR_EACH(number, &ledger->later_logs) {
    LedgerLog *log = &ledger->logs.items[*number];
    if (log->worked_ahead >= log->meanings.count) {
      if (!log->has_passed_over || log->late_mappings == ledger->spaces->late_mappings) continue;
      log->worked_ahead = log->has_passed_over = 0;
    }
    VECTOR_RESERVE(&ledger->pieces->all,
                   ledger->pieces->all.count + PIECES_PER_UNIT * (log->meanings.count - log->worked_ahead));
    if (!log->worked_ahead) log->late_mappings = ledger->spaces->late_mappings;
    for (size_t end = MIN(log->worked_ahead + AT_ONCE, log->meanings.count); log->worked_ahead < end;
         log->worked_ahead++) {
      Meaning *meaning = &log->meanings.items[log->worked_ahead];
      if (meaning->kind != MEANS_LATER || meaning->record->type != RAW_UNIT) continue;
      if (spaces_know_mapping(ledger->spaces, *number, ((const RawUnit *)meaning->record)->mapping))
        *meaning = take_in(ledger, *number, meaning->record, true);
      else
        log->has_passed_over = true;
    }
    return true;
  }
  return false;
}

void ledger_forget_log(Ledger *ledger, uint32_t log) {
  LedgerLog *forgotten = log_numbered(ledger, log);
  VECTOR_FREE(&forgotten->meanings);
}

// Looks up the meanings of a log's counters, fastest in rising order.
typedef struct {
  Ledger *ledger;
  uint32_t log;
  LedgerLog *owner;  // the log or ancestor that defines the counters from `start` up to `end`
  uint32_t start, end;
  size_t hint;  // in the owner's meanings
} Lookup;

static int compare_meanings(const void *left, const void *right) {
  uint32_t a = ((const Meaning *)left)->counter, b = ((const Meaning *)right)->counter;
  return (a > b) - (a < b);
}

static void find_owner(Lookup *lookup, uint32_t counter) {
  uint32_t log = lookup->log;
  lookup->end = UINT32_MAX;
  for (;;) {
    uint32_t parent = raw_reader_parent_log(lookup->ledger->reader, log, &lookup->start);
    if (counter >= lookup->start || parent == RAW_NO_LOG) break;
    if (lookup->start < lookup->end) lookup->end = lookup->start;
    log = parent;
  }
  LedgerLog *owner = &lookup->ledger->logs.items[log];
  if (owner->is_unsorted) VECTOR_SORT(&owner->meanings, compare_meanings);
  owner->is_unsorted = false;
  lookup->owner = owner;
  lookup->hint = 0;
}

static bool covers(const Meaning *meaning, uint32_t counter) { return counter - meaning->counter < meaning->count; }

// NULL if the counter has none.
static Meaning *find_meaning(Lookup *lookup, uint32_t counter) {
  if (!lookup->owner || counter < lookup->start || counter >= lookup->end) find_owner(lookup, counter);
  Meaning *meanings = lookup->owner->meanings.items;
  size_t count = lookup->owner->meanings.count;
  for (size_t i = lookup->hint; i < count && i < lookup->hint + 4; i++)
    if (covers(&meanings[i], counter)) return &meanings[lookup->hint = i];
  size_t after = SEARCH(i, 0, count, meanings[i].counter <= counter);
  return after && covers(&meanings[after - 1], counter) ? &meanings[lookup->hint = after - 1] : NULL;
}

// The same, once it is taken in.
static const Meaning *meaning_of(Lookup *lookup, uint32_t counter) {
  Meaning *meaning = find_meaning(lookup, counter);
  if (meaning && meaning->kind == MEANS_LATER)
    *meaning = take_in(lookup->ledger, (uint32_t)(lookup->owner - lookup->ledger->logs.items), meaning->record, true);
  return meaning && meaning->count ? meaning : NULL;
}

typedef struct {
  CutPlace place;
  bool past_body;
  uint64_t value;
} Cut;

// The counters of one unit that are not zero.
typedef struct {
  const Meaning *unit;
  const RawCount *counts;
  size_t count;
} UnitCounts;

typedef struct {
  Ledger *ledger;
  LedgerScope *scope;
  Lookup lookup;
  VECTOR(UnitCounts) units;
  VECTOR(Cut) cuts;
} Fold;

static bool is_credible(Fold *fold, uint64_t value, uint64_t weight, uint64_t *total) {
  uint64_t amount;
  if (value < MAX_VALUE && !__builtin_mul_overflow(value, weight, &amount) && amount <= PROFILE_MAX_COUNT - *total) {
    *total += amount;
    return true;
  }
  raw_reader_note_damage(fold->ledger->reader, "a counter is overwritten");
  return false;
}

static void count_piece(Fold *fold, uint32_t index, uint64_t executions, uint64_t taken) {
  Piece *piece = &fold->ledger->pieces->all.items[index];
  if (!executions || !piece->size) return;
  if (!piece->instruction_count) {
    raw_reader_note_damage(fold->ledger->reader, "a block's bytes are not instructions");
    return;
  }
  if (!is_credible(fold, executions, piece->instruction_count, &fold->ledger->instructions)) return;
  piece->ran = true;
  if (!flow_is_conditional(piece->flow)) taken = 0;
  counts_append(&fold->ledger->counted, (Count){index, executions, taken < executions ? taken : executions});
}

void ledger_count_piece(Ledger *ledger, Count count) {
  count_piece(&(Fold){.ledger = ledger}, count.index, count.count, count.taken);
}

void ledger_give_pieces(Ledger *ledger, LedgerScope *scope) {
  if (ledger->counted.packer.count) VECTOR_PUSH(&scope->pieces, counts_spill(&ledger->counted, ledger->spill));
}

void ledger_count_tally(Ledger *ledger, LedgerScope *scope, Count count) {
  if (count.count && is_credible(&(Fold){.ledger = ledger}, count.count, 1, &ledger->tallied))
    counts_append(&scope->tallies, (Count){.index = count.index, .count = count.count});
}

// What ran before a cut is a piece of its own.
static void count_cut(Fold *fold, uint32_t piece, const Cut *cut) {
  Pieces *pieces = fold->ledger->pieces;
  Piece whole = pieces->all.items[piece];
  if (cut->place.offset > whole.size) {
    raw_reader_note_damage(fold->ledger->reader, "a cut is outside its block");
    return;
  }
  Location location = {whole.position, whole.space};
  count_piece(fold, pieces_intern(pieces, location, whole.bytes, cut->place.offset, false), cut->value, 0);
}

// The cuts are this unit's, by rising block.
static void fold_unit(Fold *fold, UnitCounts counts, const Cut *cuts, size_t cut_count) {
  const Graph *graph = counts.unit->graph;
  GraphFlow *flow = &fold->ledger->flow;
  graph_flow_start(flow, graph->shape);
  for (size_t i = 0; i < counts.count; i++) {
    uint64_t ignored = 0;
    if (is_credible(fold, counts.counts[i].value, 1, &ignored))
      graph_flow_count(flow, counts.counts[i].counter - counts.unit->counter, counts.counts[i].value);
  }
  for (size_t i = 0; i < cut_count; i++) graph_flow_cut(flow, cuts[i].place.block, cuts[i].past_body, cuts[i].value);
  graph_flow_solve(flow);

  size_t cut = 0;
  for (uint32_t block = 0; block < graph->shape->block_count; block++) {
    uint64_t executions = graph_flow_arc(flow, block, RAW_ARC_BODY);
    for (; cut < cut_count && cuts[cut].place.block == block; cut++) {
      count_cut(fold, graph->pieces[block], &cuts[cut]);
      if (cuts[cut].past_body) executions -= cuts[cut].value < executions ? cuts[cut].value : executions;
    }
    if (executions) count_piece(fold, graph->pieces[block], executions, graph_flow_arc(flow, block, RAW_ARC_TAKEN));
  }
}

static void note_cut(Fold *fold, const Meaning *meaning, uint64_t value) {
  Lookup lookup = fold->lookup;
  const Meaning *unit = meaning_of(&lookup, meaning->cut.unit);
  if (unit && unit->kind == MEANS_UNIT && unit->counter == meaning->cut.unit &&
      meaning->cut.block < unit->graph->shape->block_count && value < MAX_VALUE)
    VECTOR_PUSH(&fold->cuts, (Cut){meaning->cut, meaning->past_body, value});
  else
    raw_reader_note_damage(fold->ledger->reader, "a cut is overwritten");
}

// Counts the tallies, and lists the units and the cuts.
static void sort_out(Fold *fold, const RawCount *counts, size_t count) {
  for (size_t i = 0; i < count;) {
    const RawCount *first = &counts[i++];
    const Meaning *meaning = meaning_of(&fold->lookup, first->counter);
    if (!meaning) {
      raw_reader_note_damage(fold->ledger->reader, "the record of a counter is lost");
    } else if (meaning->kind == MEANS_UNIT) {
      while (i < count && covers(meaning, counts[i].counter)) i++;
      VECTOR_PUSH(&fold->units, (UnitCounts){meaning, first, (size_t)(counts + i - first)});
    } else if (meaning->kind == MEANS_CUT) {
      note_cut(fold, meaning, first->value);
    } else {
      ledger_count_tally(fold->ledger, fold->scope, (Count){.index = meaning->tally, .count = first->value});
    }
  }
}

static int compare_cuts(const void *left_item, const void *right_item) {
  const CutPlace *left = &((const Cut *)left_item)->place, *right = &((const Cut *)right_item)->place;
  return left->unit != right->unit ? (left->unit < right->unit ? -1 : 1) : left->block - right->block;
}

// A large program's graphs and pieces are in no cache.
static void prefetch_after(const Fold *fold, size_t unit) {
  enum { GRAPHS_AHEAD = 12, PIECES_AHEAD = 4 };
  if (unit + GRAPHS_AHEAD >= fold->units.count) return;
  __builtin_prefetch(fold->units.items[unit + GRAPHS_AHEAD].unit->graph);
  const Piece *near = &fold->ledger->pieces->all.items[fold->units.items[unit + PIECES_AHEAD].unit->graph->pieces[0]];
  __builtin_prefetch(near, 1);
  __builtin_prefetch(near + 2, 1);
}

// A unit may have cuts, yet no counter of its own that is not zero.
static void fold_units(Fold *fold) {
  VECTOR_SORT(&fold->cuts, compare_cuts);
  size_t unit = 0, cut = 0;
  while (unit < fold->units.count || cut < fold->cuts.count) {
    prefetch_after(fold, unit);
    UnitCounts counts = {0};
    const Cut *cuts = cut < fold->cuts.count ? &fold->cuts.items[cut] : NULL;
    if (unit < fold->units.count && (!cuts || fold->units.items[unit].unit->counter <= cuts->place.unit))
      counts = fold->units.items[unit++];
    else
      counts.unit = meaning_of(&fold->lookup, cuts->place.unit);
    // Only in a damaged file can a second look find another meaning.
    if (!counts.unit || counts.unit->kind != MEANS_UNIT) return;
    size_t first = cut;
    while (cut < fold->cuts.count && fold->cuts.items[cut].place.unit == counts.unit->counter &&
           fold->cuts.items[cut].place.block < counts.unit->graph->shape->block_count)
      cut++;
    if (!counts.count && cut == first) return;
    fold_unit(fold, counts, cuts, cut - first);
  }
}

LedgerScope *ledger_scope(Ledger *ledger, uint32_t thread, uint32_t region) {
  uint64_t key = (uint64_t)thread << 32 | region;
  if (!map_get(&ledger->scope_numbers, key)) {
    VECTOR_PUSH(&ledger->scopes, (LedgerScope){.thread = thread, .region = region});
    map_put(&ledger->scope_numbers, key, ledger->scopes.count);
  }
  return &ledger->scopes.items[map_get(&ledger->scope_numbers, key) - 1];
}

void ledger_fold(Ledger *ledger, uint32_t log, uint32_t thread, uint32_t region, const RawCount *counts, size_t count) {
  if (!count) return;
  log_numbered(ledger, log);
  Fold fold = {
      .ledger = ledger, .scope = ledger_scope(ledger, thread, region), .lookup = {.ledger = ledger, .log = log}};
  sort_out(&fold, counts, count);
  fold_units(&fold);
  ledger_give_pieces(ledger, fold.scope);
  VECTOR_FREE(&fold.units);
  VECTOR_FREE(&fold.cuts);
}

void ledger_close(Ledger *ledger) {
  VECTOR_EACH(log, &ledger->logs) VECTOR_FREE(&log->meanings);
  VECTOR_FREE(&ledger->logs);
  graphs_free(&ledger->graphs);
  VECTOR_FREE(&ledger->later_logs);
  VECTOR_FREE(&ledger->counted.packer);
  map_free(&ledger->tally_numbers);
  map_free(&ledger->scope_numbers);
}

void ledger_free(Ledger *ledger) {
  ledger_close(ledger);
  VECTOR_EACH(scope, &ledger->scopes) {
    VECTOR_FREE(&scope->pieces);
    VECTOR_FREE(&scope->tallies.packer);
  }
  VECTOR_FREE(&ledger->scopes);
  VECTOR_FREE(&ledger->tallies);
}
