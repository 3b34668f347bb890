// Finds spots by their addresses, and decides which jumps are steps.
#include "engine/calls/spots.h"

#include "base/arena.h"
#include "base/map.h"
#include "engine/calls/bounds.h"
#include "engine/calls/watchers.h"
#include "engine/process.h"
#include "engine/reuse/kept.h"

enum { GENERATED_FUNCTION_REACH = 16 << 10, GENERATED_FUNCTION_ALIGNMENT = 16 };

KEPT static Arena arena;
KEPT static uint32_t count;
KEPT static Map sites, callees;

static Spot *add(Map *by_address, const CodeSpan *span, TargetAddress address, RawSpotKind kind) {
  Spot *spot = arena_allocate(&arena, sizeof *spot);
  *spot = (Spot){address, span->id, (uint32_t)(raw.log / RAW_PAGE), count++, kind, .is_in_module = span->notes};
  map_put(by_address, address, heap_reference(spot));
  return spot;
}

static const Bounds *bounds_at(TargetAddress address) {
  const Mapping *mapping = code_map_find(address);
  return mapping ? code_map_notes(mapping) : NULL;
}

bool spots_is_in_module(TargetAddress address) { return bounds_at(address); }
bool spots_is_entry(TargetAddress address) {
  return address && bounds_function(bounds_at(address), address) == address;
}
bool spots_is_stepped_to(TargetAddress address) { return !bounds_at(address) || spots_is_entry(address); }

static bool is_padding_or_return(uint8_t byte) { return byte == 0 || byte == 0xcc || byte == 0xf4 || byte == 0xc3; }

// Nothing says where generated functions start, so this is a guess. A step too many only costs time, since the importer
// folds those that stay in a function.
static bool leaves_generated_function(const CodeSpan *span, Located jump, TargetAddress target) {
  if (target <= span->start || target >= span->end || map_get(&callees, target)) return true;
  if (target - jump.address + GENERATED_FUNCTION_REACH > 2 * GENERATED_FUNCTION_REACH) return true;
  return jump.instruction->flow == FLOW_JUMP && target % GENERATED_FUNCTION_ALIGNMENT == 0 &&
         is_padding_or_return(*(const uint8_t *)(target - 1));
}

static bool leaves_function(const CodeSpan *span, Located jump) {
  if (bounds_in_plt(span->notes, jump.address)) return false;
  if (!flow_is_direct(jump.instruction->flow)) return true;
  TargetAddress target = instruction_target(jump.instruction, jump.address);
  if (!span->notes) return leaves_generated_function(span, jump, target);
  return target < span->start || target >= span->end ||
         bounds_function(span->notes, target) != bounds_function(span->notes, jump.address);
}

static SpotId site_at(const CodeSpan *span, Located source, RawSpotKind kind) {
  Spot *site = heap_pointer((SpotId)map_get(&sites, source.address));
  if (!site || site->mapping != span->id || site->kind != kind || site->length != source.instruction->length) {
    site = add(&sites, span, source.address, kind);
    site->length = source.instruction->length;
  }
  return heap_reference(site);
}

SpotId spots_site(const CodeSpan *span, Located transfer) {
  Flow flow = transfer.instruction->flow;
  if (flow_is_call(flow)) return site_at(span, transfer, RAW_SPOT_CALL);
  if (!leaves_function(span, transfer)) return 0;
  return site_at(span, transfer, flow_is_direct(flow) ? RAW_SPOT_JUMP : RAW_SPOT_INDIRECT_JUMP);
}

TargetAddress spots_next_function(const CodeSpan *span, TargetAddress address) {
  return bounds_next(span->notes, address);
}
SpotId spots_site_of_fall(const CodeSpan *span, Located last) { return site_at(span, last, RAW_SPOT_JUMP); }

static SpotId callee_in(const CodeSpan *span, TargetAddress address) {
  SpotId known = (SpotId)map_get(&callees, address);
  if (known && spot_of(known)->mapping == span->id) return known;
  TargetAddress start = bounds_function(span->notes, address);
  SpotId function = start && start != address ? callee_in(span, start) : 0;
  Spot *callee = add(&callees, span, address,
                     !span->notes ? RAW_SPOT_GENERATED
                     : function   ? RAW_SPOT_MIDDLE
                                  : RAW_SPOT_ENTRY);
  callee->function = function ? function : heap_reference(callee);
  callee->in_plt = bounds_in_plt(span->notes, address);
  callee->is_entry = !callee->in_plt && start && start == address;
  if (span->id && !callee->in_plt) callee->watches = watchers_ask(address, span);
  return heap_reference(callee);
}

SpotId spots_callee(TargetAddress address) {
  CodeSpan span = {0};
  code_map_span(address, &span);
  return callee_in(&span, address);
}
