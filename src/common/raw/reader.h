// Reads a raw file that may be damaged or still being written. Every record is a private copy whose sizes, strings and
// block indexes have been checked; the ids and counters that it names have not.
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "raw/format.h"

#define RAW_NO_LOG UINT32_MAX

typedef struct RawReader RawReader;

// The caller closes the result. On failure, sets err and returns NULL.
// Unless `may_be_erased`, `record` erases nothing while it is open.
RawReader *raw_reader_open(const char *path, bool may_be_erased, Error *err);
void raw_reader_close(RawReader *reader);

// Reads the header again, and returns how many logs are known. Logs are numbered from 0, oldest first.
size_t raw_reader_find_logs(RawReader *reader);
// As of the last raw_reader_find_logs.
const RawHeader *raw_reader_header(const RawReader *reader);
uint64_t raw_reader_size(const RawReader *reader);
// When the file was created, in seconds since 1970; 0 if the file system does not say.
int64_t raw_reader_birth_time(const RawReader *reader);

// The log whose first chunk is there, or RAW_NO_LOG.
uint32_t raw_reader_log_at(const RawReader *reader, uint64_t offset);
// The older log that this one was forked from, or RAW_NO_LOG.
uint32_t raw_reader_parent_log(const RawReader *reader, uint32_t log, uint32_t *inherited_counters);
// The log that its address space wrote until the code cache was emptied, or RAW_NO_LOG.
uint32_t raw_reader_continued_log(const RawReader *reader, uint32_t log);

// The record is valid during the call only, in which this reader's logs may not be read.
typedef void RawVisitor(void *context, uint32_t log, uint64_t offset, const RawRecord *record);

// Visits a batch of the records that the log has gained, and returns their size: 0 when there are none for now.
size_t raw_reader_visit(RawReader *reader, uint32_t log, RawVisitor *visitor, void *context);

// Copies what is at an offset now, unchecked. What lies beyond the end of the file reads as zeros, and is damage.
void raw_reader_copy(RawReader *reader, uint64_t offset, void *bytes, size_t size);

// Keeps the first cause that is given. The text must outlive the reader.
void raw_reader_note_damage(RawReader *reader, const char *cause);
// NULL when no damage was seen.
const char *raw_reader_damage(const RawReader *reader);

// How many of a block's arcs have a counter.
static inline unsigned raw_block_counters(const RawBlock *block) {
  unsigned bits = block->counted;
  return (bits & 1) + (bits >> 1 & 1) + (bits >> 2 & 1) + (bits >> 3 & 1);
}
