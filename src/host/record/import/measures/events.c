// Finds the scope of each item, and its block or node.
#include "import/measures/events.h"

#include <sys/param.h>

#include "profile/events.h"
#include "raw/events.h"

static const uint64_t MAX_CARRIED = (uint64_t)1 << 40;

typedef struct {
  Packer in_code, on_paths;
} ScopePackers;

typedef struct {
  const Trees *trees;
  Functions *functions;
  ScopePackers *scopes;
} Export;

// Returns whether there are any.
static bool read_amounts(const RawEventAmounts amounts, EventCounts *counts) {
  counts->place = counts->offset = counts->events = 0;
  for (Event event = 0; event < EVENT_KINDS; event++)
    counts->events |= (Events)((counts->amounts[event] = amounts[event]) != 0) << event;
  return counts->events;
}

static void export_node(const Export *export, NodePlace place, EventCounts *counts) {
  counts->place = place.node;
  if (place.scope != PROFILE_NONE) event_counts_pack(&export->scopes[place.scope].on_paths, counts);
}

static void find_block(const Export *export, uint32_t log, const RawEventItem *item, EventCounts *counts) {
  const Profile *profile = export->functions->sources.profile;
  Location location;
  uint64_t address;
  spaces_locate(export->trees->spaces, log, item->mapping, item->address, &location);
  uint32_t function = functions_find_exported(export->functions, location, &address);
  uint32_t block =
      function == PROFILE_NONE ? function : profile_block_at(profile, &profile->functions.items[function], address);
  if (block == PROFILE_NONE) return;
  counts->place = block + 1;
  counts->offset = address - profile->blocks.items[block].address;
}

static void export_items(const Export *export, const EventPart *part, const RawEventItems *record) {
  size_t count = (part->record.size - sizeof *record) / sizeof(RawEventItem);
  for (const RawEventItem *item = record->items; item < record->items + count && item->node; item++) {
    EventCounts counts;
    read_amounts(item->amounts, &counts);
    if (item->carried && item->carried_event < EVENT_KINDS) {
      counts.amounts[item->carried_event] += MIN(item->carried, MAX_CARRIED);
      counts.events |= 1U << item->carried_event;
    }
    NodePlace place = trees_find_place(export->trees, record->tree, item->node);
    if (!counts.events || place.scope == PROFILE_NONE) continue;
    if (!item->address) {
      export_node(export, place, &counts);
      continue;
    }
    find_block(export, part->log, item, &counts);
    event_counts_pack(&export->scopes[place.scope].in_code, &counts);
  }
}

static void export_nodes(const Export *export, const RawNodeEvents *record) {
  EventCounts counts;
  for (uint32_t i = 0; i < RAW_EVENT_NODES; i++)
    if (read_amounts(record->nodes[i], &counts))
      export_node(export, trees_find_place(export->trees, record->tree, record->first_node + i), &counts);
}

void events_export(const EventParts *parts, const Trees *trees, Functions *functions) {
  Profile *profile = functions->sources.profile;
  if (!parts->count || !trees->profile_nodes) return;
  Export export = {trees, functions, memory_zeroed(profile->scopes.count, sizeof(ScopePackers))};
  VECTOR_EACH(part, parts) {
    void *record = memory_resize(NULL, part->record.size, 1);
    raw_reader_copy(trees->reader, part->offset, record, part->record.size);
    if (part->record.type == RAW_EVENT_ITEMS)
      export_items(&export, part, record);
    else
      export_nodes(&export, record);
    free(record);
  }
  for (uint32_t i = 0; i < profile->scopes.count; i++) {
    ScopePackers *scope = &export.scopes[i];
    if (scope->in_code.count || scope->on_paths.count)
      VECTOR_PUSH(&profile->events, (ProfileEvents){i, packer_keep(&scope->in_code, &profile->arena),
                                                    packer_keep(&scope->on_paths, &profile->arena)});
  }
  free(export.scopes);
}
