// Every step leaves a file that `recover` can read, since census may be killed after any of them.
#include "raw/eraser.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/map.h"
#include "base/memory.h"

bool raw_eraser_begin(RawEraser *eraser, const char *path) {
  eraser->descriptor = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
  if (eraser->descriptor < 0) return false;
  if (fcntl(eraser->descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0) return true;
  raw_eraser_end(eraser);
  return false;
}

void raw_eraser_end(RawEraser *eraser) { close(eraser->descriptor); }

static bool put(const RawEraser *eraser, const void *bytes, size_t size, uint64_t offset) {
  return pwrite(eraser->descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
}

// Returns its offset, or 0.
static uint64_t take_extent(const RawEraser *eraser, uint64_t size) {
  off_t capacity = lseek(eraser->descriptor, 0, SEEK_END);
  if (capacity < RAW_HEADER_BYTES) return 0;
  RawHeader *header = mmap(NULL, RAW_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, eraser->descriptor, 0);
  if (header == MAP_FAILED) return 0;
  madvise(header, RAW_HEADER_BYTES, MADV_RANDOM);
  // The room that a limit on file size leaves is for the counts first.
  bool has_room = __atomic_load_n(&header->used, __ATOMIC_RELAXED) + size < (uint64_t)capacity / 2;
  uint64_t offset = has_room ? __atomic_fetch_add(&header->used, size, __ATOMIC_RELAXED) : 0;
  munmap(header, RAW_HEADER_BYTES);
  return offset >= RAW_HEADER_BYTES && offset > eraser->last_digest ? offset : 0;
}

bool raw_eraser_add_digest(RawEraser *eraser, const void *bytes, size_t size) {
  RawDigest digest = {eraser->last_digest, size, hash_bytes(bytes, size)};
  uint64_t offset = take_extent(eraser, ALIGN_UP(sizeof digest + size, RAW_PAGE));
  if (!offset || !put(eraser, &digest, sizeof digest, offset) || !put(eraser, bytes, size, offset + sizeof digest) ||
      !put(eraser, &offset, sizeof offset, offsetof(RawHeader, last_digest)))
    return false;
  eraser->last_digest = offset;
  return true;
}

static RawRange whole_pages(uint64_t start, uint64_t end) {
  start = ALIGN_UP(start, RAW_PAGE);
  end = ALIGN_DOWN(end, RAW_PAGE);
  return (RawRange){start, end > start ? end - start : 0};
}

void raw_eraser_erase_extent(RawEraser *eraser, RawRange span) {
  span = whole_pages(span.offset, span.offset + span.size);
  fallocate(eraser->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)span.offset, (off_t)span.size);
}

void raw_eraser_erase_records(RawEraser *eraser, RawRange span) {
  RawRecord erased = {(uint32_t)span.size, RAW_ERASED};
  RawRange pages = whole_pages(span.offset + sizeof erased, span.offset + span.size);
  if (pages.size && span.size == erased.size && put(eraser, &erased, sizeof erased, span.offset))
    raw_eraser_erase_extent(eraser, pages);
}
