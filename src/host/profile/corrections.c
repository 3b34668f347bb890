// Sums, packs and unpacks the corrections.
#include "profile/corrections.h"

#include <assert.h>

void corrections_add(Corrections *corrections, Correction more, uint64_t sign) {
  uint64_t key = (uint64_t)more.outer << 32 | more.edge, number = map_get(&corrections->numbers, key);
  if (!number) {
    VECTOR_PUSH(&corrections->all, (Correction){.outer = more.outer, .edge = more.edge});
    map_put(&corrections->numbers, key, number = corrections->all.count);
  }
  assert(corrections->all.items);
  Correction *sum = &corrections->all.items[number - 1];
  sum->calls += sign * more.calls;
  sum->nested_calls += sign * more.nested_calls;
  sum->instructions += sign * more.instructions;
  sum->inclusive += sign * more.inclusive;
  sum->of_guest += sign * more.of_guest;
}

void correction_pack(Packer *packer, const Correction *correction) {
  pack_number(packer, correction->outer);
  pack_number(packer, correction->edge);
  pack_difference(packer, correction->calls);
  pack_difference(packer, correction->nested_calls);
  pack_difference(packer, correction->instructions);
  pack_difference(packer, correction->inclusive);
  pack_difference(packer, correction->of_guest);
}

bool correction_unpack(Unpacker *unpacker, Correction *correction) {
  if (unpack_done(unpacker)) return false;
  correction->outer = (uint32_t)unpack_number(unpacker);
  correction->edge = (uint32_t)unpack_number(unpacker);
  correction->calls = unpack_difference(unpacker);
  correction->nested_calls = unpack_difference(unpacker);
  correction->instructions = unpack_difference(unpacker);
  correction->inclusive = unpack_difference(unpacker);
  correction->of_guest = unpack_difference(unpacker);
  return !unpacker->failed;
}

void corrections_store(Profile *profile, uint32_t scope, const Corrections *corrections) {
  Packer packer = {0};
  VECTOR_EACH(each, &corrections->all) {
    if (each->calls | each->nested_calls | each->instructions | each->inclusive | each->of_guest)
      correction_pack(&packer, each);
  }
  if (packer.count)
    VECTOR_PUSH(&profile->path_corrections,
                (ProfilePathCorrections){scope, spill_add(&profile->spill, packer.items, packer.count)});
  VECTOR_FREE(&packer);
}

Corrections corrections_open(const Profile *profile, const bool *scopes, size_t edge_count) {
  Corrections corrections = {0};
  VECTOR_EACH(row, &profile->path_corrections) {
    if (scopes && !scopes[row->scope]) continue;
    Correction more;
    for (Unpacker unpacker = unpack(row->corrections); correction_unpack(&unpacker, &more);)
      if (more.outer < edge_count && more.edge < edge_count) corrections_add(&corrections, more, 1);
    spill_done_with(&profile->spill, row->corrections);
  }
  return corrections;
}

void corrections_free(Corrections *corrections) {
  VECTOR_FREE(&corrections->all);
  map_free(&corrections->numbers);
}
