// Walks a series' items, follows their references, and closes the spans that were left open.
#include "import/measures/series.h"

#include "base/search.h"

static const size_t least_sizes[] = {[RAW_ITEM_HEAD] = sizeof(RawTimeHead),
                                     [RAW_ITEM_TIMER] = sizeof(RawTimer),
                                     [RAW_ITEM_ROW] = sizeof(RawTimeRow),
                                     [RAW_ITEM_SPAN] = sizeof(RawSpan),
                                     [RAW_ITEM_CALL] = sizeof(RawCall)};

// Each copy is followed by this much, so that an item can be read whole whatever is later written over its size.
enum { SLACK_BYTES = sizeof(RawCall) + RAW_MAX_ARGUMENTS * sizeof(uint64_t) };

static RawItem *item_in(const Series *series, size_t part, uint64_t at) {
  uint32_t size = series->parts[part].size;
  if (at % 8 || at >= size) return NULL;
  RawItem *item = (RawItem *)(series->copies[part] + at);
  bool is_sound = item->kind < COUNT_OF(least_sizes) && item->size >= least_sizes[item->kind] && item->size % 8 == 0 &&
                  item->size <= size - at;
  return is_sound ? item : NULL;
}

static void *item_at(const Series *series, TargetAddress address, RawItemKind kind) {
  size_t part = SEARCH(i, 1, series->part_count, series->parts[i].address <= address) - 1;
  RawItem *item = item_in(series, part, address - series->parts[part].address);
  return item && item->kind == kind ? item : NULL;
}

RawTimer *series_timer(const Series *series, TargetAddress address) { return item_at(series, address, RAW_ITEM_TIMER); }

static void take_item(Series *series, RawItem *item) {
  void *whole = item;
  if (item->kind == RAW_ITEM_HEAD) series->head = *(RawTimeHead *)whole;
  if (item->kind == RAW_ITEM_TIMER) VECTOR_PUSH(&series->timers, whole);
  if (item->kind == RAW_ITEM_ROW) VECTOR_PUSH(&series->rows, whole);
  if (item->kind == RAW_ITEM_CALL) VECTOR_PUSH(&series->calls, whole);
  if (item->kind == RAW_ITEM_SPAN && item->flags & RAW_SPAN_OPEN) VECTOR_PUSH(&series->open_spans, whole);
}

Series series_read(RawReader *reader, const TimesPart *parts, size_t part_count) {
  Series series = {.parts = parts, .part_count = part_count, .copies = memory_zeroed(part_count, sizeof(uint8_t *))};
  for (size_t i = 0; i < part_count; i++) {
    series.copies[i] = memory_zeroed(parts[i].size + SLACK_BYTES, 1);
    raw_reader_copy(reader, parts[i].offset, series.copies[i], parts[i].size);
  }
  for (size_t i = 0; i < part_count; i++) {
    size_t at = 0;
    for (RawItem *item; (item = item_in(&series, i, at)); at += item->size) take_item(&series, item);
    if (((RawItem *)(series.copies[i] + at))->size) raw_reader_note_damage(reader, "a record is overwritten");
  }
  return series;
}

uint64_t series_last_reading(RawReader *reader, const TimesPart *first) {
  RawTimeHead head;
  raw_reader_copy(reader, first->offset, &head, sizeof head);
  return head.last_reading;
}

static int compare_depths(const void *left_item, const void *right_item) {
  const RawSpan *left = *(RawSpan *const *)left_item, *right = *(RawSpan *const *)right_item;
  return (left->depth < right->depth) - (left->depth > right->depth);
}

static void count_in_histogram(Series *series, const RawSpan *span) {
  uint32_t bucket = raw_bucket_of(span->earlier.ticks);
  RawTimeRow *row = arena_allocate(&series->arena, sizeof *row);
  row->timer = span->timer;
  row->row = bucket / RAW_ROW_BUCKETS;
  row->counts[bucket % RAW_ROW_BUCKETS] = 1;
  VECTOR_PUSH(&series->rows, row);
}

void series_close(Series *series, uint64_t reading) {
  const RawTimeHead *head = &series->head;
  if (head->item.flags & RAW_HEAD_ENDED || reading < head->last_reading) reading = head->last_reading;
  RawSpan *running = item_at(series, head->running, RAW_ITEM_SPAN);
  if (running) running->cost.ticks += reading - head->last_reading;
  VECTOR_SORT(&series->open_spans, compare_depths);
  VECTOR_EACH(open, &series->open_spans) {
    RawSpan *span = *open;
    RawSpanLinks links = {item_at(series, span->parent, RAW_ITEM_SPAN), series_timer(series, span->timer),
                          series_timer(series, span->path_timer), item_at(series, span->call, RAW_ITEM_CALL)};
    if (!links.timer) continue;
    raw_span_close(span, links, reading);
    if (raw_span_end(span, links.timer)) count_in_histogram(series, span);
  }
}

void series_free(Series *series) {
  for (size_t i = 0; i < series->part_count; i++) free(series->copies[i]);
  free(series->copies);
  VECTOR_FREE(&series->timers);
  VECTOR_FREE(&series->rows);
  VECTOR_FREE(&series->calls);
  VECTOR_FREE(&series->open_spans);
  arena_free(&series->arena);
}
