// Opens and closes spans. The figures are in the raw file, and what links them is private, so that it survives fork.
#include "runtime/timers.h"

#include "base/memory.h"

enum { FIRST_ROOM_BYTES = 1024, MAX_ROOM_BYTES = 256 << 10, MAX_OWED_PAUSES = 4, BRANCH_BITS = 2 };

// A node of a search tree that branches on the bits of a hash, and so never has to be rebuilt.
struct Timer {
  uint64_t key;
  Timer *branches[1 << BRANCH_BITS];
  RawTimer *raw;
  RawTimeRow *rows;
  uint64_t kept_calls;
  uint32_t open_spans;
  Timer *next;  // of all, or of the free ones
};

struct Span {
  RawSpan *raw;
  const Subject *subject;  // NULL in a free one
  Timer *timer, *path_timer;
  Span *parent;     // or the next free one
  Span *call;       // that it is part of, or itself
  Span *innermost;  // of a call: the span of its block or loop, or itself
  uint32_t call_depth;
  Span *next;  // of all
  Span *heir;  // used by inherit
};

static void *take(Timers *timers, TimerRoom *room, void *(*get_more)(Timers *, size_t), size_t size) {
  if (size > (size_t)(room->end - room->next)) {
    room->last_size = room->last_size ? room->last_size << (room->last_size < MAX_ROOM_BYTES) : FIRST_ROOM_BYTES;
    room->next = get_more(timers, room->last_size);
    room->end = room->next + room->last_size;
  }
  room->next += size;
  return room->next - size;
}

_Static_assert(sizeof(RawCall) + RAW_MAX_ARGUMENTS * sizeof(uint64_t) <= FIRST_ROOM_BYTES, "any item fits any room");

static void *new_item(Timers *timers, size_t size) {
  return take(timers, &timers->items, timers->host->new_items, size);
}

static void *new_private(Timers *timers, size_t size) {
  return take(timers, &timers->memory, timers->host->new_memory, size);
}

static void publish(RawItem *item, RawItemKind kind, size_t size) {
  item->kind = kind;
  __atomic_store_n(&item->size, (uint16_t)size, __ATOMIC_RELEASE);
}

static Timer *new_timer(Timers *timers, uint64_t key, const Subject *subject, uint32_t node) {
  Timer *timer = timers->free_timers;
  if (timer)
    timers->free_timers = timer->next;
  else
    timer = new_private(timers, sizeof *timer);
  RawTimer *raw = new_item(timers, sizeof *raw);
  raw->timed = node ? RAW_TIMED_PATH : subject->timed;
  raw->mapping = subject->mapping;
  raw->node = node;
  raw->address = subject->address;
  publish(&raw->item, RAW_ITEM_TIMER, sizeof *raw);
  *timer = (Timer){.key = key, .raw = raw, .next = timers->all_timers};
  return timers->all_timers = timer;
}

// The subject's own timer, or with a node, that of its calls by that path.
static Timer *find_timer(Timers *timers, const Subject *subject, uint32_t node) {
  uint64_t key = node ? (uint64_t)node << 1 | 1 : (uintptr_t)subject, hash = key * 0x9e3779b97f4a7c15u;
  Timer **link = &timers->roots[hash >> 56];
  for (hash <<= 8; *link && (*link)->key != key; hash <<= BRANCH_BITS)
    link = &(*link)->branches[hash >> (64 - BRANCH_BITS)];
  return *link ? *link : (*link = new_timer(timers, key, subject, node));
}

static void count_in_histogram(Timers *timers, Timer *timer, uint64_t ticks) {
  uint32_t bucket = raw_bucket_of(ticks);
  RawTimeRow *row = timer->rows;
  while (row && row->row != bucket / RAW_ROW_BUCKETS) row = (RawTimeRow *)row->next;
  if (!row) {
    row = new_item(timers, sizeof *row);
    row->row = bucket / RAW_ROW_BUCKETS;
    row->timer = (TargetAddress)timer->raw;
    row->next = (TargetAddress)timer->rows;
    publish(&row->item, RAW_ITEM_ROW, sizeof *row);
    timer->rows = row;
  }
  row->counts[bucket % RAW_ROW_BUCKETS]++;
}

// The timer's other open spans may be on other stacks.
static bool is_inside(const Span *span, const Timer *timer) {
  if (!timer->open_spans) return false;
  do span = span->parent;
  while (span && span->timer != timer && span->path_timer != timer);
  return span;
}

static void start_raw_span(Timers *timers, Span *span, unsigned flags) {
  if (!span->raw) {
    span->raw = new_item(timers, sizeof(RawSpan));
    publish(&span->raw->item, RAW_ITEM_SPAN, sizeof(RawSpan));
  }
  RawSpan *raw = span->raw;
  raw->depth = span->parent ? span->parent->raw->depth + 1 : 0;
  raw->parent = span->parent ? (TargetAddress)span->parent->raw : 0;
  raw->timer = (TargetAddress)span->timer->raw;
  raw->path_timer = span->path_timer ? (TargetAddress)span->path_timer->raw : 0;
  raw->call = raw->ticks = raw->callee_ticks = raw->instructions = 0;
  if (is_inside(span, span->timer)) flags |= RAW_SPAN_RECURSIVE;
  if (span->path_timer && is_inside(span, span->path_timer)) flags |= RAW_SPAN_PATH_RECURSIVE;
  span->timer->open_spans++;
  if (span->path_timer) span->path_timer->open_spans++;
  __atomic_store_n(&raw->item.flags, (uint8_t)(flags | RAW_SPAN_OPEN), __ATOMIC_RELEASE);
}

static Span *new_span(Timers *timers) {
  Span *span = timers->free_spans;
  if (span) {
    timers->free_spans = span->parent;
    return span;
  }
  if (timers->span_count == RAW_MAX_OPEN_SPANS) {
    timers->head->item.flags |= RAW_HEAD_TOO_DEEP;
    return NULL;
  }
  timers->span_count++;
  span = new_private(timers, sizeof *span);
  span->next = timers->all_spans;
  return timers->all_spans = span;
}

static Span *running_span(const Timers *timers) { return timers->call ? timers->call->innermost : NULL; }

static Span *open_span(Timers *timers, const Subject *subject, uint32_t node) {
  Span *span = new_span(timers);
  if (!span) return NULL;
  span->subject = subject;
  span->timer = find_timer(timers, subject, 0);
  span->path_timer = node ? find_timer(timers, subject, node) : NULL;
  span->parent = running_span(timers);
  span->call = subject->parent ? timers->call : span;
  span->call->innermost = span;
  start_raw_span(timers, span, 0);
  return span;
}

static void close_span(Timers *timers, Span *span) {
  RawSpan *raw = span->raw;
  RawSpanLinks links = {span->parent ? span->parent->raw : NULL, span->timer->raw,
                        span->path_timer ? span->path_timer->raw : NULL, (RawCall *)raw->call};
  if (raw_timed_has_histogram(span->subject->timed) && !(raw->item.flags & RAW_SPAN_INHERITED))
    count_in_histogram(timers, span->timer, raw->ticks);
  raw_span_close(raw, links, timers->now);
  if (links.call) links.call->item.flags = RAW_CALL_RETURNED;
  span->timer->open_spans--;
  if (span->path_timer) span->path_timer->open_spans--;
  span->call->innermost = span->parent;
  span->subject = NULL;
  span->parent = timers->free_spans;
  timers->free_spans = span;
}

static void note_running(Timers *timers) {
  const Span *span = running_span(timers);
  timers->head->running = span ? (TargetAddress)span->raw : 0;
}

static bool may_keep_call(Timers *timers, Timer *timer) {
  const TimerHost *host = timers->host;
  uint8_t *flags = &timers->head->item.flags;
  if (!host->calls_taken || *flags & RAW_HEAD_RUN_CAPPED) return false;
  if (timer->kept_calls++ >= host->max_calls_of_one)
    *flags |= RAW_HEAD_ONE_CAPPED;
  else if (__atomic_fetch_add(host->calls_taken, 1, __ATOMIC_RELAXED) >= host->max_calls)
    *flags |= RAW_HEAD_RUN_CAPPED;
  else
    return true;
  return false;
}

static void keep_call(Timers *timers, Span *span, const ArgumentRegisters *registers) {
  const Subject *function = span->subject;
  size_t size = sizeof(RawCall) + function->argument_count * sizeof(uint64_t);
  RawCall *call = new_item(timers, size);
  call->depth = span->call_depth;
  call->timer = (TargetAddress)span->timer->raw;
  call->start_reading = call->end_reading = timers->now;
  for (uint32_t i = 0; i < function->argument_count; i++)
    call->known |= (uint64_t)argument_read(&function->arguments[i], registers, &call->values[i]) << i;
  publish(&call->item, RAW_ITEM_CALL, size);
  span->raw->call = (TargetAddress)call;
}

Span *timers_enter(Timers *timers, const Subject *function, uint32_t node, const ArgumentRegisters *registers) {
  Span *span = open_span(timers, function, node);
  if (!span) return NULL;
  span->call_depth = timers->call ? timers->call->call_depth + 1 : 0;
  if (may_keep_call(timers, span->timer)) keep_call(timers, span, registers);
  timers_switch(timers, span);
  return span;
}

void timers_leave(Timers *timers, Span *call) {
  while (call->innermost != call) close_span(timers, call->innermost);
  if (timers->call == call) timers->call = call->parent ? call->parent->call : NULL;
  close_span(timers, call);
  note_running(timers);
}

void timers_switch(Timers *timers, Span *call) {
  timers->call = call;
  note_running(timers);
}

static const Subject *enclosing(const Subject *subject, uint32_t depth) {
  while (subject->depth > depth) subject = subject->parent;
  return subject;
}

void timers_reach(Timers *timers, const Subject *subject) {
  Span *call = timers->call;
  if (!call || call->subject != subject->function) return;
  while (enclosing(subject, call->innermost->subject->depth) != call->innermost->subject)
    close_span(timers, call->innermost);
  while (call->innermost->subject != subject)
    if (!open_span(timers, enclosing(subject, call->innermost->subject->depth + 1), 0)) break;
  note_running(timers);
}

const Subject *timers_running(const Timers *timers) { return timers->call ? timers->call->innermost->subject : NULL; }

// The clock is coarse, so what one short interval cannot pay is taken from the next few.
void timers_pause(Timers *timers, uint64_t reading, uint64_t hidden_ticks, uint64_t instructions) {
  uint64_t last = timers->head->last_reading, ticks = reading > last ? reading - last : 0;
  uint64_t owed = timers->owed_ticks + hidden_ticks, paid = owed < ticks ? owed : ticks;
  timers->owed_ticks = owed - paid < MAX_OWED_PAUSES * hidden_ticks ? owed - paid : MAX_OWED_PAUSES * hidden_ticks;
  timers->now = timers->head->last_reading = reading;
  Span *span = running_span(timers);
  if (span) {
    span->raw->ticks += ticks - paid;
    span->raw->instructions += instructions - timers->instructions;
  }
  timers->instructions = instructions;
}

static void forget_timers(Timers *timers) {
  for (size_t i = 0; i < COUNT_OF(timers->roots); i++) timers->roots[i] = NULL;
  while (timers->all_timers) {
    Timer *timer = timers->all_timers;
    timers->all_timers = timer->next;
    timer->next = timers->free_timers;
    timers->free_timers = timer;
  }
}

// Reopens a span in a new series, after those of its parents that are not there yet.
static void inherit(Timers *timers, Span *span) {
  Span *outermost = NULL;
  for (; span && !span->raw; outermost = span, span = span->parent) span->heir = outermost;
  for (span = outermost; span; span = span->heir) {
    span->timer = find_timer(timers, span->subject, 0);
    span->path_timer = NULL;
    start_raw_span(timers, span, RAW_SPAN_INHERITED);
  }
}

void timers_begin_series(Timers *timers) {
  timers->items = (TimerRoom){0};
  timers->head = new_item(timers, sizeof(RawTimeHead));
  timers->now = timers->head->last_reading = raw_read_ticks();
  publish(&timers->head->item, RAW_ITEM_HEAD, sizeof(RawTimeHead));
  forget_timers(timers);
  for (Span *span = timers->all_spans; span; span = span->next) span->raw = NULL;
  for (Span *span = timers->all_spans; span; span = span->next)
    if (span->subject) inherit(timers, span);
  note_running(timers);
}

void timers_end_series(Timers *timers) { timers->head->item.flags |= RAW_HEAD_ENDED; }
