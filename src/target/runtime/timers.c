// Opens and closes spans. The figures are in the raw file, and what the stacks hold is private, so that it survives
// fork.
#include "runtime/timers.h"

#include "base/memory.h"

enum { FIRST_ROOM_BYTES = 1024, MAX_ROOM_BYTES = 256 << 10, FIRST_SPANS = 8, MAX_OWED_PAUSES = 4, BRANCH_BITS = 2 };

// A node of a search tree that branches on the bits of a hash, and so never has to be rebuilt.
struct Timer {
  uint64_t key;
  Timer *branches[1 << BRANCH_BITS];
  RawTimer *raw;
  RawTimeRow *rows, *recent_rows[4];
  uint64_t kept_calls;
  uint32_t open_spans;
  Timer *next;  // of all, or of the free ones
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

static Timer *new_timer(Timers *timers, uint64_t key, const Timeable *timeable, uint32_t node) {
  Timer *timer = timers->free_timers;
  if (timer)
    timers->free_timers = timer->next;
  else
    timer = new_private(timers, sizeof *timer);
  RawTimer *raw = new_item(timers, sizeof *raw);
  raw->timed = node ? RAW_TIMED_PATH : timeable->timed;
  raw->mapping = timeable->mapping;
  raw->node = node;
  raw->address = timeable->address;
  raw->least_ticks = UINT64_MAX;
  publish(&raw->item, RAW_ITEM_TIMER, sizeof *raw);
  *timer = (Timer){.key = key, .raw = raw, .next = timers->all_timers};
  return timers->all_timers = timer;
}

// The timeable's own timer, or with a node, that of its calls by that path.
static Timer *find_timer(Timers *timers, const Timeable *timeable, uint32_t node) {
  uint64_t key = node ? (uint64_t)node << 1 | 1 : (uintptr_t)timeable, hash = key * 0x9e3779b97f4a7c15u;
  Timer **link = &timers->roots[hash >> 56];
  for (hash <<= 8; *link && (*link)->key != key; hash <<= BRANCH_BITS)
    link = &(*link)->branches[hash >> (64 - BRANCH_BITS)];
  return *link ? *link : (*link = new_timer(timers, key, timeable, node));
}

static void count_in_histogram(Timers *timers, Timer *timer, uint64_t ticks) {
  uint32_t bucket = raw_bucket_of(ticks);
  RawTimeRow **recent = &timer->recent_rows[bucket / RAW_ROW_BUCKETS % COUNT_OF(timer->recent_rows)], *row = *recent;
  if (!row || row->row != bucket / RAW_ROW_BUCKETS)
    for (row = timer->rows; row && row->row != bucket / RAW_ROW_BUCKETS;) row = (RawTimeRow *)row->next;
  if (!row) {
    row = new_item(timers, sizeof *row);
    row->row = bucket / RAW_ROW_BUCKETS;
    row->timer = (TargetAddress)timer->raw;
    row->next = (TargetAddress)timer->rows;
    publish(&row->item, RAW_ITEM_ROW, sizeof *row);
    timer->rows = row;
  }
  *recent = row;
  row->counts[bucket % RAW_ROW_BUCKETS]++;
}

static void set_innermost(Timers *timers, RawSpan *raw) {
  timers->innermost = raw;
  timers->head->running = (TargetAddress)raw;
}

static RawSpan *next_raw_span(Timers *timers) {
  RawSpan *parent = timers->innermost, *raw = parent ? (RawSpan *)parent->child : timers->outermost;
  if (raw) return raw;
  raw = new_item(timers, sizeof *raw);
  raw->depth = parent ? parent->depth + 1 : 0;
  raw->parent = (TargetAddress)parent;
  publish(&raw->item, RAW_ITEM_SPAN, sizeof *raw);
  if (parent)
    parent->child = (TargetAddress)raw;
  else
    timers->outermost = raw;
  return raw;
}

static void open_span(Timers *timers, Span *span) {
  span->timer = find_timer(timers, span->timeable, 0);
  span->path_timer = span->node ? find_timer(timers, span->timeable, span->node) : NULL;
  unsigned flags = RAW_SPAN_OPEN | (span->is_inherited ? RAW_SPAN_INHERITED : 0);
  if (span->timer->open_spans++) flags |= RAW_SPAN_RECURSIVE;
  if (span->path_timer && span->path_timer->open_spans++) flags |= RAW_SPAN_PATH_RECURSIVE;
  RawSpan *raw = next_raw_span(timers);
  raw->timer = (TargetAddress)span->timer->raw;
  raw->path_timer = span->path_timer ? (TargetAddress)span->path_timer->raw : 0;
  raw->call = (TargetAddress)span->call;
  raw->cost = (RawCost){0};
  raw->earlier = span->cost;
  __atomic_store_n(&raw->item.flags, (uint8_t)flags, __ATOMIC_RELEASE);
  set_innermost(timers, raw);
}

// The span must be the innermost that is open.
static const RawSpan *close_span(Timers *timers, const Span *span) {
  RawSpan *raw = timers->innermost, *parent = (RawSpan *)raw->parent;
  raw_span_close(raw, (RawSpanLinks){parent, span->timer->raw, (RawTimer *)raw->path_timer, span->call}, timers->now);
  span->timer->open_spans--;
  if (span->path_timer) span->path_timer->open_spans--;
  set_innermost(timers, parent);
  return raw;
}

static Span *top_span(const Timers *timers) {
  return timers->stack.count ? &timers->stack.spans[timers->stack.count - 1] : NULL;
}

// Returns NULL if there are too many.
static Span *push(Timers *timers, const Timeable *timeable, uint64_t frame, uint32_t node) {
  SpanStack *stack = &timers->stack;
  if (stack->count == RAW_MAX_OPEN_SPANS) {
    timers->head->item.flags |= RAW_HEAD_TOO_DEEP;
    return NULL;
  }
  if (stack->count == stack->capacity) {
    stack->capacity = stack->capacity ? 2 * stack->capacity : FIRST_SPANS;
    stack->spans = timers->host->resize_spans(timers, stack->spans, stack->capacity);
  }
  uint32_t call_depth = stack->count ? top_span(timers)->call_depth + !timeable->parent : 0;
  Span *span = &stack->spans[stack->count++];
  span->timeable = timeable;
  span->frame = frame;
  span->node = node;
  span->call_depth = call_depth;
  span->call = NULL;
  span->is_inherited = false;
  span->cost = (RawCost){0};
  open_span(timers, span);
  span->timer->raw->count++;
  if (node) span->path_timer->raw->count++;
  return span;
}

static void pop(Timers *timers) {
  const Span *span = &timers->stack.spans[--timers->stack.count];
  const RawSpan *raw = close_span(timers, span);
  if (raw_span_end(raw, span->timer->raw)) count_in_histogram(timers, span->timer, raw->earlier.ticks);
  if (span->call) span->call->item.flags = RAW_CALL_RETURNED;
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
  const Timeable *function = span->timeable;
  size_t size = sizeof(RawCall) + function->argument_count * sizeof(uint64_t);
  RawCall *call = span->call = new_item(timers, size);
  call->depth = span->call_depth;
  call->timer = (TargetAddress)span->timer->raw;
  call->start_reading = call->end_reading = timers->now;
  for (uint32_t i = 0; i < function->argument_count; i++)
    call->known |= (uint64_t)argument_read(&function->arguments[i], registers, &call->values[i]) << i;
  publish(&call->item, RAW_ITEM_CALL, size);
  timers->innermost->call = (TargetAddress)call;
}

// A tail call is timed inside the call that made it. One that closes a cycle ends the last lap, or they would pile up.
static void end_lap(Timers *timers, const Timeable *function, uint64_t frame) {
  const SpanStack *stack = &timers->stack;
  for (uint32_t i = stack->count; i-- > 0 && stack->spans[i].frame == frame;)
    if (stack->spans[i].timeable == function) {
      while (stack->count > i) pop(timers);
      return;
    }
}

void timers_enter(Timers *timers, const Timeable *function, uint64_t frame, uint32_t node,
                  const ArgumentRegisters *registers) {
  end_lap(timers, function, frame);
  Span *span = push(timers, function, frame, node);
  if (span && may_keep_call(timers, span->timer)) keep_call(timers, span, registers);
  if (span && function->first) timers_reach(timers, function->first);
}

void timers_leave(Timers *timers, uint64_t frame) {
  while (timers->stack.count && top_span(timers)->frame >= frame) pop(timers);
}

static const Timeable *enclosing(const Timeable *timeable, uint32_t depth) {
  while (timeable->depth > depth) timeable = timeable->parent;
  return timeable;
}

void timers_reach(Timers *timers, const Timeable *timeable) {
  const Span *top = top_span(timers);
  if (!top || top->timeable->function != timeable->function) return;
  for (; enclosing(timeable, top->timeable->depth) != top->timeable; top--) pop(timers);
  while (top && top->timeable != timeable)
    top = push(timers, enclosing(timeable, top->timeable->depth + 1), top->frame, 0);
}

// A kept call stays the parent process's, and a node means nothing in another series.
static void reopen_stack(Timers *timers) {
  SpanStack *stack = &timers->stack;
  for (uint32_t i = 0; i < stack->count; i++) {
    Span *span = &stack->spans[i];
    span->is_inherited |= stack->forks != timers->host->forks;
    if (span->is_inherited) span->call = NULL;
    if (stack->head != timers->head) span->node = 0;
    open_span(timers, span);
  }
  stack->forks = timers->host->forks;
  stack->head = timers->head;
}

SpanStack timers_switch(Timers *timers, SpanStack next) {
  SpanStack left = timers->stack;
  for (uint32_t i = left.count; i-- > 0;) left.spans[i].cost = close_span(timers, &left.spans[i])->earlier;
  timers->stack = next;
  reopen_stack(timers);
  return left;
}

// The clock is coarse, so what one short interval cannot pay is taken from the next few.
void timers_pause(Timers *timers, uint64_t reading, uint64_t hidden_ticks, uint64_t instructions) {
  uint64_t last = timers->head->last_reading, ticks = reading > last ? reading - last : 0;
  uint64_t owed = timers->owed_ticks + hidden_ticks, paid = owed < ticks ? owed : ticks;
  timers->owed_ticks = owed - paid < MAX_OWED_PAUSES * hidden_ticks ? owed - paid : MAX_OWED_PAUSES * hidden_ticks;
  timers->now = timers->head->last_reading = reading;
  if (timers->innermost)
    raw_cost_add(&timers->innermost->cost, (RawCost){ticks - paid, 0, instructions - timers->instructions});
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

void timers_begin_series(Timers *timers, uint64_t instructions) {
  timers->items = (TimerRoom){0};
  timers->head = new_item(timers, sizeof(RawTimeHead));
  timers->now = timers->head->last_reading = raw_read_ticks();
  publish(&timers->head->item, RAW_ITEM_HEAD, sizeof(RawTimeHead));
  timers->instructions = instructions;
  timers->outermost = timers->innermost = NULL;
  forget_timers(timers);
  reopen_stack(timers);
}

Span timers_take_back(Timers *timers, TargetAddress function) {
  const Timeable *running = timers_running(timers);
  if (!running || running->function->address != function) return (Span){0};
  timers->stack.count -= running->depth + 1;
  return timers->stack.spans[timers->stack.count];
}

void timers_end_series(Timers *timers) { timers->head->item.flags |= RAW_HEAD_ENDED; }
