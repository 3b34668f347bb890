// Bounded access to untrusted bytes: ranges, string tables, and a reader that stops at the end.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  const uint8_t *start;
  size_t size;
} Bytes;

// Empty unless the whole range is there.
static inline Bytes bytes_slice(Bytes bytes, uint64_t offset, uint64_t size) {
  if (!bytes.start || offset > bytes.size || size > bytes.size - offset) return (Bytes){0};
  return (Bytes){bytes.start + offset, size};
}

static inline Bytes bytes_from(Bytes bytes, uint64_t offset) { return bytes_slice(bytes, offset, bytes.size - offset); }

// Empty unless the bytes can be used as an array of 8-aligned structures.
static inline Bytes bytes_aligned(Bytes bytes) { return (uintptr_t)bytes.start % 8 ? (Bytes){0} : bytes; }

// "" when no terminated string starts at the offset.
static inline const char *bytes_string(Bytes table, uint64_t offset) {
  if (offset >= table.size) return "";
  bool terminated = !table.start[table.size - 1] || memchr(table.start + offset, 0, table.size - offset);
  return terminated ? (const char *)table.start + offset : "";
}

// Reading past the end gives zeros, sets `failed` and leaves nothing to read.
typedef struct {
  Bytes rest;
  bool failed;
} Reader;

static inline Bytes read_bytes(Reader *reader, uint64_t size) {
  if (!reader->rest.start || size > reader->rest.size) {
    *reader = (Reader){.failed = true};
    return (Bytes){0};
  }
  Bytes taken = {reader->rest.start, size};
  reader->rest = (Bytes){taken.start + size, reader->rest.size - size};
  return taken;
}

// At most 8 bytes.
static inline uint64_t read_unsigned(Reader *reader, size_t size) {
  uint64_t value = 0;
  Bytes bytes = read_bytes(reader, size);
  if (bytes.start) memcpy(&value, bytes.start, size);
  return value;
}

// 0 unless it is all there.
static inline uint64_t bytes_number(Bytes bytes, uint64_t offset, size_t size) {
  return read_unsigned(&(Reader){.rest = bytes_from(bytes, offset)}, size);
}

static inline uint64_t read_leb128(Reader *reader, bool is_signed) {
  uint64_t value = 0;
  uint64_t shift = 0;
  uint64_t byte;
  do {
    byte = read_unsigned(reader, 1);
    if (shift < 64) value |= (byte & 0x7f) << shift;
    shift += 7;
  } while (byte & 0x80);
  return is_signed && shift < 64 && byte & 0x40 ? value | UINT64_MAX << shift : value;
}

static inline uint64_t read_uleb128(Reader *reader) { return read_leb128(reader, false); }
static inline int64_t read_sleb128(Reader *reader) { return (int64_t)read_leb128(reader, true); }

static inline const char *read_string(Reader *reader) {
  const char *text = bytes_string(reader->rest, 0);
  read_bytes(reader, strlen(text) + 1);
  return text;
}

// A DWARF record that starts with its length. Sets the size of the offsets within it.
static inline Bytes read_record(Reader *reader, size_t *offset_size) {
  uint64_t length = read_unsigned(reader, 4);
  *offset_size = length == UINT32_MAX ? 8 : 4;
  return read_bytes(reader, length == UINT32_MAX ? read_unsigned(reader, 8) : length);
}

// How many items of a sorted array start at or below the address. Each item begins with its 64-bit address.
static inline size_t count_up_to(const void *items, size_t count, size_t item_size, uint64_t address) {
  size_t low = 0;
  while (count) {
    size_t half = count / 2;
    bool within = *(const uint64_t *)((const char *)items + (low + half) * item_size) <= address;
    low = within ? low + half + 1 : low;
    count = within ? count - half - 1 : half;
  }
  return low;
}

#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

// For qsort, on such items.
static inline int compare_addresses(const void *a, const void *b) {
  return ORDER_OF(*(const uint64_t *)a, *(const uint64_t *)b);
}
