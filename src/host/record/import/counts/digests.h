// A digest holds the folded counts of finished threads, in far less room than their units and banks took.
#pragma once

#include "import/counts/ledger.h"
#include "import/names/spaces.h"

enum { DIGEST_MAX_BYTES = 1 << 30 };

// How much of a ledger earlier digests have described. Start with a zeroed one.
typedef struct {
  size_t spaces, pieces, tallies;
} DigestProgress;

// Describes these scopes, which must be final, and whatever else is new. The caller frees the result.
Packer digest_pack(DigestProgress *progress, const Spaces *spaces, Ledger *ledger, const uint32_t *scopes,
                   size_t count);

// Those in a raw file. A zeroed one is empty.
typedef struct {
  VECTOR(Packed) newest_first;
  Map threads;  // the ids of those whose counts they hold
} Digests;

void digests_read(Digests *digests, RawReader *reader);
// Adds their counts to the ledger. The logs must have been read.
void digests_apply(const Digests *digests, Spaces *spaces, Ledger *ledger, size_t log_count);
void digests_free(Digests *digests);
