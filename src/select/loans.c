// Lends the ends of paddings, in the order of the borrowers' addresses.
#include "select/loans.h"

static bool is_padding(const Function *function) { return function->flags & FUNCTION_PADDING; }

static bool runs_off_its_end(const Crossings *crossings, const Function *function) {
  size_t available = 0;
  const uint8_t *bytes = binary_bytes_at(crossings->binary, function->address, &available);
  Instruction last = {0};
  for (size_t at = 0; at < function->size; at += last.length)
    if (available < function->size || decode(crossings->decoder, bytes + at, function->size - at, &last) != DECODE_OK)
      return true;
  return last.flow != FLOW_RETURN && last.flow != FLOW_JUMP && last.flow != FLOW_INDIRECT_JUMP;
}

// The owner keeps room for a jump of its own.
static bool lend(Loans *loans, Crossings *crossings, const Function *padding, const Function *borrower) {
  const Function *owner = padding - 1;
  uint64_t lent = map_get(&loans->lent, padding->address) + JUMP_BYTES;
  ElfAddress place = padding->address + padding->size - lent;
  if (!is_padding(padding) || lent > padding->size || owner->address + owner->size != padding->address ||
      owner->size + padding->size - lent < JUMP_BYTES || place - (borrower->address + HOP_BYTES) + HOP_REACH >= 2UL * HOP_REACH ||
      runs_off_its_end(crossings, owner) || crossings_into(crossings, padding))
    return false;
  map_put(&loans->lent, padding->address, lent);
  map_put(&loans->borrowed, borrower->address, place);
  return true;
}

Loans loans_make(Crossings *crossings) {
  Loans loans = {0};
  size_t count;
  const Function *first = binary_functions(crossings->binary, &count), *end = first + count;
  for (const Function *function = first; function < end; function++) {
    uint64_t room = function->size + (function + 1 < end && is_padding(function + 1) ? function[1].size : 0);
    if (function->kind == FUNCTION_UNCLAIMED || room < HOP_BYTES || room >= JUMP_BYTES) continue;
    const Function *near = function;
    while (near > first + 1 && function->address - near->address < HOP_REACH) near--;
    for (near += near == first; near < end && near->address < function->address + HOP_REACH; near++)
      if (lend(&loans, crossings, near, function)) break;
  }
  return loans;
}

void loans_free(Loans *loans) {
  map_free(&loans->borrowed);
  map_free(&loans->lent);
}
