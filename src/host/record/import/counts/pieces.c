// Keeps one copy of each raw block, and decodes it if the engine has not.
#include "import/counts/pieces.h"

#include <assert.h>
#include <string.h>

static_assert(sizeof(Step) == 1 && FLOW_TRAP < 16, "a step fits in a byte");

// Fills in the piece, and leaves its bytes and steps in the scratch vector.
static void decode_piece(Pieces *pieces, Piece *piece, const uint8_t *bytes) {
  if (!pieces->decoder) pieces->decoder = decoder_new();
  // The decoder is fastest with bytes to spare, so the steps go after some.
  size_t padded = piece->size + MAX_INSTRUCTION_BYTES;
  VECTOR_RESERVE(&pieces->scratch, padded + piece->size);
  uint8_t *copy = memcpy(pieces->scratch.items, bytes, piece->size);
  memset(copy + piece->size, 0, MAX_INSTRUCTION_BYTES);
  Step *steps = (Step *)(copy + padded);

  Instruction instruction = {0};
  size_t at = 0, count = 0;
  while (at < piece->size && decode(pieces->decoder, copy + at, padded - at, &instruction) == DECODE_OK) {
    piece->has_inner_flow |= count && steps[count - 1].flow != FLOW_NONE;
    steps[count++] = (Step){.length = instruction.length, .flow = instruction.flow};
    at += instruction.length;
  }
  if (at != piece->size || piece->position + piece->size < piece->position) return;
  piece->instruction_count = (uint16_t)count;
  piece->flow = instruction.flow;
  piece->relative = instruction.relative;
  memmove(copy + piece->size, steps, count);
}

// Of a direct branch, whose displacement has one byte or four.
static int32_t displacement_before(const uint8_t *end, unsigned length) {
  enum { SHORTEST_NEAR = 5, CALL = 0xe8, JUMP = 0xe9, BRANCH = 0x80 };
  int32_t displacement = (int32_t)(end[-1] ^ 0x80) - 0x80;
  uint8_t opcode = length >= SHORTEST_NEAR ? end[-SHORTEST_NEAR] : 0;
  if (opcode == CALL || opcode == JUMP || (opcode & 0xf0) == BRANCH)
    memcpy(&displacement, end - sizeof displacement, sizeof displacement);
  return displacement;
}

static Piece piece_with_steps(Location location, const uint8_t *bytes, uint16_t size) {
  Piece piece = {location.position, bytes, location.space, .size = size};
  if (!size || piece.position + size < piece.position) return piece;
  const Step *steps = piece_steps(&piece);
  Step last = {.flow = FLOW_NONE};
  for (size_t at = 0; at < size; at += last.length) {
    piece.has_inner_flow |= last.flow != FLOW_NONE;
    last = steps[piece.instruction_count++];
  }
  piece.flow = last.flow;
  if (flow_is_direct(last.flow)) piece.relative = displacement_before(bytes + size, last.length);
  return piece;
}

uint32_t pieces_add(Pieces *pieces, Location location, const uint8_t *bytes, uint16_t size) {
  VECTOR_PUSH(&pieces->all, piece_with_steps(location, bytes, size));
  return (uint32_t)pieces->all.count - 1;
}

static uint64_t key_of(Location location, const uint8_t *bytes, uint16_t size) {
  return hash_bytes(bytes, size) + location.position * 0x10001 + ((uint64_t)location.space << 40);
}

void pieces_prefetch(const Pieces *pieces, Location location, const uint8_t *bytes, uint16_t size) {
  map_prefetch(&pieces->numbers, key_of(location, bytes, size));
}

bool piece_is(const Piece *piece, Location location, const uint8_t *bytes, uint16_t size) {
  return piece->position == location.position && piece->space == location.space && piece->size == size &&
         memcmp(piece->bytes, bytes, size) == 0;
}

uint32_t pieces_intern(Pieces *pieces, Location location, const uint8_t *bytes, uint16_t size, bool has_steps) {
  uint64_t key = key_of(location, bytes, size);
  for (uint64_t number; (number = map_get(&pieces->numbers, key)); key++)
    if (piece_is(&pieces->all.items[number - 1], location, bytes, size)) return (uint32_t)number - 1;
  Piece piece = {.position = location.position, .space = location.space, .size = size};
  if (has_steps)
    piece = piece_with_steps(location, bytes, size);
  else
    decode_piece(pieces, &piece, bytes);
  piece.bytes =
      arena_copy(&pieces->arena, has_steps ? bytes : pieces->scratch.items, (size_t)size + piece.instruction_count);
  VECTOR_PUSH(&pieces->all, piece);
  map_put(&pieces->numbers, key, pieces->all.count);
  return (uint32_t)pieces->all.count - 1;
}

void pieces_close(Pieces *pieces) {
  VECTOR_FREE(&pieces->scratch);
  map_free(&pieces->numbers);
  decoder_free(pieces->decoder);
  pieces->decoder = NULL;
}

void pieces_free(Pieces *pieces) {
  pieces_close(pieces);
  VECTOR_FREE(&pieces->all);
  arena_free(&pieces->arena);
}
