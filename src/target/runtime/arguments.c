// Fetches argument values. The kernel is asked about each page first, since a fault would kill the program.
#include "runtime/arguments.h"

#include "base/kernel.h"
#include "base/memory.h"
#include "raw/times.h"

enum { STACK_POINTER = 4, WORD = 8 };

void arguments_read_xmm(ArgumentRegisters *registers) {
  __asm__ volatile(".irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n movq %%xmm\\number, 8*\\number(%0)\n .endr"
                   :
                   : "r"(registers->xmm)
                   : "memory");
}

static bool has_zero_byte(uint64_t word) { return (word - 0x0101010101010101u) & ~word & 0x8080808080808080u; }

// Where the string ends, or `limit`, a multiple of WORD.
static TargetAddress find_terminator(TargetAddress at, TargetAddress limit) {
  while (at < limit) {
    if (at % WORD == 0 && !has_zero_byte(*(const uint64_t *)at))
      at += WORD;
    else if (*(const char *)at)
      at++;
    else
      break;
  }
  return at;
}

static bool measure_string(TargetAddress string, uint64_t *length) {
  for (TargetAddress at = string; at - string <= RAW_MAX_STRING_BYTES && kernel_can_read(at);) {
    TargetAddress page_end = ALIGN_DOWN(at, RAW_PAGE) + RAW_PAGE;
    at = find_terminator(at, page_end);
    *length = at - string;
    if (at < page_end) return *length <= RAW_MAX_STRING_BYTES;
  }
  return false;
}

static bool read_stack(TargetAddress stack, const RawArgument *argument, uint64_t *bits) {
  TargetAddress first = stack + argument->at, last = first + argument->size - 1;
  bool is_beside_return_address = first / RAW_PAGE == stack / RAW_PAGE && last / RAW_PAGE == stack / RAW_PAGE;
  if (!is_beside_return_address && !(kernel_can_read(first) && kernel_can_read(last))) return false;
  for (size_t i = argument->size; i-- > 0;) *bits = *bits << 8 | ((const uint8_t *)first)[i];
  return true;
}

bool argument_read(const RawArgument *argument, const ArgumentRegisters *registers, uint64_t *value) {
  uint64_t bits = 0;
  if (!argument->size || argument->size > WORD) return false;
  if (argument->place == RAW_PLACE_REGISTER)
    bits = registers->general[argument->at % 16];
  else if (argument->place == RAW_PLACE_XMM)
    bits = registers->xmm[argument->at % 16];
  else if (argument->place == RAW_PLACE_CONSTANT)
    bits = argument->at;
  else if (argument->place != RAW_PLACE_STACK || !read_stack(registers->general[STACK_POINTER], argument, &bits))
    return false;
  *value = bits & UINT64_MAX >> 8 * (WORD - argument->size);
  return !argument->is_string || measure_string(*value, value);
}
