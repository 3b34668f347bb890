// Sequences of numbers and bytes, as a profile's blobs and the raw file's trees hold them. Numbers are unsigned LEB128.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "base/vector.h"

typedef struct {
  const uint8_t *bytes;
  size_t size;
} Packed;

enum { PACKED_NUMBER_MAX_BYTES = 10 };

// A zeroed one is empty. Free it with VECTOR_FREE.
typedef VECTOR(uint8_t) Packer;

// Returns where the next one goes.
static inline uint8_t *pack_number_at(uint8_t *next, uint64_t number) {
  if (__builtin_expect(number >> 14, 0)) {
    for (; number >= 0x80; number >>= 7) *next++ = (uint8_t)(number | 0x80);
    *next = (uint8_t)number;
    return next + 1;
  }
  unsigned is_long = number >= 0x80;  // no branch, since counts make it unpredictable
  next[0] = (uint8_t)(number | is_long << 7);
  next[1] = (uint8_t)(number >> 7);
  return next + 1 + is_long;
}

static inline uint8_t *pack_room_for(Packer *packer, size_t numbers) {
  if (packer->count + numbers * PACKED_NUMBER_MAX_BYTES > packer->capacity)
    VECTOR_RESERVE(packer, packer->count + numbers * PACKED_NUMBER_MAX_BYTES);
  return packer->items + packer->count;
}

static inline void pack_number(Packer *packer, uint64_t number) {
  const uint8_t *end = pack_number_at(pack_room_for(packer, 1), number);
  packer->count = (size_t)(end - packer->items);
}

// For a difference, modulo 2^64, that may be negative.
static inline void pack_difference(Packer *packer, uint64_t difference) {
  pack_number(packer, difference << 1 ^ -(difference >> 63));
}

static inline void pack_bytes(Packer *packer, const void *bytes, size_t size) {
  VECTOR_RESERVE(packer, packer->count + size);
  if (size) memcpy(packer->items + packer->count, bytes, size);
  packer->count += size;
}

// Moves the bytes into the arena, and frees the packer.
static inline Packed packer_keep(Packer *packer, Arena *arena) {
  Packed packed = {arena_copy(arena, packer->items, packer->count), packer->count};
  VECTOR_FREE(packer);
  return packed;
}

// Reading past the end gives zeros and sets `failed`, so one check at the end is enough.
typedef struct {
  const uint8_t *next;
  size_t left;
  bool failed;
} Unpacker;

static inline Unpacker unpack(Packed packed) { return (Unpacker){.next = packed.bytes, .left = packed.size}; }
static inline bool unpack_done(const Unpacker *unpacker) { return !unpacker->left || unpacker->failed; }

static inline uint64_t unpack_number(Unpacker *unpacker) {
  uint64_t number = 0;
  for (unsigned shift = 0; unpacker->left && shift < 64; shift += 7) {
    uint8_t byte = *unpacker->next++;
    unpacker->left--;
    number |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80) return number;
  }
  unpacker->failed = true;
  return 0;
}

static inline uint64_t unpack_difference(Unpacker *unpacker) {
  uint64_t number = unpack_number(unpacker);
  return number >> 1 ^ -(number & 1);
}

// Borrowed from what is being unpacked. NULL on failure.
static inline const uint8_t *unpack_bytes(Unpacker *unpacker, size_t size) {
  if (size > unpacker->left) unpacker->failed = true;
  if (unpacker->failed) return NULL;
  const uint8_t *bytes = unpacker->next;
  unpacker->next += size;
  unpacker->left -= size;
  return bytes;
}
