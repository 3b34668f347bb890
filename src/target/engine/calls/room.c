// Maps a tree's room extent by extent, packs what it holds, and uses it again or gives it back.
#include "engine/calls/room.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/process.h"
#include "raw/cells.h"

enum { FIRST_EXTENT = PAGE / sizeof(RawCell), MAX_EXTENT = 1 << 15, CELLS_PER_RECORD = 1 << 12 };
enum { SMALL_ROOM = 1 << 11, LARGE_ROOM = 1 << 16 };  // in cells
enum { SMALL_FILE_BYTES = 64 << 20 };

static_assert(THREAD_TREE + RAW_MAX_CELLS * sizeof(RawCell) <= THREAD_TREE_TABLES, "the cells must fit");

bool room_extend(Thread *thread, RawGeneration generation) {
  TreeRoom *room = thread->tree_room;
  uint32_t first = room->given_cells, count = first ? MIN(first, MAX_EXTENT) : room->first_cells;
  if (first == RAW_MAX_CELLS) return false;
  if (first == room->mapped_cells) {
    VECTOR_PUSH(&room->extents, raw_writer_map_extent(&raw, room_cells(thread) + first, count * sizeof(RawCell)));
    room->mapped_cells += count;
  }
  if (!first) room_cells(thread)->root = (RawRoot){.count = 1};
  room->given_cells += count;
  uint64_t offset = room->extents.items[room->extents_used++];
  if (!offset || !generation.thread) return true;
  RawRoom *record = raw_writer_reserve(&raw, RAW_ROOM, sizeof *record);
  *record = (RawRoom){record->record, generation, first, count, .offset = offset};
  raw_writer_publish(&raw, &record->record, sizeof *record);
  return true;
}

static void unmap(Thread *thread) {
  TreeRoom *room = thread->tree_room;
  KERNEL(SYS_munmap, room_cells(thread), room->mapped_cells * sizeof(RawCell));
  KERNEL(SYS_munmap, room->tables.start, room->tables.mapped - room->tables.start);
  VECTOR_FREE(&room->extents);
  free(room);
  thread->tree_room = NULL;
}

void room_open(Thread *thread, RawGeneration generation) {
  if (!thread->tree_room) {
    MemoryRange none = {(uint8_t *)thread + THREAD_TREE_TABLES, 0};
    uint8_t *end = (uint8_t *)thread + THREAD_AREA_BYTES - THREAD_STACKS_BYTES;
    thread->tree_room = memory_zeroed(1, sizeof(TreeRoom));
    // A program that has just been started takes a few hundred paths before its main function.
    thread->tree_room->first_cells = thread->clone_flags || run.forks ? FIRST_EXTENT : SMALL_ROOM;
    thread->tree_room->tables = growing_after(none, end, PROT_READ | PROT_WRITE);
  }
  TreeRoom *room = thread->tree_room;
  room->forks = run.forks;
  room->extents_used = room->given_cells = 0;
  room->tables.next = room->tables.start;
  room_extend(thread, generation);
}

static void pack(const RawCell *cells, RawGeneration generation) {
  CellPacker packer = {0};
  for (uint32_t count = cells->root.count; packer.next < count; packer.bytes.count = 0) {
    cells_pack(&packer, cells + packer.next, MIN(count - packer.next, CELLS_PER_RECORD));
    size_t size = offsetof(RawPackedCells, bytes) + packer.bytes.count;
    RawPackedCells *record = raw_writer_reserve(&raw, RAW_PACKED_CELLS, size);
    record->of = generation;
    record->size = (uint32_t)packer.bytes.count;
    record->is_last = packer.next == count;
    memcpy(record->bytes, packer.bytes.items, packer.bytes.count);
    raw_writer_publish(&raw, &record->record, size);
  }
  cell_packer_free(&packer);
}

void room_close(Thread *thread, RawGeneration generation, RoomEnding ending) {
  TreeRoom *room = thread->tree_room;
  const RawProcess *process = ending == ROOM_LEFT ? thread->process->record : NULL;
  bool is_last = process && process->end == RAW_END_EXIT && !thread->process->shares_memory;
  // The importer reads cells that stay where they are. So may a child of fork, to find its paths.
  bool stays = ending == ROOM_INHERITED || room->forks != run.forks ||
               (is_last && (process->origin == RAW_ORIGIN_FIRST || room->mapped_cells <= SMALL_ROOM ||
                            raw.header->used <= SMALL_FILE_BYTES));
  if (!stays && generation.thread) pack(room_cells(thread), generation);
  stays |= raw.lost;
  bool is_spare = is_last || (ending == ROOM_LEFT && room->mapped_cells > LARGE_ROOM);
  if (!stays && is_spare) KERNEL(SYS_madvise, room_cells(thread), room->mapped_cells * sizeof(RawCell), MADV_REMOVE);
  if (stays || is_spare) unmap(thread);
}
