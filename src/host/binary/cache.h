// Tables derived from one binary, kept on disk between runs. Trouble with the cache only ever causes a miss.
#pragma once

#include "base/vector.h"
#include "binary/bytes.h"

enum { RECORD_TABLES = 5 };

// Flat, 8-aligned arrays that are stored together. A checksum guards them; their users still check every index.
typedef struct {
  Bytes tables[RECORD_TABLES];
} Record;

typedef struct {
  uint64_t key;
  Record record;
} KeyedRecord;

// A zeroed one finds nothing and keeps nothing.
typedef struct {
  char *path;
  Bytes stored;
  VECTOR(KeyedRecord) added;
} Cache;

// `identity` covers every file that the tables are derived from.
void cache_open(Cache *cache, const char *build_id, uint64_t identity);
// The record is borrowed until cache_close.
bool cache_get(const Cache *cache, uint64_t key, Record *record);
// The tables must live until cache_save or cache_close, which write them.
void cache_put(Cache *cache, uint64_t key, const Record *record);
void cache_save(Cache *cache);
void cache_close(Cache *cache);
