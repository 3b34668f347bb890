// Rows never move, so a thread that is killed at any point leaves them right. When they are many they are packed, and
// their memory is used again.
#include "measure/path_rows.h"

#include <assert.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/kernel.h"
#include "engine/callout.h"
#include "engine/calls/shadow.h"
#include "engine/lock.h"
#include "engine/process.h"

enum { FIRST_CHAINS = 1 << 10, MAX_CHAINS = 1 << 19 };
enum { INDEX_BYTES = ALIGN_UP(sizeof(RowIndex) + MAX_CHAINS * sizeof(RowOffset), PAGE) };
// In records of live rows. Each round has a little more, in case it was too little for the rows that are in use.
enum { FIRST_ROOM = (8 << 20) / RAW_ROW_BYTES, MOST_ROOM = (128 << 20) / RAW_ROW_BYTES, ROOM_GROWTH = 16 };

static_assert(THREAD_COUNTERS + RAW_MAX_COUNTERS * sizeof(uint64_t) <= THREAD_PATH_BLOCKS, "the counters must fit");
static_assert(THREAD_PATH_BLOCKS + INDEX_BYTES <= THREAD_ACCESS_MEMORY, "the index must fit");

typedef VECTOR(RawStretches *) LiveRows;

typedef struct RowTable {
  LiveRows records;
  size_t room;
  uint8_t *next, *end;  // in the last record
  size_t rows, misses;
} RowTable;

static LiveRows spare;  // zeroed

static RowIndex *index_of(Thread *thread) { return (RowIndex *)((uint8_t *)thread + THREAD_PATH_BLOCKS); }
static size_t chain_count(const RowIndex *index) { return index->mask / sizeof(RowOffset) + 1; }
static RawRow *row_at(Thread *thread, RowOffset offset) { return (RawRow *)((uint8_t *)thread + offset); }

static RowOffset *chain_of(RowIndex *index, NodeOffset node, Group group) {
  return &index->chains[((node + rows_hash(group)) & index->mask) / sizeof(RowOffset)];
}

static void put_first(Thread *thread, RawRow *row) {
  RowOffset *chain = chain_of(index_of(thread), row->node, (Group){.id = row->group});
  row->next = *chain;
  *chain = (uint8_t *)row - (uint8_t *)thread;
}

static void empty_index(Thread *thread, size_t chains) {
  memset(index_of(thread)->chains, 0, chains * sizeof(RowOffset));
  index_of(thread)->mask = (uint32_t)((chains - 1) * sizeof(RowOffset));
  thread->stretches->misses = 0;
}

__attribute__((noinline)) static void grow_index(Thread *thread) {
  callout_lock(thread);
  empty_index(thread, 2 * chain_count(index_of(thread)));
  VECTOR_EACH(live, &thread->stretches->records) {
    size_t at = 0;
    for (RawRow *row; (row = raw_row_at(*live, at)); at += raw_row_size(row->count)) put_first(thread, row);
  }
  callout_unlock(thread);
}

static void pack_record(RawStretches *live) {
  static Packer packer;
  packer.count = 0;
  size_t used = raw_rows_pack(&packer, live), size = sizeof *live + packer.count;
  RawStretches *record = raw_writer_reserve(&raw, RAW_STRETCHES, size);
  *record = (RawStretches){record->record, RAW_PACKED_ROWS,    live->id,
                           live->tree,     live->first_number, .size = (uint32_t)packer.count};
  memcpy(record->bytes, packer.items, packer.count);
  raw_writer_publish(&raw, &record->record, size);
  if (raw.lost) return;  // the packed rows may be in no file
  __atomic_store_n(&live->id, 0, __ATOMIC_SEQ_CST);
  memset(live->bytes, 0, used);
  VECTOR_PUSH(&spare, live);
}

void rows_pack(Thread *thread) {
  RowTable *table = thread->stretches;
  VECTOR_EACH(live, &table->records) pack_record(*live);
  table->records.count = table->rows = 0;
  table->next = table->end = NULL;
  empty_index(thread, chain_count(index_of(thread)));
}

static RawStretches *take_record(void) {
  if (spare.count) return spare.items[--spare.count];
  RawStretches *live = raw_writer_reserve(&raw, RAW_STRETCHES, sizeof *live + RAW_ROW_BYTES);
  live->kind = RAW_LIVE_ROWS;
  live->size = RAW_ROW_BYTES;
  raw_writer_publish(&raw, &live->record, sizeof *live + RAW_ROW_BYTES);
  return live;
}

__attribute__((noinline)) static void make_room(Thread *thread) {
  RowTable *table = thread->stretches;
  callout_lock(thread);
  if (table->records.count == table->room) {
    rows_pack(thread);
    table->room = MIN(table->room + table->room / ROOM_GROWTH, MOST_ROOM);
  }
  RawStretches *live = take_record();
  live->tree = path_state(thread)->tree->generation.tree;
  live->first_number = path_state(thread)->tree->generation.first_number;
  __atomic_store_n(&live->id, raw_writer_new_id(&raw), __ATOMIC_RELEASE);
  VECTOR_PUSH(&table->records, live);
  table->next = live->bytes;
  table->end = live->bytes + RAW_ROW_BYTES;
  callout_unlock(thread);
}

static RawRow *add_row(Thread *thread, NodeOffset node, Group group) {
  RowTable *table = thread->stretches;
  if ((size_t)(table->end - table->next) < raw_row_size(group.count)) make_room(thread);
  RawRow *row = (RawRow *)table->next;
  table->next += raw_row_size(group.count);
  table->rows++;
  *row = (RawRow){.node = node, .count = group.count};
  __atomic_store_n(&row->group, group.id, __ATOMIC_RELEASE);
  return row;
}

RawRow *rows_find(Thread *thread, Group group) {
  RowTable *table = thread->stretches;
  RowIndex *index = index_of(thread);
  // Rows that keep displacing each other get more room, once their misses have cost more than that will.
  if (2 * table->rows + table->misses > chain_count(index) && chain_count(index) < MAX_CHAINS) grow_index(thread);
  NodeOffset node = room_cells(thread)->root.running;
  RawRow *before = NULL, *row = NULL;
  for (RowOffset at = *chain_of(index, node, group); at && !row;) {
    RawRow *other = row_at(thread, at);
    *(other->node == node && other->group == group.id ? &row : &before) = other;
    at = other->next;
  }
  if (row && !before) return row;
  if (row) {
    before->next = row->next;
    table->misses++;
  } else {
    row = add_row(thread, node, group);
  }
  put_first(thread, row);
  return row;
}

void rows_open(Thread *thread) {
  if (!layout_map(index_of(thread), INDEX_BYTES, PROT_READ | PROT_WRITE))
    engine_die("out of memory for a thread's blocks per call path");
  thread->stretches = memory_zeroed(1, sizeof(RowTable));
  thread->stretches->room = FIRST_ROOM;
  empty_index(thread, FIRST_CHAINS);
}

void rows_drop(Thread *thread) {
  if (!thread->stretches) return;
  VECTOR_FREE(&thread->stretches->records);
  free(thread->stretches);
  thread->stretches = NULL;
  KERNEL(SYS_munmap, index_of(thread), INDEX_BYTES);
}

void rows_close(Thread *thread) {
  if (thread->stretches) rows_pack(thread);
  rows_drop(thread);
}

void rows_inherit(Thread *thread) {
  spare.count = 0;
  rows_drop(thread);
  rows_open(thread);
}
