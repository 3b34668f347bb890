// A digest is packed numbers: its scopes' threads; the spaces, pieces and tallies that are new since the last digest;
// and then its scopes' counts. Each list starts with its length. Indexes are those of the importer that wrote it.
#include "import/counts/digests.h"

#include "profile/sums.h"

static void pack_location(Packer *packer, Location location) {
  pack_number(packer, (uint32_t)(location.space + 1));
  pack_number(packer, location.position);
}

static void pack_subjects(Packer *packer, DigestProgress *done, const Spaces *spaces, const Ledger *ledger) {
  pack_number(packer, spaces->all.count - done->spaces);
  for (; done->spaces < spaces->all.count; done->spaces++) {
    pack_number(packer, spaces->all.items[done->spaces].log);
    pack_number(packer, spaces->all.items[done->spaces].mapping);
  }
  pack_number(packer, ledger->pieces->all.count - done->pieces);
  for (; done->pieces < ledger->pieces->all.count; done->pieces++) {
    const Piece *piece = &ledger->pieces->all.items[done->pieces];
    pack_location(packer, (Location){piece->position, piece->space});
    pack_number(packer, piece->size);
    pack_bytes(packer, piece->bytes, piece->size);
  }
  pack_number(packer, ledger->tallies.count - done->tallies);
  for (; done->tallies < ledger->tallies.count; done->tallies++) {
    pack_number(packer, ledger->tallies.items[done->tallies].kind);
    pack_location(packer, ledger->tallies.items[done->tallies].subject);
  }
}

static void pack_counts(Packer *packer, const CountWriter *counts) {
  pack_number(packer, counts->packer.count);
  pack_bytes(packer, counts->packer.items, counts->packer.count);
}

Packer digest_pack(DigestProgress *progress, const Spaces *spaces, Ledger *ledger, const uint32_t *scopes,
                   size_t count) {
  Packer packer = {0};
  pack_number(&packer, count);
  for (size_t i = 0; i < count; i++) pack_number(&packer, ledger->scopes.items[scopes[i]].thread);
  pack_subjects(&packer, progress, spaces, ledger);
  Sums sums = sums_new(ledger->pieces->all.count);
  for (size_t i = 0; i < count; i++) {
    LedgerScope *scope = &ledger->scopes.items[scopes[i]];
    // By rising index and without repeats, they take half the room.
    for (PieceReader reader = ledger_read_pieces(ledger, scope); ledger_next_piece(&reader);)
      sums_add(&sums, reader.counts.count);
    sums_pack(&sums);
    pack_number(&packer, scope->region);
    pack_counts(&packer, &sums.writer);
    sums.writer.packer.count = sums.writer.index = 0;
    pack_counts(&packer, &scope->tallies);
  }
  sums_free(&sums);
  return packer;
}

// Returns whether a list has another item, and counts it off.
static bool has_more(const Unpacker *unpacker, uint64_t *left) { return !unpacker->failed && (*left)-- > 0; }

static void note_threads(Digests *digests, Packed digest) {
  Unpacker unpacker = unpack(digest);
  for (uint64_t left = unpack_number(&unpacker); has_more(&unpacker, &left);)
    map_put(&digests->threads, unpack_number(&unpacker), 1);
}

void digests_read(Digests *digests, RawReader *reader) {
  uint64_t limit = raw_reader_size(reader);
  RawDigest head;
  for (uint64_t offset = raw_reader_header(reader)->last_digest; offset; limit = offset, offset = head.previous) {
    raw_reader_copy(reader, offset, &head, sizeof head);
    if (offset >= limit || limit - offset < sizeof head || head.size > limit - offset - sizeof head ||
        head.size > DIGEST_MAX_BYTES) {
      raw_reader_note_damage(reader, "a link between its digests is wrong");
      digests_free(digests);  // each builds on all the earlier ones
      return;
    }
    uint8_t *bytes = memory_zeroed(head.size, 1);
    raw_reader_copy(reader, offset + sizeof head, bytes, head.size);
    if (hash_bytes(bytes, head.size) != head.hash) raw_reader_note_damage(reader, "a digest is overwritten");
    VECTOR_PUSH(&digests->newest_first, (Packed){bytes, head.size});
    note_threads(digests, (Packed){bytes, head.size});
  }
}

typedef VECTOR(uint32_t) Indexes;  // ours, by the writer's

typedef struct {
  Spaces *spaces;
  Ledger *ledger;
  size_t log_count;
  Indexes space_indexes, piece_indexes, tally_indexes;
  Unpacker unpacker;
} Restorer;

static uint32_t our_index(Restorer *restorer, const Indexes *indexes, uint64_t theirs) {
  restorer->unpacker.failed |= theirs >= indexes->count;
  return restorer->unpacker.failed ? PROFILE_NONE : indexes->items[theirs];
}

static void restore_space(Restorer *restorer) {
  uint64_t log = unpack_number(&restorer->unpacker), mapping = unpack_number(&restorer->unpacker);
  Location location = {0};
  restorer->unpacker.failed |=
      log >= restorer->log_count || !spaces_locate(restorer->spaces, (uint32_t)log, (uint32_t)mapping, 0, &location);
  VECTOR_PUSH(&restorer->space_indexes, location.space);
}

static Location unpack_location(Restorer *restorer, bool is_code) {
  uint64_t space = unpack_number(&restorer->unpacker) - 1, position = unpack_number(&restorer->unpacker);
  return (Location){position, is_code ? our_index(restorer, &restorer->space_indexes, space) : PROFILE_NONE};
}

static void restore_piece(Restorer *restorer) {
  Location location = unpack_location(restorer, true);
  uint16_t size = (uint16_t)unpack_number(&restorer->unpacker);
  const uint8_t *bytes = unpack_bytes(&restorer->unpacker, size);
  if (bytes)
    VECTOR_PUSH(&restorer->piece_indexes, pieces_intern(restorer->ledger->pieces, location, bytes, size, false));
}

static void restore_tally(Restorer *restorer) {
  uint64_t kind = unpack_number(&restorer->unpacker);
  Tally tally = {(TallyKind)kind, unpack_location(restorer, kind != TALLY_SYSCALL && kind != TALLY_SYSCALL_32)};
  restorer->unpacker.failed |= kind > TALLY_SYSCALL_CPU_NS;
  if (!restorer->unpacker.failed) VECTOR_PUSH(&restorer->tally_indexes, ledger_intern_tally(restorer->ledger, tally));
}

static void restore_list(Restorer *restorer, void (*restore_item)(Restorer *)) {
  for (uint64_t left = unpack_number(&restorer->unpacker); has_more(&restorer->unpacker, &left);)
    restore_item(restorer);
}

static void count_piece(Ledger *ledger, LedgerScope *scope, Count count) {
  (void)scope;
  ledger_count_piece(ledger, count);
}

static void restore_counts(Restorer *restorer, LedgerScope *scope, const Indexes *indexes,
                           void (*add)(Ledger *, LedgerScope *, Count)) {
  size_t size = unpack_number(&restorer->unpacker);
  const uint8_t *bytes = unpack_bytes(&restorer->unpacker, size);
  for (CountReader reader = counts_read((Packed){bytes, size}); !restorer->unpacker.failed && counts_next(&reader);) {
    Count count = reader.count;
    count.index = our_index(restorer, indexes, count.index);
    if (!restorer->unpacker.failed) add(restorer->ledger, scope, count);
  }
}

static void restore(Restorer *restorer, Packed digest) {
  Unpacker *unpacker = &restorer->unpacker, threads = unpack(digest);
  *unpacker = threads;
  for (uint64_t left = unpack_number(unpacker); has_more(unpacker, &left);) unpack_number(unpacker);
  restore_list(restorer, restore_space);
  restore_list(restorer, restore_piece);
  restore_list(restorer, restore_tally);
  for (uint64_t left = unpack_number(&threads); has_more(unpacker, &left);) {
    uint32_t thread = (uint32_t)unpack_number(&threads), region = (uint32_t)unpack_number(unpacker);
    LedgerScope *scope = ledger_scope(restorer->ledger, thread, region);
    restore_counts(restorer, scope, &restorer->piece_indexes, count_piece);
    ledger_give_pieces(restorer->ledger, scope);
    restore_counts(restorer, scope, &restorer->tally_indexes, ledger_count_tally);
  }
}

void digests_apply(const Digests *digests, Spaces *spaces, Ledger *ledger, size_t log_count) {
  Restorer restorer = {.spaces = spaces, .ledger = ledger, .log_count = log_count};
  for (size_t i = digests->newest_first.count; i-- && !restorer.unpacker.failed;)
    restore(&restorer, digests->newest_first.items[i]);
  if (restorer.unpacker.failed) raw_reader_note_damage(ledger->reader, "a digest is overwritten");
  VECTOR_FREE(&restorer.space_indexes);
  VECTOR_FREE(&restorer.piece_indexes);
  VECTOR_FREE(&restorer.tally_indexes);
}

void digests_free(Digests *digests) {
  VECTOR_EACH(digest, &digests->newest_first) free((void *)digest->bytes);
  VECTOR_FREE(&digests->newest_first);
  map_free(&digests->threads);
}
