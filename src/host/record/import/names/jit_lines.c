// An entry is an address, a line, a column and a name. A damaged name may hold a NUL, so it goes on up to one that an
// address in the code follows.
#include "import/names/jit_lines.h"

#include <string.h>

typedef struct {
  uint64_t address;
  uint32_t line, column;
} Entry;

static bool read_entry(const JitLineReader *reader, size_t at, Entry *entry) {
  if (reader->rest.size <= at + sizeof *entry) return false;
  memcpy(entry, reader->rest.bytes + at, sizeof *entry);
  return entry->address - reader->start <= reader->size;
}

bool jit_lines_next(JitLineReader *reader) {
  Entry entry, next;
  if (!read_entry(reader, 0, &entry)) return false;
  const uint8_t *bytes = reader->rest.bytes;
  size_t end = sizeof entry;
  while (end < reader->rest.size && (bytes[end] || !read_entry(reader, end + 1, &next))) end++;
  size_t taken = end + (end < reader->rest.size);
  while (taken == reader->rest.size && end > sizeof entry && !bytes[end - 1]) end--;  // the record's padding
  bool repeats = end == sizeof entry + 1 && bytes[sizeof entry] == 0xff;
  if (!repeats) reader->name = (Packed){bytes + sizeof entry, end - sizeof entry};
  reader->offset = (uint32_t)(entry.address - reader->start);
  reader->line = entry.line;
  reader->rest = (Packed){bytes + taken, reader->rest.size - taken};
  return true;
}
