// Where each thread's counters are, until they have been folded into the ledger.
#pragma once

#include "import/counts/ledger.h"

typedef struct {
  uint32_t log, bank, thread, region;
  bool is_folded;
} Tenancy;

typedef struct {
  uint64_t offset;
  uint32_t first_counter, count;
} BankSegment;

typedef struct {
  VECTOR(BankSegment) segments;
  uint32_t tenancy;  // the latest, plus one
} Bank;

// Start with a zeroed one, and set the ledger. Both maps give an index plus one.
typedef struct {
  Ledger *ledger;
  VECTOR(Bank) all;
  VECTOR(Tenancy) tenancies;
  Map bank_numbers;     // by log and id
  Map tenancy_numbers;  // by id
  VECTOR(RawCount) values;
} Banks;

void banks_add_segment(Banks *banks, uint32_t log, const RawSegment *segment);
// The values of one that is in a digest are passed over.
void banks_add_tenancy(Banks *banks, uint32_t log, const RawTenancy *raw, bool is_in_digest);
// Folds the tenancy that the record names.
void banks_add_counts(Banks *banks, uint32_t log, const RawCounts *counts);

// Folding a tenancy from its bank takes these two steps, with a reading of its log between them. That brings any
// counts that were moved out of the bank meanwhile, and the meanings of new counters.
void banks_read_values(Banks *banks, size_t index);
void banks_fold_values(Banks *banks, size_t index);

void banks_free(Banks *banks);
