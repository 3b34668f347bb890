// A copy is known by the page that runs first.
#include "engine/displaced.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/kernel.h"
#include "base/map.h"
#include "base/vector.h"
#include "engine/linux/user_memory.h"

enum { MAX_RANGES = 64, PAGE_BYTES = 4096, HEAD_BYTES = 128 };

typedef struct {
  TargetAddress start, end;
  CodeFile file;  // owns its path
  bool is_copied;
} Displaced;

static VECTOR(Displaced) ranges;  // oldest first
static Map copied_pages;          // a hash of a page's head to its address

void displaced_forget(TargetAddress start, TargetAddress end) {
  size_t kept = 0;
  VECTOR_EACH(range, &ranges) {
    if (range->end <= start || range->start >= end)
      ranges.items[kept++] = *range;
    else
      free((char *)range->file.path);
  }
  ranges.count = kept;
}

void displaced_add(TargetAddress start, TargetAddress end, const CodeFile *file) {
  displaced_forget(start, end);
  VECTOR_EACH(range, &ranges) {  // text may be moved piece by piece
    if (range->is_copied || (range->end != start && range->start != end) || range->file.bias != file->bias ||
        memcmp(&range->file.identity, &file->identity, sizeof file->identity) != 0)
      continue;
    range->start = MIN(range->start, start);
    range->end = MAX(range->end, end);
    return;
  }
  if (ranges.count == MAX_RANGES) displaced_forget(ranges.items->start, ranges.items->end);
  VECTOR_PUSH(&ranges, (Displaced){start, end, {memory_format("%s", file->path), file->identity, file->bias}, false});
}

// Returns -1 unless it is still the same file.
static int open_file(const CodeFile *file) {
  int descriptor = (int)KERNEL(SYS_open, file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  struct stat status = {0};
  if (descriptor < 0) return -1;
  KERNEL(SYS_fstat, descriptor, &status);
  FileIdentity identity = file_identity(&status);
  if (memcmp(&identity, &file->identity, sizeof identity) == 0) return descriptor;
  KERNEL(SYS_close, descriptor);
  return -1;
}

// The program may have patched a few bytes. Zeros show nothing, since new memory is full of them.
static bool holds_copy(const DisplacedCode *code, TargetAddress page) {
  static uint8_t original[PAGE_BYTES], copy[PAGE_BYTES];
  if (code->descriptor < 0 || !user_read(copy, page, sizeof copy)) return false;
  long size = KERNEL(SYS_pread64, code->descriptor, original, sizeof original, page - code->bias), telling = 0,
       same = 0;
  for (long i = 0; i < size; i++) {
    telling += original[i] != 0;
    same += original[i] && original[i] == copy[i];
  }
  return same * 10 > telling * 9;
}

static uint64_t hash_of_head(TargetAddress page) {
  uint8_t head[HEAD_BYTES] = {0};
  user_read(head, page, sizeof head);
  return hash_bytes(head, sizeof head);
}

static Displaced *range_at(TargetAddress address) {
  VECTOR_EACH(range, &ranges) {
    if (address >= range->start && address < range->end) return range;
  }
  return NULL;
}

static bool find_in_place(Displaced *range, TargetAddress page, DisplacedCode *code) {
  *code = (DisplacedCode){range->start, range->end, range->file.bias, open_file(&range->file)};
  if (!holds_copy(code, page)) {
    displaced_forget(code->start, code->end);
    return false;
  }
  for (TargetAddress at = range->start; !range->is_copied && at < range->end; at += PAGE_BYTES)
    map_put(&copied_pages, hash_of_head(at), at);
  return range->is_copied = true;
}

// V8 maps its built-in functions a second time, near its generated code. Once they are a copy, it copies that instead.
static bool find_elsewhere(TargetAddress page, DisplacedCode *code) {
  TargetAddress source = copied_pages.count ? map_get(&copied_pages, hash_of_head(page)) : 0;
  const Displaced *range = source ? range_at(source) : NULL;
  if (!range) return false;
  uint64_t shift = page - source;
  *code = (DisplacedCode){page, page, range->file.bias + shift, open_file(&range->file)};
  while (code->end - shift < range->end && holds_copy(code, code->end)) code->end += PAGE_BYTES;
  if (code->end == page) return false;
  while (code->start - shift > range->start && holds_copy(code, code->start - PAGE_BYTES)) code->start -= PAGE_BYTES;
  return true;
}

bool displaced_find_copy(TargetAddress address, DisplacedCode *code) {
  TargetAddress page = ALIGN_DOWN(address, PAGE_BYTES);
  Displaced *range = range_at(page);
  code->descriptor = -1;
  if (range ? find_in_place(range, page, code) : find_elsewhere(page, code)) return true;
  if (code->descriptor >= 0) KERNEL(SYS_close, code->descriptor);
  return false;
}
