// Lends the ends of paddings, in the order of the borrowers' addresses.
#include "select/loans.h"

static bool is_padding(const Function *function) { return function->flags & FUNCTION_PADDING; }

// With the padding after it.
static uint64_t room_of(const Function *function, const Function *end) {
  bool is_padded =
      function + 1 < end && is_padding(function + 1) && function[1].address == function->address + function->size;
  return function->size + (is_padded ? function[1].size : 0);
}

// The size of its code, which may be less than a symbol without a size seems to have. 0 if that may run on.
static uint64_t code_size(const Crossings *crossings, const Function *function) {
  size_t available = 0, size = 0;
  const uint8_t *bytes = binary_bytes_at(crossings->binary, function->address, &available);
  Instruction last = {0};
  for (size_t at = 0; at < function->size; at += last.length) {
    if (available < function->size || decode(crossings->decoder, bytes + at, function->size - at, &last) != DECODE_OK)
      return 0;
    if (last.flow == FLOW_RETURN || last.flow == FLOW_JUMP || last.flow == FLOW_INDIRECT_JUMP)
      size = at + last.length;
    else if (!(last.traits & TRAIT_NOP))
      size = 0;
  }
  return size;
}

// The owner keeps room for a jump of its own.
static bool lend(Loans *loans, Crossings *crossings, const Function *owner, uint64_t room, const Function *borrower) {
  ElfAddress end = owner->address + room;
  uint64_t lent = map_get(&loans->lent, end) + JUMP_BYTES;
  ElfAddress place = end - lent;
  if (owner->kind == FUNCTION_UNCLAIMED || owner->kind == FUNCTION_PLT || room < lent + JUMP_BYTES ||
      place - (borrower->address + HOP_BYTES) + HOP_REACH >= 2UL * HOP_REACH)
    return false;
  uint64_t size = code_size(crossings, owner);
  if (!size || size + lent > room || (room > owner->size && crossings_into(crossings, owner + 1))) return false;
  map_put(&loans->lent, end, lent);
  map_put(&loans->borrowed, borrower->address, place);
  return true;
}

Loans loans_make(Crossings *crossings) {
  Loans loans = {0};
  size_t count;
  const Function *first = binary_functions(crossings->binary, &count), *end = first + count;
  for (const Function *function = first; function < end; function++) {
    uint64_t room = room_of(function, end);
    if (function->kind == FUNCTION_UNCLAIMED || room < HOP_BYTES || room >= JUMP_BYTES) continue;
    const Function *near = function;
    while (near > first && function->address - near->address < HOP_REACH) near--;
    for (; near < end && near->address < function->address + HOP_REACH; near++)
      if (lend(&loans, crossings, near, room_of(near, end), function)) break;
  }
  return loans;
}

void loans_free(Loans *loans) {
  map_free(&loans->borrowed);
  map_free(&loans->lent);
}
