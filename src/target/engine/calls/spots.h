// The sites and callees that translation has met. They are shared by all threads, and never move or change, so reading
// one is safe in a callout. The rest needs the engine lock.
#pragma once

#include "engine/code_map.h"
#include "engine/thread.h"
#include "raw/paths.h"
#include "x86/relocate.h"

typedef HeapReference SpotId;  // or, for a site, one below RAW_FIRST_SPOT

typedef struct {
  TargetAddress address;
  uint32_t mapping, log_page;  // as in RawSpot; but code in a module goes by the latest log
  uint32_t number;             // they are counted from 0
  uint8_t kind;                // RawSpotKind
  bool is_in_module;           // a file that lists its functions
  union {
    uint8_t length;  // of a site's instruction
    bool is_entry;   // a callee that starts one of those functions
  };
  bool in_plt;
  SpotId function;        // the callee at the start of the function that holds a callee; or itself
  HeapReference watches;  // see watchers.h
} Spot;

static inline const Spot *spot_of(SpotId id) { return (const Spot *)(heap_base + (uint64_t)id * 8); }
static inline bool site_is_call(SpotId site) { return site >= RAW_FIRST_SPOT && spot_of(site)->kind == RAW_SPOT_CALL; }
static inline bool site_returns_to(SpotId site, TargetAddress code) {
  return site_is_call(site) && spot_of(site)->address + spot_of(site)->length == code;
}
// Whether a step from there stays in its frame, as a tail call does.
static inline bool site_is_jump(SpotId site) {
  return site == RAW_SITE_NONE || (site >= RAW_FIRST_SPOT && spot_of(site)->kind != RAW_SPOT_CALL);
}

// The site of a call, or of a jump that may leave its function; else 0.
SpotId spots_site(const CodeSpan *span, Located transfer);
// Running on into the next function is a jump to it. The first gives 0 if none is known.
TargetAddress spots_next_function(const CodeSpan *span, TargetAddress address);
SpotId spots_site_of_fall(const CodeSpan *span, Located last);
SpotId spots_callee(TargetAddress address);

// Whether the address is in a file that lists its functions, and whether one starts there.
bool spots_is_in_module(TargetAddress address);
bool spots_is_entry(TargetAddress address);
// Whether an indirect jump to the address is a step.
bool spots_is_stepped_to(TargetAddress address);
