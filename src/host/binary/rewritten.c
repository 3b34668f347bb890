// Undoes a rewriting.
#include "binary/rewritten.h"

#include <string.h>

bool rewritten_undo(Bytes file) {
  RewrittenEnd end;
  if (file.size < sizeof end) return false;
  size_t size = file.size - sizeof end;
  memcpy(&end, file.start + size, sizeof end);
  if (memcmp(end.magic, REWRITTEN_MAGIC, sizeof end.magic) != 0 || end.change_count > size / sizeof(RewrittenChange))
    return false;
  for (uint64_t i = 0; i < end.change_count; i++) {
    RewrittenChange change;
    memcpy(&change, file.start + (size -= sizeof change), sizeof change);
    if (change.size <= sizeof change.original && change.offset <= file.size - change.size)
      memcpy((uint8_t *)file.start + change.offset, change.original, change.size);
  }
  return true;
}
