// Three maps: sites by their low bits, callees by address, and recorded edges by key.
#include "measure/edges.h"

#include "base/map.h"
#include "base/vector.h"
#include "engine/process.h"
#include "engine/reuse/kept.h"
#include "measure/bounds.h"
#include "measure/observers.h"

KEPT static VECTOR(SiteDetail) sites;
KEPT static VECTOR(Callee) callees;
KEPT static Map site_indexes, callee_ids, recorded;  // the first two hold one more than the index

void edges_add_site(const CodeSpan *span, Located transfer) {
  SiteDetail site = {transfer.address, span->id, flow_is_call(transfer.instruction->flow)};
  uint64_t known = map_get(&site_indexes, site_of(transfer));
  if (known) {
    sites.items[known - 1] = site;
    return;
  }
  VECTOR_PUSH(&sites, site);
  map_put(&site_indexes, site_of(transfer), sites.count);
}

Callee *edges_callee(CalleeId id) { return &callees.items[id - 1]; }

static CalleeId callee_in(const CodeSpan *span, TargetAddress address, CalleeId function) {
  CalleeId id = (CalleeId)map_get(&callee_ids, address);
  if (id && edges_callee(id)->mapping == span->id) return id;
  id = (CalleeId)callees.count + 1;
  bool in_plt = bounds_in_plt(span->notes, address);
  void *watch = span->id && !in_plt && path_observer ? path_observer->watches(address, span) : NULL;
  uint32_t interception = span->id && !in_plt && call_interceptor ? call_interceptor->intercepts(address, span) : 0;
  VECTOR_PUSH(&callees, (Callee){address, span->id, function ? function : id,
                                 !in_plt && address && bounds_function(span->notes, address) == address, in_plt, watch,
                                 0, interception});
  map_put(&callee_ids, address, id);
  return id;
}

static const Bounds *bounds_at(TargetAddress address) {
  const Mapping *mapping = code_map_find(address);
  return mapping ? code_map_notes(mapping) : NULL;
}

bool edges_is_in_module(TargetAddress address) { return bounds_at(address); }
bool edges_is_entry(TargetAddress address) {
  return address && bounds_function(bounds_at(address), address) == address;
}

CalleeId edges_callee_at(TargetAddress address) {
  CodeSpan span = {0};
  code_map_span(address, &span);
  TargetAddress start = bounds_function(span.notes, address);
  return callee_in(&span, address, start && start != address ? callee_in(&span, start, 0) : 0);
}

SiteDetail edges_site(uint64_t key) {
  uint64_t known = (Site)key > SITE_STACK ? map_get(&site_indexes, (Site)key) : 0;
  return known ? sites.items[known - 1] : (SiteDetail){0};
}

RawEdgeKind edges_kind(uint64_t key) {
  if ((Site)key == SITE_START) return RAW_EDGE_START;
  if ((Site)key == SITE_SIGNAL) return RAW_EDGE_SIGNAL;
  if ((Site)key == SITE_STACK) return RAW_EDGE_STACK;
  if (edges_site(key).is_call) return RAW_EDGE_CALL;
  return edges_callee(key_callee(key))->function == key_callee(key) ? RAW_EDGE_TAIL_CALL : RAW_EDGE_JUMP;
}

uint32_t edges_record(uint64_t key) {
  SiteDetail site = edges_site(key);
  uint64_t known = map_get(&recorded, key);  // the site's mapping, and below that the id
  if (known && known >> 32 == site.mapping) return (uint32_t)known;
  const Callee *callee = edges_callee(key_callee(key));
  RawEdge *record = raw_writer_reserve(&raw, RAW_EDGE, sizeof *record);
  uint32_t id = record->id = raw_writer_new_id(&raw);
  record->kind = edges_kind(key);
  record->site_mapping = site.mapping;
  record->callee_mapping = callee->mapping;
  record->site = site.address;
  record->callee = callee->address;
  raw_writer_publish(&raw, &record->record, sizeof *record);
  map_put(&recorded, key, (uint64_t)site.mapping << 32 | id);
  return id;
}
