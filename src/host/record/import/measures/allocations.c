// Finds each item's scope and node, and works out the sites' shares of their heap's peak.
#include "import/measures/allocations.h"

#include <assert.h>
#include <sys/param.h>

#include "import/measures/bad_frees.h"
#include "import/paths/trees.h"
#include "profile/heap.h"
#include "profile/paths.h"

static_assert((int)RAW_HEAP_ROLES == (int)HEAP_ROLES && (int)RAW_HEAP_SIZE == (int)HEAP_SIZE, "roles are copied");

enum { NS_PER_SECOND = 1000000000 };

// A site's figure is under this, so that those of a profile add up.
static const uint64_t MAX_FIGURE = PROFILE_MAX_COUNT >> 4;

// As in RawHeapSite.
typedef struct {
  uint64_t peak_seen, since_peak;
} PeakChange;

typedef struct {
  Packer packer;
  HeapCall last;
  uint64_t count;
} TraceWriter;

typedef struct {
  const Tasks *tasks;
  Profile *profile;
  Warnings *warnings;
  RawClock clock;
  const Trees *trees;
  Map heaps;                   // by id, to an index plus one
  TraceWriter *traces;         // by scope
  VECTOR(PeakChange) changes;  // by site
  VECTOR(uint8_t) buffer;
} Export;

void allocations_add(Allocations *allocations, uint64_t offset, const RawRecord *record) {
  if (record->type == RAW_HEAP)
    VECTOR_PUSH(&allocations->heaps, (HeapPart){offset, record->size});
  else
    VECTOR_PUSH(&allocations->items, (HeapPart){offset, record->size});
}

void allocations_free(Allocations *allocations) {
  VECTOR_FREE(&allocations->heaps);
  VECTOR_FREE(&allocations->items);
}

static const void *read_part(Export *export, const HeapPart *part) {
  VECTOR_RESERVE(&export->buffer, part->size);
  raw_reader_copy(export->tasks->reader, part->offset, export->buffer.items, part->size);
  return export->buffer.items;
}

static uint64_t ns_since_start(const Export *export, uint64_t reading) {
  uint64_t ticks = reading - MIN(reading, export->clock.start_reading);
  double ns = (double)ticks * NS_PER_SECOND / (double)MAX(export->clock.ticks_per_second, 1);
  return ns < (double)PROFILE_MAX_COUNT ? (uint64_t)ns : PROFILE_MAX_COUNT;
}

static bool is_scanned(const RawHeap *raw, const ProfileProcess *process) {
  if (raw->scan != RAW_SCAN_AT_EXEC) return raw->scan == RAW_SCAN_AT_END;
  return strcmp(process->end, "exec") == 0 || strcmp(process->end, "native") == 0;
}

// A plug-in can have the heap followed, but then nobody has asked for its figures.
static void warn_of_unfollowed(const Export *export, uint32_t id, const ProfileProcess *process) {
  if (!raw_reader_header(export->tasks->reader)->plan.heap) return;
  char *text = memory_format(
      "no malloc was found in %.64s (pid %u), so its allocations are not counted; a stripped allocator needs its "
      "symbols "
      "or --debug-dir, and other allocators need --allocator",
      process->name, process->pid);
  warnings_add_gap(export->warnings, id, ASPECT_ALLOCATIONS, text);
  free(text);
}

static void export_heap(Export *export, const RawHeap *raw) {
  uint64_t process = map_get(&export->tasks->process_numbers, raw->process);
  if (!process) return;
  const ProfileProcess *owner = &export->profile->processes.items[process - 1];
  if (!raw->is_followed) warn_of_unfollowed(export, raw->process, owner);
  Packer packer = {0};
  uint64_t time_ns = 0;
  for (size_t i = 0; i < MIN(raw->sample_count, RAW_MAX_HEAP_SAMPLES); i++) {
    const RawHeapSample *sample = &raw->samples[i];
    time_ns = MAX(time_ns, ns_since_start(export, sample->reading));
    heap_sample_pack(&packer,
                     (HeapSample){time_ns, MIN(sample->live_bytes, MAX_FIGURE), MIN(sample->most_bytes, MAX_FIGURE)});
  }
  VECTOR_PUSH(&export->profile->heaps, (ProfileHeap){.process = (uint32_t)process - 1,
                                                     .is_scanned = is_scanned(raw, owner),
                                                     .samples = packer_keep(&packer, &export->profile->arena)});
  map_put(&export->heaps, raw->id, export->profile->heaps.count);
}

static bool is_sound(const RawHeapSite *raw) {
  return (raw->allocations | raw->bytes | raw->peak_seen) < MAX_FIGURE && raw->temporary < MAX_FIGURE;
}

// A process that was stopped from outside may be between two figures.
static HeapFigures figures_of(const RawHeapSite *raw, bool is_scanned) {
  HeapFigures figures = {.allocations = raw->allocations,
                         .bytes = raw->bytes,
                         .temporary = MIN(raw->temporary, raw->allocations),
                         .live_bytes = MIN(raw->live_bytes, raw->bytes),
                         .live_blocks = MIN(raw->live_blocks, raw->allocations)};
  if (!is_scanned) return figures;
  figures.lost_bytes = MIN(raw->lost_bytes, figures.live_bytes);
  figures.lost_blocks = MIN(raw->lost_blocks, figures.live_blocks);
  figures.indirect_bytes = MIN(raw->indirect_bytes, figures.lost_bytes);
  figures.reachable_bytes = figures.live_bytes - figures.lost_bytes;
  figures.interior_bytes = MIN(raw->interior_bytes, figures.reachable_bytes);
  return figures;
}

static void export_bad_frees(Export *export, const RawHeapSite *raw, NodePlace place) {
  static const BadFreeKind kinds[] = {[RAW_DOUBLE_FREE] = BAD_FREE_DOUBLE, [RAW_WILD_FREE] = BAD_FREE_WILD};
  for (size_t kind = 0; kind < RAW_BAD_FREE_KINDS; kind++) {
    if (!raw->bad_frees[kind].count) continue;
    uint32_t origin =
        kind == RAW_DOUBLE_FREE ? trees_find_place(export->trees, raw->origin_tree, raw->origin_node).node : 0;
    VECTOR_PUSH(&export->profile->bad_frees,
                (ProfileBadFree){place.scope, place.node, kinds[kind], MIN(raw->bad_frees[kind].count, MAX_FIGURE),
                                 raw->bad_frees[kind].first, origin});
  }
}

static void export_site(Export *export, uint32_t heap_index, const RawHeapSite *raw, NodePlace place) {
  ProfileHeap *heap = &export->profile->heaps.items[heap_index];
  if (!is_sound(raw)) {
    raw_reader_note_damage(export->tasks->reader, "an allocation site is overwritten");
    return;
  }
  heap->peak_bytes = MAX(heap->peak_bytes, raw->peak_seen);
  if (place.scope == PROFILE_NONE) return;
  export_bad_frees(export, raw, place);
  if (!raw->allocations) return;
  VECTOR_PUSH(&export->profile->heap_sites,
              (ProfileHeapSite){heap_index, place.scope, place.node, figures_of(raw, heap->is_scanned)});
  VECTOR_PUSH(&export->changes, (PeakChange){raw->peak_seen, raw->since_peak});
}

static void export_call(Export *export, const RawHeapCall *raw, NodePlace place) {
  if (place.scope == PROFILE_NONE) return;
  HeapCall call = {place.node, raw->roles % (1 << HEAP_ROLES), ns_since_start(export, raw->reading),
                   .result = raw->result};
  memcpy(call.arguments, raw->arguments, sizeof call.arguments);
  TraceWriter *writer = &export->traces[place.scope];
  heap_call_pack(&writer->packer, &writer->last, &call);
  writer->last = call;
  writer->count++;
}

static void export_items(Export *export, const HeapPart *part) {
  const RawHeapItems *head = read_part(export, part);
  uint64_t heap = map_get(&export->heaps, head->heap);
  size_t item_size = head->kind == RAW_HEAP_SITES ? sizeof(RawHeapSite) : sizeof(RawHeapCall);
  for (size_t at = sizeof *head; heap && at + item_size <= part->size; at += item_size) {
    const void *item = export->buffer.items + at;
    uint32_t node = *(const uint32_t *)item;
    if (!node) break;
    NodePlace place = trees_find_place(export->trees, head->tree, node);
    if (head->kind == RAW_HEAP_SITES)
      export_site(export, (uint32_t)heap - 1, item, place);
    else
      export_call(export, item, place);
  }
}

static void share_peaks(Export *export) {
  Profile *profile = export->profile;
  for (size_t i = 0; i < export->changes.count; i++) {
    ProfileHeapSite *site = &profile->heap_sites.items[i];
    PeakChange change = export->changes.items[i];
    uint64_t peak_bytes = profile->heaps.items[site->heap].peak_bytes;
    uint64_t share = site->figures.live_bytes - (change.peak_seen == peak_bytes ? change.since_peak : 0);
    site->figures.peak_bytes = MIN(share, MIN(peak_bytes, site->figures.bytes));
  }
}

// A heap that was not sampled at its end lacks its last few changes.
static void complete_samples(Profile *profile) {
  uint64_t *live_bytes = memory_zeroed(profile->heaps.count, sizeof *live_bytes);
  VECTOR_EACH(site, &profile->heap_sites) live_bytes[site->heap] += site->figures.live_bytes;
  for (size_t i = 0; i < profile->heaps.count; i++) {
    ProfileHeap *heap = &profile->heaps.items[i];
    HeapSample last = {0};
    uint64_t most_bytes = 0;
    for (Unpacker samples = unpack(heap->samples); heap_sample_unpack(&samples, &last);)
      most_bytes = MAX(most_bytes, last.most_bytes);
    if (most_bytes >= heap->peak_bytes && last.live_bytes == live_bytes[i]) continue;
    Packer packer = {0};
    pack_bytes(&packer, heap->samples.bytes, heap->samples.size);
    heap_sample_pack(&packer, (HeapSample){last.time_ns, live_bytes[i],
                                           most_bytes < heap->peak_bytes ? heap->peak_bytes : live_bytes[i]});
    heap->samples = packer_keep(&packer, &profile->arena);
  }
  free(live_bytes);
}

void allocations_export(const Allocations *allocations, const Trees *trees, const Tasks *tasks, Profile *profile,
                        Warnings *warnings) {
  if (!allocations->heaps.count || !profile_has_paths(profile)) return;
  Export export = {.trees = trees,
                   .tasks = tasks,
                   .profile = profile,
                   .warnings = warnings,
                   .clock = raw_reader_header(tasks->reader)->clock,
                   .traces = memory_zeroed(profile->scopes.count, sizeof(TraceWriter))};
  VECTOR_EACH(part, &allocations->heaps) export_heap(&export, read_part(&export, part));
  VECTOR_EACH(part, &allocations->items) export_items(&export, part);
  share_peaks(&export);
  complete_samples(profile);
  for (uint32_t scope = 0; scope < profile->scopes.count; scope++) {
    TraceWriter *writer = &export.traces[scope];
    if (writer->count)
      VECTOR_PUSH(&profile->heap_traces,
                  (ProfileTrace){scope, writer->count, packer_keep(&writer->packer, &profile->arena)});
  }
  bad_frees_review(profile, warnings);
  if (raw_reader_header(tasks->reader)->has_unfollowed_heaps)
    warnings_add_gap(warnings, 0, ASPECT_ALLOCATIONS,
                     "--no-children left the heaps of children unseen; to gate one process, record them all and choose "
                     "it with --process");
  map_free(&export.heaps);
  free(export.traces);
  VECTOR_FREE(&export.changes);
  VECTOR_FREE(&export.buffer);
}
