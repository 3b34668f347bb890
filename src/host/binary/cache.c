// One file per binary: a header, entries sorted by key, then their tables. A file is replaced whole, by renaming.
#include "binary/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cache_folder.h"

// Raise the last byte when a table's layout, or the way it is derived, changes.
#define CACHE_MAGIC 0x63656e7379726d06u

enum { MAX_FOLDER_BYTES = 256 << 20, MAX_FILE_BYTES = MAX_FOLDER_BYTES / 4, MAX_FILES = 1000 };

typedef struct {
  uint64_t magic;
  uint64_t entry_count;
} Header;

typedef struct {
  uint64_t key;
  uint64_t offset;
  uint32_t sizes[RECORD_TABLES];
  uint32_t checksum;
} Entry;

void cache_open(Cache *cache, const char *build_id, uint64_t identity) {
  char *folder = cache_folder_make("symbols");
  if (!folder) return;
  cache->path = memory_format("%s/%s-%016" PRIx64, folder, build_id, identity);
  free(folder);
  int descriptor = open(cache->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return;
  struct stat status;
  if (fstat(descriptor, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)) &&
      (size_t)status.st_size >= sizeof(Header)) {
    void *start = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (start != MAP_FAILED) cache->stored = (Bytes){start, (size_t)status.st_size};
  }
  close(descriptor);
}

static const Entry *stored_entries(const Cache *cache, size_t *count) {
  const Header *header = (const Header *)cache->stored.start;
  bool valid = header && header->magic == CACHE_MAGIC &&
               header->entry_count <= (cache->stored.size - sizeof *header) / sizeof(Entry);
  *count = valid ? header->entry_count : 0;
  return valid ? (const Entry *)(header + 1) : NULL;
}

static uint32_t checksum(uint64_t key, const Record *record) {
  uint32_t sum = libdeflate_crc32(0, &key, sizeof key);
  for (const Bytes *table = record->tables; table < record->tables + RECORD_TABLES; table++) {
    sum = libdeflate_crc32(sum, &table->size, sizeof table->size);
    if (table->size) sum = libdeflate_crc32(sum, table->start, table->size);
  }
  return sum;
}

static bool read_entry(const Cache *cache, const Entry *entry, Record *record) {
  Reader reader = {.rest = bytes_aligned(bytes_from(cache->stored, entry->offset))};
  for (size_t i = 0; i < RECORD_TABLES; i++)
    record->tables[i] = bytes_slice(read_bytes(&reader, ALIGN_UP((uint64_t)entry->sizes[i], 8)), 0, entry->sizes[i]);
  return !reader.failed && checksum(entry->key, record) == entry->checksum;
}

bool cache_get(const Cache *cache, uint64_t key, Record *record) {
  size_t count;
  const Entry *entries = stored_entries(cache, &count);
  size_t after = count_up_to(entries, count, sizeof *entries, key);
  return after && entries[after - 1].key == key && read_entry(cache, &entries[after - 1], record);
}

void cache_put(Cache *cache, uint64_t key, const Record *record) {
  if (cache->path) VECTOR_PUSH(&cache->added, (KeyedRecord){key, *record});
}

static void add_stored_records(Cache *cache) {
  VECTOR_SORT(&cache->added, compare_addresses);
  size_t fresh = cache->added.count;
  size_t count;
  const Entry *entries = stored_entries(cache, &count);
  for (size_t i = 0; i < count; i++) {
    size_t after = count_up_to(cache->added.items, fresh, sizeof(KeyedRecord), entries[i].key);
    bool replaced = after && cache->added.items[after - 1].key == entries[i].key;
    Record record;
    if (!replaced && read_entry(cache, &entries[i], &record)) cache_put(cache, entries[i].key, &record);
  }
  VECTOR_SORT(&cache->added, compare_addresses);
}

// Returns the size of the file.
static uint64_t lay_out(const Cache *cache, Entry *entries) {
  uint64_t offset = sizeof(Header) + cache->added.count * sizeof(Entry);
  VECTOR_EACH(added, &cache->added) {
    *entries = (Entry){.key = added->key, .offset = offset, .checksum = checksum(added->key, &added->record)};
    for (size_t i = 0; i < RECORD_TABLES; i++) {
      entries->sizes[i] = (uint32_t)added->record.tables[i].size;
      offset += ALIGN_UP(added->record.tables[i].size, 8);
    }
    entries++;
  }
  return offset;
}

static bool write_padded(FILE *file, const void *bytes, size_t size) {
  static const char zeros[8];
  size_t padding = ALIGN_UP(size, 8) - size;
  return !size || (fwrite(bytes, 1, size, file) == size && fwrite(zeros, 1, padding, file) == padding);
}

static void write_file(const Cache *cache, const Entry *entries) {
  char *temporary = memory_format("%s.XXXXXX", cache->path);
  int descriptor = mkostemp(temporary, O_CLOEXEC);
  FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
  if (file) {
    char buffer[1 << 16];
    Header header = {CACHE_MAGIC, cache->added.count};
    bool written = setvbuf(file, buffer, _IOFBF, sizeof buffer) == 0 && write_padded(file, &header, sizeof header) &&
                   write_padded(file, entries, cache->added.count * sizeof *entries);
    VECTOR_EACH(added, &cache->added) {
      for (const Bytes *table = added->record.tables; table < added->record.tables + RECORD_TABLES; table++)
        written = written && write_padded(file, table->start, table->size);
    }
    if (fclose(file) != 0 || !written || rename(temporary, cache->path) != 0) unlink(temporary);
  }
  free(temporary);
}

void cache_save(Cache *cache) {
  if (!cache->added.count) return;
  add_stored_records(cache);
  Entry *entries = memory_zeroed(cache->added.count, sizeof *entries);
  uint64_t size = lay_out(cache, entries);
  struct rlimit limit;  // a write beyond it would raise SIGXFSZ
  if (size <= MAX_FILE_BYTES && getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur) {
    char *folder = cache_folder_make("symbols");
    if (folder) {
      cache_folder_trim(folder, MAX_FOLDER_BYTES - size, MAX_FILES - 1);
      write_file(cache, entries);
    }
    free(folder);
  }
  free(entries);
  cache->added.count = 0;
}

void cache_close(Cache *cache) {
  cache_save(cache);
  if (cache->stored.start) munmap((void *)cache->stored.start, cache->stored.size);
  VECTOR_FREE(&cache->added);
  free(cache->path);
  *cache = (Cache){0};
}
