// Maps each thread's buffer, and hands its records to --data and the plug-ins, in order with its heap blocks.
#include "measure/access/stream.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

#include "base/kernel.h"
#include "engine/calls/shadow.h"
#include "engine/lock.h"
#include "measure/access/batches.h"
#include "measure/access/data.h"
#include "measure/access/disarming.h"
#include "measure/access/objects.h"
#include "measure/access/plugins.h"
#include "measure/access/readers.h"

enum { BUFFER_BYTES = 64 << 10, END_ALIGNMENT = 1 << 8 * (STREAM_FULL_BYTE + 1) };
enum { MAX_UNDONE = 1024, PATIENCE = 1000 };
enum { MAPPED_BYTES = ALIGN_UP(BUFFER_BYTES + STREAM_SLACK_BYTES + sizeof(Stream), PAGE) };
enum { GUARD_BYTES = MAX_GUARD_CELLS * sizeof(GuardCell), BUFFER_AREA = THREAD_ACCESS_MEMORY + GUARD_BYTES };

static_assert(BUFFER_AREA + END_ALIGNMENT + MAPPED_BYTES <= THREAD_CORE, "the buffer must fit");

size_t stream_sharers = 1;

void stream_open(Thread *thread) {
  uint8_t *end = (uint8_t *)ALIGN_UP((uintptr_t)thread + BUFFER_AREA + BUFFER_BYTES, END_ALIGNMENT);
  void *guards = (uint8_t *)thread + THREAD_ACCESS_MEMORY;
  if (!layout_map(end - BUFFER_BYTES, MAPPED_BYTES, PROT_READ | PROT_WRITE) ||
      (!run.plan.has_tools && !layout_map(guards, GUARD_BYTES, PROT_READ | PROT_WRITE)))
    engine_die("out of memory for a thread's accesses");
  Stream *stream = thread->accesses = (Stream *)(end + STREAM_SLACK_BYTES);
  stream->thread = thread;
  stream->guards = guards;
  readers_add(&stream->flag);
  if (data_is_on()) object_map_open_view(object_map, &stream->objects);
  thread->access_cursor = stream->unread = stream->start = (Record *)(end - BUFFER_BYTES);
}

void stream_close(Thread *thread) {
  Stream *stream = thread->accesses;
  thread->accesses = NULL;
  readers_remove(&stream->flag);
  VECTOR_FREE(&stream->paths.of_nodes);
  VECTOR_FREE(&stream->undone);
  VECTOR_FREE(&stream->listed_guards);
  data_free(&stream->traffic);
  if (data_is_on()) object_map_close_view(&stream->objects);
  free(stream->pending.old_values);
  if (!run.plan.has_tools) KERNEL(SYS_munmap, stream->guards, GUARD_BYTES);
  KERNEL(SYS_munmap, stream->start, MAPPED_BYTES);
}

void stream_follow_tree(Stream *stream) {
  const Tree *tree = path_state(stream->thread)->tree;
  if (stream->paths.tree == tree) return;
  if (stream->paths.of_nodes.count) {
    if (plugin_count) memset(stream->contexts, 0, sizeof stream->contexts);
    data_free(&stream->traffic);
  }
  stream->paths.of_nodes.count = 0;
  stream->paths.tree = tree;
}

static void hand_over(Stream *stream, const Record *start, const Record *end) {
  if (start >= end) return;
  if (stream->is_counted && data_is_on()) data_take(stream, start, end, true);
  EACH_PLUGIN(plugin) {
    if (stream->is_counted)
      batches_deliver(plugin, stream, start, end);
    else
      plugin->missed_some = true;
  }
}

static bool was_undone(Stream *stream, TargetAddress address, uint64_t key) {
  VECTOR_EACH(undone, &stream->undone) {
    if (undone->key != key || undone->address != address) continue;
    *undone = stream->undone.items[--stream->undone.count];
    return true;
  }
  return false;
}

static void deliver(Stream *stream, const Record *end) {
  Record *start = stream->unread;
  if (start >= end) return;
  stream->unread = (Record *)end;
  if (stream->undone.count && !stream->patience--) stream->undone.count = 0;
  for (Record *record = start, *next; stream->undone.count && record < end; record = next) {
    next = record + shape_records(shapes[record->shape]);
    if (!was_undone(stream, record->address, record->key)) continue;
    hand_over(stream, start, record);
    start = next;
  }
  hand_over(stream, start, end);
}

static void apply(Stream *stream, const HeapBlock *block, bool is_freed) {
  CensusBounds bounds = objects_describe_block(&stream->paths, block);
  if (!is_freed) objects_add(&bounds);
  EACH_PLUGIN(plugin) {
    if (!(plugin->tool.wants & CENSUS_OBJECTS)) continue;
    if (is_freed) PLUGIN_CALL(plugin, freed, &stream->views[plugin->index], &bounds);
    if (!is_freed) PLUGIN_CALL(plugin, allocated, &stream->views[plugin->index], &bounds);
  }
  if (is_freed) objects_remove(&bounds);
}

static void post(Stream *stream) {
  guards_collect(stream);
  if (stream->traffic.unposted) data_post(stream);
}

// Mostly leaves the counts of --data unposted.
static void empty_buffer(Thread *thread) {
  Stream *stream = thread->accesses;
  if (!stream) return;
  if (thread != thread_current()) readers_stop();
  stream_follow_tree(stream);
  for (const BlockEvent *event = stream->events; event < stream->events + stream->event_count; event++) {
    deliver(stream, event->before);
    apply(stream, &event->block, event->is_freed);
  }
  stream->event_count = 0;
  deliver(stream, __atomic_load_n(&thread->access_cursor, __ATOMIC_ACQUIRE));
  if (thread == thread_current()) thread->access_cursor = stream->unread = stream->start;
  if (stream->traffic.unposted > data_most_unposted(stream)) post(stream);
}

void stream_drain(Thread *thread) {
  empty_buffer(thread);
  if (thread->accesses) post(thread->accesses);
}

void stream_drain_all(void) { EACH_THREAD(thread) stream_drain(thread); }

void stream_correct(Thread *thread, int records) {
  Stream *stream = thread->accesses;
  Record *cursor = thread->access_cursor = (Record *)thread->access_cursor + records;
  if (cursor >= stream->unread) return;
  for (const Record *record = cursor; record < stream->unread; record += shape_records(shapes[record->shape]))
    if (stream->undone.count < MAX_UNDONE) VECTOR_PUSH(&stream->undone, *record);
  stream->unread = cursor;
  stream->patience = PATIENCE;
}

void stream_take_back(Thread *thread, size_t records, Guard group, TargetAddress instruction) {
  Stream *stream = thread->accesses;
  if (group && guards_counted(stream, group)) {
    stream_drain(thread);
    guards_take_back(stream, group, room_cells(thread)->root.running, instruction);
    return;
  }
  const Record *end = thread->access_cursor;
  if (!stream->is_counted || (size_t)(end - stream->start) < records) return;
  stream_drain(thread);
  for (const Record *record = end - records; record < end; record++) data_take_back(stream, record, NULL, instruction);
}

// False if some of the work needs the lock.
static bool drain_as_reader(Thread *thread) {
  Stream *stream = thread->accesses;
  if (!readers_enter(&stream->flag)) return false;
  bool is_done = !stream->event_count && stream->traffic.unposted <= data_most_unposted(stream) &&
                 stream->paths.tree == path_state(thread)->tree;
  if (is_done && stream->is_counted) {
    stream->unread = (Record *)data_take(stream, stream->unread, thread->access_cursor, false);
    is_done = stream->unread >= (Record *)thread->access_cursor;
  }
  if (is_done) thread->access_cursor = stream->unread = stream->start;
  readers_leave(&stream->flag);
  return is_done;
}

void stream_make_room(Thread *thread, uint32_t unused) {
  (void)unused;
  thread->accesses->calm++;
  bool may_read = stream_sharers > 1 && !run.plan.has_tools;
  if (may_read && drain_as_reader(thread)) return;
  callout_lock(thread);
  empty_buffer(thread);
  if (may_read) readers_allow();
  callout_unlock(thread);
}

void stream_publish(Thread *thread, uint32_t unused) {
  if (stream_sharers > 1 && thread->access_cursor != thread->accesses->start) stream_make_room(thread, unused);
}

static uint32_t number_of(Thread *thread, Shape shape) {
  Memo *known = &thread->accesses->known_shapes[(shape.bits * 0x9e3779b97f4a7c15 >> 32) % KNOWN_SHAPES];
  if (known->key != shape.bits) {
    callout_lock(thread);
    *known = (Memo){shape.bits, shapes_number(shape)};
    callout_unlock(thread);
  }
  return (uint32_t)known->value;
}

Record *stream_begin_record(Thread *thread, Shape shape, TargetAddress address) {
  if ((uint8_t *)thread->access_cursor >= (uint8_t *)thread->accesses->start + BUFFER_BYTES)
    stream_make_room(thread, 0);
  Record *record = thread->access_cursor;
  *record = (Record){address, .shape = number_of(thread, shape), .node = room_cells(thread)->root.running};
  return record;
}

void stream_commit(Thread *thread, Record *record, Shape shape) {
  __atomic_store_n(&thread->access_cursor, record + shape_records(shape), __ATOMIC_RELEASE);
}

static void note_block(Thread *thread, const HeapBlock *block, bool is_freed) {
  Stream *stream = thread->accesses;
  if (!stream) return;
  stream->calm = 0;
  if (stream_sharers == 1 && !run.plan.cycles && stream->event_count < MAX_QUEUED_BLOCKS) {
    disarming_thread(stream);
    BlockEvent *event = &stream->events[stream->event_count++];
    event->before = thread->access_cursor;
    event->block = *block;
    event->is_freed = is_freed;
    return;
  }
  callout_lock(thread);
  if (is_freed) {
    EACH_THREAD(each) empty_buffer(each);
  } else {
    empty_buffer(thread);
  }
  apply(stream, block, is_freed);
  callout_unlock(thread);
}

static void allocated(Thread *thread, const HeapBlock *block) { note_block(thread, block, false); }
static void freed(Thread *thread, const HeapBlock *block) { note_block(thread, block, true); }

const HeapObserver STREAM_HEAP_OBSERVER = {allocated, freed};
