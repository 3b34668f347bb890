// The view by time: the live bytes of each heap. To fit a limit on rows, it merges samples rather than cut them off.
#include <sys/param.h>

#include "profile/heap.h"
#include "views/heap/views.h"
#include "views/views.h"

enum { BAR_WIDTH = 36 };

enum { TIME, LIVE_BYTES, PEAK_BYTES, PROCESS, PROCESS_NAME, BAR };
static const Column columns[] = {
    [TIME] = {.key = "time_ns", .type = COLUMN_NUMBER, .traits = COLUMN_MOMENT},
    [LIVE_BYTES] = {.key = "live_bytes", .type = COLUMN_COUNT},
    [PEAK_BYTES] = {.key = "peak_bytes", .type = COLUMN_COUNT},
    [PROCESS] = {.key = "pid", .type = COLUMN_NUMBER},
    [PROCESS_NAME] = {.key = "process", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [BAR] = {.key = "graph", .type = COLUMN_TEXT},
};

typedef VECTOR(HeapSample) Samples;

// One of the results is taken at the peak, which may lie between two that were recorded.
static Samples read_samples(const ProfileHeap *heap) {
  Samples samples = {0};
  HeapSample sample;
  bool has_peak = false;
  for (Unpacker packed = unpack(heap->samples); heap_sample_unpack(&packed, &sample);) {
    if (!has_peak && sample.most_bytes == heap->peak_bytes && sample.live_bytes != sample.most_bytes)
      VECTOR_PUSH(&samples, (HeapSample){sample.time_ns, sample.most_bytes, sample.most_bytes});
    has_peak |= sample.most_bytes == heap->peak_bytes;
    VECTOR_PUSH(&samples, sample);
  }
  return samples;
}

// Leaves `count` samples at even steps of time.
static void resample(Samples *samples, size_t count) {
  Samples merged = {0};
  const HeapSample *next = samples->items, *end = next + samples->count;
  uint64_t start_ns = next->time_ns, live_bytes = 0;
  unsigned __int128 span_ns = end[-1].time_ns - start_ns;
  for (size_t step = 1; step <= count; step++) {
    HeapSample sample = {start_ns + (uint64_t)(span_ns * step / count), live_bytes, live_bytes};
    for (; next < end && next->time_ns <= sample.time_ns; next++) {
      sample.live_bytes = live_bytes = next->live_bytes;
      sample.most_bytes = MAX(sample.most_bytes, next->most_bytes);
    }
    VECTOR_PUSH(&merged, sample);
  }
  VECTOR_FREE(samples);
  *samples = merged;
}

static size_t bar_length(uint64_t bytes, uint64_t peak_bytes) {
  return bytes < peak_bytes ? (size_t)((double)bytes / (double)peak_bytes * BAR_WIDTH) : peak_bytes ? BAR_WIDTH : 0;
}

static const char *draw_bar(const ProfileHeap *heap, const HeapSample *sample, Arena *arena) {
  size_t live = bar_length(sample->live_bytes, heap->peak_bytes);
  char *bar = arena_allocate(arena, BAR_WIDTH + 1);
  memset(bar, '.', bar_length(sample->most_bytes, heap->peak_bytes));
  return memset(bar, '#', live);
}

// `count` is the most rows that it may have, or 0.
static void add_heap(HeapReport *report, const ProfileHeap *heap, size_t count) {
  const ProfileProcess *process = &report->profile->processes.items[heap->process];
  Samples samples = read_samples(heap);
  if (count && samples.count > count) resample(&samples, count);
  VECTOR_EACH(sample, &samples) {
    Row *row = view_add_row(report->table, sample->time_ns);
    row_set_number(row, LIVE_BYTES, sample->live_bytes);
    row_set_number(row, PEAK_BYTES, sample->most_bytes);
    row_set_number(row, PROCESS, process->pid);
    row_set_text(row, PROCESS_NAME, process->name);
    if (report->options->is_for_text) row_set_text(row, BAR, draw_bar(heap, sample, &report->table->arena));
  }
  VECTOR_FREE(&samples);
}

// A flag for each heap that has a chosen site. The caller frees the result.
static bool *choose_heaps(const HeapReport *report) {
  bool *is_chosen = memory_zeroed(report->profile->heaps.count, sizeof *is_chosen);
  VECTOR_EACH(site, &report->profile->heap_sites)
  is_chosen[site->heap] |= report->selection.scopes[site->scope] && report->selection.nodes[site->node];
  return is_chosen;
}

static void add_samples(HeapReport *report) {
  const Profile *profile = report->profile;
  const Filter *filter = &report->options->filter;
  Table *table = report->table;
  size_t count = report->options->limit.sort ? 0 : report->options->limit.top, chosen_count = 0;
  bool *is_chosen = choose_heaps(report);
  const ProfileHeap *largest = NULL;
  VECTOR_EACH(heap, &profile->heaps) {
    if (!is_chosen[heap - profile->heaps.items]) continue;
    chosen_count++;
    if (!largest || heap->peak_bytes > largest->peak_bytes) largest = heap;
    if (!count) add_heap(report, heap, 0);
  }
  free(is_chosen);
  if (count && largest) add_heap(report, largest, count);
  table_sort(table, TIME);
  table->whole = profile->heap_sites.count;
  if (!largest && !table->notes.count) view_explain_emptiness("allocations", filter, table);
  if (count && chosen_count > 1)
    table_note(table, "this is the largest of %zu heaps, that of %s; --process chooses another, and --top 0 shows all",
               chosen_count, profile->processes.items[largest->process].name);
  if (largest && (filter->focus_count || filter->ignore_count || filter->thread || filter->region ||
                  filter->benchmark || filter->main_only))
    table_note(table, "the bytes over time are those of a whole process; the filters only choose the process");
}

const HeapView heap_time_view = {
    .name = "time", VIEW_COLUMNS(columns), .last_is_for_text = true, .add_rows = add_samples};
