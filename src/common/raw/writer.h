// Appends to the raw file from inside the target. It holds no descriptor, and its caller serialises all calls.
//
// Nothing here fails. When the disk or the file is full, the loss is noted in the header and private memory stands in.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "raw/format.h"

// Sees the result of each call that maps `size` bytes. Returns false if it made room and the call is to be made again.
typedef bool RawMappingHook(long result, size_t size);
// Hears that `needed` bytes of the file, still all zeros, are about to be used. It may also map `size` bytes from there
// at `address`, and returns whether it did.
typedef bool RawShortcut(uint64_t offset, size_t needed, void *address, size_t size);

typedef struct {
  RawHeader *header;
  uint64_t capacity;  // private copies of what the program could overwrite
  uint64_t used;      // up to the end of the latest extent
  uint64_t cursor_offset;
  uint8_t *cursor;  // one page of the file, from which further parts are mapped
  uint8_t *next_window, *windows_end;

  uint64_t log;  // offset of the first chunk, or 0 if that was lost
  RawChunk *chunk;
  uint64_t chunk_offset;  // or 0
  size_t chunk_size, chunk_used, chunk_committed;
  bool lost;
  RawMappingHook *mapped;
  RawShortcut *shortcut;  // may be set once it is open
} RawWriter;

// Maps the file's parts within [windows, windows + size), which must be free. Returns 0 or a negated errno.
long raw_writer_open(RawWriter *writer, const char *path, void *windows, size_t size, RawMappingHook *mapped);

// Starts a new log. After fork, pass the number of counters that keep their meaning from the current one.
void raw_writer_start_log(RawWriter *writer, uint32_t inherited_counters);
// Starts one for the same address space, in which no counter keeps its meaning.
void raw_writer_continue_log(RawWriter *writer);

uint32_t raw_writer_new_id(RawWriter *writer);

// Returns a zeroed record, which stays mapped. Publish it before reserving another.
void *raw_writer_reserve(RawWriter *writer, RawType type, size_t size);
void raw_writer_publish(RawWriter *writer, RawRecord *record, size_t size);
// Where the latest record is in the file, or 0 if private memory stands in.
uint64_t raw_writer_offset_of(const RawWriter *writer, const RawRecord *record);

// Returns the offset of `size` bytes that are not mapped, or 0 if the file has no room.
uint64_t raw_writer_take_extent(RawWriter *writer, size_t size);
// Maps `size` zeroed, committed bytes at `address`, over whatever is there. Returns their offset in the file, or 0 if
// private memory stands in.
uint64_t raw_writer_map_extent(RawWriter *writer, void *address, size_t size);

void raw_writer_note_loss(RawWriter *writer, RawLoss loss);
