// The heap's tables, and their packed parts: its size over time, and the calls that were kept.
//
// A `node` is one of profile/paths.h: the allocator's own, so its edge has the call's site. Reading a profile does not
// unpack the paths, so check nodes with heap_nodes_are_sound before use.
#pragma once

#include "base/packed.h"
#include "profile/profile.h"

static inline bool profile_has_heap(const Profile *profile) { return profile->heaps.count != 0; }

// A heap's live bytes, up to a moment. A heap has a few hundred of them, by rising time.
typedef struct {
  uint64_t time_ns;     // by the wall clock; the run starts at 0
  uint64_t live_bytes;  // at that moment
  uint64_t most_bytes;  // since the sample before
} HeapSample;

static inline void heap_sample_pack(Packer *packer, HeapSample sample) {
  pack_number(packer, sample.time_ns);
  pack_number(packer, sample.live_bytes);
  pack_number(packer, sample.most_bytes);
}

// for (Unpacker samples = unpack(heap->samples); heap_sample_unpack(&samples, &sample);) use(sample);
static inline bool heap_sample_unpack(Unpacker *unpacker, HeapSample *sample) {
  if (unpack_done(unpacker)) return false;
  sample->time_ns = unpack_number(unpacker);
  sample->live_bytes = unpack_number(unpacker);
  sample->most_bytes = unpack_number(unpacker);
  return !unpacker->failed;
}

// What an allocator's argument means.
typedef enum { HEAP_POINTER, HEAP_OUT, HEAP_ALIGNMENT, HEAP_COUNT, HEAP_SIZE, HEAP_ROLES } HeapRole;
extern const char *const heap_role_names[HEAP_ROLES];

typedef struct {
  uint32_t node;
  uint32_t roles;  // bit N: arguments[N] is set. It allocates if it has HEAP_SIZE, and releases HEAP_POINTER.
  uint64_t time_ns;
  uint64_t arguments[HEAP_ROLES];
  uint64_t result;  // the new block, or 0
} HeapCall;

// The bytes that it asked for: 0 for a release, and PROFILE_MAX_COUNT at most.
uint64_t heap_call_bytes(const HeapCall *call);

// Calls are packed as differences, so both take the call before, which is zeroed at first.
void heap_call_pack(Packer *packer, const HeapCall *before, const HeapCall *call);
// HeapCall call = {0};
// for (Unpacker calls = unpack(trace->calls); heap_call_unpack(&calls, &call);) use(&call);
bool heap_call_unpack(Unpacker *unpacker, HeapCall *call);

// Whether every node that the heap's tables name is below `node_count`, and their packed parts are whole.
bool heap_nodes_are_sound(const Profile *profile, size_t node_count);
