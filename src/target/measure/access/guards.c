// Each thread has a table with a cell for each record of each guard.
#include "measure/access/guards.h"

#include <sys/param.h>

#include "engine/reuse/kept.h"
#include "measure/access/data.h"
#include "measure/access/disarming.h"

// A guard lets only so many runs pass before it must be armed again, so that little is lost if the program is killed.
// That is this share of what may wait to be posted.
enum { ALLOWANCE_SHARE = 4 };
// A group whose guards are armed and that still fills the buffer is seldom worth the lock. It gets one chance in so
// many.
enum { RELUCTANCE = 8 };
// How many collections a guard may find with nothing counted.
enum { MOST_IDLE = 256 };

// By cell. They never move, since a callout reads them.
KEPT static struct Purpose {
  GuardedRecord record;
  uint32_t count;  // of the guard's records
} * purposes;
KEPT static size_t cell_count;

bool guards_remain(void) { return cell_count + 1 + GUARD_WAYS * MAX_GUARDED_RECORDS <= MAX_GUARD_CELLS; }

Guard guards_new(const GuardedRecord *records, size_t count) {
  if (!purposes) purposes = memory_zeroed(MAX_GUARD_CELLS, sizeof *purposes);
  Guard group = (Guard)cell_count + 1;
  for (size_t i = 0; i < GUARD_WAYS * count; i++)
    purposes[++cell_count] = (struct Purpose){records[i % count], (uint32_t)count};
  return group;
}

static Guard way_of(Guard group, size_t way) { return (Guard)(group + way * purposes[group].count); }

// The only one that may be armed for the node, or 0 if any may.
static Guard guard_for(const Stream *stream, Guard group, NodeOffset node) {
  for (size_t way = 0; way < GUARD_WAYS; way++)
    if (stream->guards[way_of(group, way)].counted_node == node) return way_of(group, way);
  return 0;
}

static bool is_working(const GuardCell *head) { return head->left > 0 && head->node != DISARMED; }

Guard guards_choose(Stream *stream, Guard group, NodeOffset node) {
  Guard guard = guard_for(stream, group, node);
  for (size_t way = 0; !guard && way < GUARD_WAYS; way++)
    if (!is_working(&stream->guards[way_of(group, way)])) guard = way_of(group, way);
  if (guard && !is_working(&stream->guards[guard])) return guard;
  uint32_t misfits = ++stream->guards[group].misfits;
  if (misfits % RELUCTANCE) return 0;
  return guard ? guard : way_of(group, misfits / RELUCTANCE % GUARD_WAYS);
}

// The guard's own thread may be counting down meanwhile. False if it has counted nothing.
static bool collect(Stream *stream, Guard guard) {
  GuardCell *head = &stream->guards[guard];
  int64_t left = __atomic_load_n(&head->left, __ATOMIC_RELAXED), runs = head->collected - MAX(left, 0);
  if (!runs) return false;
  head->collected -= (uint32_t)runs;
  for (size_t cell = guard; cell < guard + purposes[guard].count; cell++) {
    Record record = {.shape = purposes[cell].record.shape, .node = head->counted_node};
    data_add(stream, &record, stream->guards[cell].whereabouts.object, (uint64_t)runs);
  }
  return true;
}

void guards_arm(Stream *stream, Guard guard, NodeOffset node) {
  GuardCell *head = &stream->guards[guard];
  collect(stream, guard);
  head->node = DISARMED;
  for (size_t cell = guard; cell < guard + purposes[guard].count; cell++) {
    const GuardedRecord *record = &purposes[cell].record;
    Whereabouts *last = &stream->guards[cell].whereabouts;
    if (!data_recall(stream, &(Record){.shape = record->shape, .node = node}, last)) return;
    if (record->is_fixed && record->address - last->start >= last->places) return;
  }
  head->node = head->counted_node = node;
  head->left = head->collected = (uint32_t)(data_most_unposted(stream) / ALLOWANCE_SHARE);
  if (!head->patience) VECTOR_PUSH(&stream->listed_guards, guard);
  head->patience = MOST_IDLE;
  disarming_note_armed(stream);
}

// Only its own thread can tell that a guard is not about to count, and so give it up.
void guards_collect(Stream *stream) {
  size_t kept = 0;
  VECTOR_EACH(guard, &stream->listed_guards) {
    GuardCell *head = &stream->guards[*guard];
    if (collect(stream, *guard))
      head->patience = MOST_IDLE;
    else if (stream->thread == thread_current())
      head->patience--;
    if (head->patience)
      stream->listed_guards.items[kept++] = *guard;
    else
      head->node = DISARMED;
  }
  stream->listed_guards.count = kept;
}

bool guards_counted(const Stream *stream, Guard group) {
  int64_t left = 0;
  for (size_t way = 0; way < GUARD_WAYS; way++) left += stream->guards[way_of(group, way)].left;
  return left != stream->guards[group].left_at_miss;
}

void guards_take_back(Stream *stream, Guard group, NodeOffset node, TargetAddress instruction) {
  Guard guard = guard_for(stream, group, node);
  for (size_t cell = guard; guard && cell < guard + purposes[guard].count; cell++) {
    Record record = {.shape = purposes[cell].record.shape, .node = node};
    data_take_back(stream, &record, &stream->guards[cell].whereabouts.object, instruction);
  }
}
