// The sites and callees that translation has met, and the edges between them that have run. Shared by all threads.
// All of this needs the engine lock.
#pragma once

#include "engine/code_map.h"
#include "raw/paths.h"
#include "x86/relocate.h"

// A site goes by the low half of the address that follows it, which for a call is at hand as its return address.
typedef uint32_t Site;

// Edges that have no site use these instead. No call or jump ends at such an address of any real program.
enum { NO_SITE, SITE_START, SITE_SIGNAL, SITE_STACK };

typedef uint32_t CalleeId;

typedef struct {
  TargetAddress address;
  uint32_t mapping;
  CalleeId function;  // the callee at the start of the function that holds it; or itself
  bool is_entry;      // of a function that the module lists
  bool in_plt;
  void *watch;            // from PathObserver.watches
  uint32_t mark;          // for whoever holds the lock
  uint32_t interception;  // from CallInterceptor.intercepts
} Callee;

// What a node's key holds.
static inline uint64_t edge_key(Site site, CalleeId callee) { return (uint64_t)callee << 32 | site; }
static inline CalleeId key_callee(uint64_t key) { return (CalleeId)(key >> 32); }

static inline Site site_of(Located transfer) { return (Site)(transfer.address + transfer.instruction->length); }
void edges_add_site(const CodeSpan *span, Located transfer);

// Whether the address is in a file that lists its functions, and whether one starts there.
bool edges_is_in_module(TargetAddress address);
bool edges_is_entry(TargetAddress address);

CalleeId edges_callee_at(TargetAddress address);
// Borrowed until the next callee is added.
Callee *edges_callee(CalleeId id);

typedef struct {
  TargetAddress address;
  uint32_t mapping;
  bool is_call;
} SiteDetail;

// Zeroed for an edge that has no site.
SiteDetail edges_site(uint64_t key);
RawEdgeKind edges_kind(uint64_t key);
// The id of the edge's record, which is written if need be.
uint32_t edges_record(uint64_t key);
