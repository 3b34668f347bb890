// What the counters of each log mean, and what each scope's counters add up to, piece by piece.
#pragma once

#include "import/counts/graphs.h"
#include "import/names/spaces.h"
#include "profile/counts.h"
#include "raw/reader.h"

typedef struct {
  TallyKind kind;
  Location subject;  // for a system call, the position is its number
} Tally;

// What one thread counted in one region. Indexes are those of pieces and of the ledger's tallies, and may repeat.
typedef struct {
  uint32_t thread, region;  // as in RawTenancy
  VECTOR(Packed) pieces;    // in the spill
  CountWriter tallies;
} LedgerScope;

typedef enum { MEANS_UNIT, MEANS_CUT, MEANS_TALLY, MEANS_LATER } MeaningKind;

typedef struct {
  uint32_t unit;
  uint16_t block, offset;
} CutPlace;

// The meaning of one counter, or of a unit's.
typedef struct {
  uint32_t counter;
  uint8_t kind;  // MeaningKind
  bool past_body;
  uint16_t count;
  union {
    const Graph *graph;
    CutPlace cut;
    uint32_t tally;
    const RawRecord *record;  // a unit or a tally that is not taken in yet
  };
} Meaning;

typedef struct {
  VECTOR(Meaning) meanings;
  bool is_unsorted;
  size_t worked_ahead;   // of the meanings
  size_t late_mappings;  // the spaces', when that began
  bool has_passed_over;
  uint32_t counter_limit;  // above all that have a meaning
} LedgerLog;

// Start with a zeroed one, and set the first four.
typedef struct {
  RawReader *reader;
  Pieces *pieces;
  Spill *spill;
  Spaces *spaces;
  Graphs graphs;
  VECTOR(LedgerLog) logs;
  VECTOR(Tally) tallies;
  VECTOR(LedgerScope) scopes;
  Map tally_numbers, scope_numbers;  // each gives an index plus one
  uint64_t instructions, tallied;    // so far
  GraphFlow flow;
  VECTOR(uint32_t) later_logs;  // that ledger_work_ahead has not finished
  CountWriter counted;          // the pieces that no scope has yet
} Ledger;

// For a unit, a cut or a tally. One of a legacy is taken in only when it is needed, or when there is time.
void ledger_add(Ledger *ledger, uint32_t log, const RawRecord *record, bool is_legacy);
// Takes in a few of those. False when there are none left for now.
bool ledger_work_ahead(Ledger *ledger);

uint32_t ledger_intern_tally(Ledger *ledger, Tally tally);
// Frees the meanings of a log whose counters nothing will use again.
void ledger_forget_log(Ledger *ledger, uint32_t log);

// No counter of the log at or above this has a meaning so far.
uint32_t ledger_counter_limit(Ledger *ledger, uint32_t log);

// Adds the values of a log's counters, which are in rising order, to a scope.
void ledger_fold(Ledger *ledger, uint32_t log, uint32_t thread, uint32_t region, const RawCount *counts, size_t count);

// For counts that were folded before. The scope is valid until another is added.
LedgerScope *ledger_scope(Ledger *ledger, uint32_t thread, uint32_t region);
void ledger_count_piece(Ledger *ledger, Count count);
// Gives the scope the pieces that were counted since the last call.
void ledger_give_pieces(Ledger *ledger, LedgerScope *scope);
void ledger_count_tally(Ledger *ledger, LedgerScope *scope, Count count);

// for (PieceReader reader = ledger_read_pieces(ledger, scope); ledger_next_piece(&reader);) use(reader.counts.count);
typedef struct {
  const Ledger *ledger;
  const LedgerScope *scope;
  size_t next_part;
  CountReader counts;
} PieceReader;

static inline bool ledger_next_piece(PieceReader *reader) {
  while (!counts_next(&reader->counts)) {
    const Packed *parts = reader->scope->pieces.items;
    if (reader->next_part) spill_done_with(reader->ledger->spill, parts[reader->next_part - 1]);
    if (reader->next_part == reader->scope->pieces.count) return false;
    reader->counts = counts_read(parts[reader->next_part++]);
  }
  return true;
}

static inline PieceReader ledger_read_pieces(const Ledger *ledger, const LedgerScope *scope) {
  return (PieceReader){.ledger = ledger, .scope = scope};
}

// Frees all but the tallies and the scopes.
void ledger_close(Ledger *ledger);
void ledger_free(Ledger *ledger);
