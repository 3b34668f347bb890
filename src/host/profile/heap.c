// Packs and checks the calls of allocators.
#include "profile/heap.h"

const char *const heap_role_names[HEAP_ROLES] = {"pointer", "out", "alignment", "count", "size"};

static bool has_role(const HeapCall *call, HeapRole role) { return call->roles >> role & 1; }

uint64_t heap_call_bytes(const HeapCall *call) {
  uint64_t bytes = has_role(call, HEAP_SIZE) ? call->arguments[HEAP_SIZE] : 0;
  bool overflows = has_role(call, HEAP_COUNT) && __builtin_mul_overflow(bytes, call->arguments[HEAP_COUNT], &bytes);
  return overflows || bytes > PROFILE_MAX_COUNT ? PROFILE_MAX_COUNT : bytes;
}

void heap_call_pack(Packer *packer, const HeapCall *before, const HeapCall *call) {
  pack_number(packer, call->node);
  pack_number(packer, call->roles);
  pack_difference(packer, call->time_ns - before->time_ns);
  for (HeapRole role = 0; role < HEAP_ROLES; role++)
    if (has_role(call, role)) pack_number(packer, call->arguments[role]);
  if (has_role(call, HEAP_SIZE)) pack_number(packer, call->result);
}

bool heap_call_unpack(Unpacker *unpacker, HeapCall *call) {
  if (unpack_done(unpacker)) return false;
  call->node = (uint32_t)unpack_number(unpacker);
  call->roles = (uint32_t)unpack_number(unpacker);
  call->time_ns += unpack_difference(unpacker);
  for (HeapRole role = 0; role < HEAP_ROLES; role++)
    call->arguments[role] = has_role(call, role) ? unpack_number(unpacker) : 0;
  call->result = has_role(call, HEAP_SIZE) ? unpack_number(unpacker) : 0;
  return !unpacker->failed;
}

static bool trace_is_sound(const ProfileTrace *trace, size_t node_count) {
  HeapCall call = {0};
  Unpacker calls = unpack(trace->calls);
  uint64_t count = 0;
  for (; heap_call_unpack(&calls, &call); count++)
    if (call.node >= node_count) return false;
  return !calls.failed && count == trace->count;
}

bool heap_nodes_are_sound(const Profile *profile, size_t node_count) {
  VECTOR_EACH(site, &profile->heap_sites) {
    if (site->node >= node_count) return false;
  }
  VECTOR_EACH(bad, &profile->bad_frees) {
    if (bad->node >= node_count || bad->allocation_node >= node_count) return false;
  }
  VECTOR_EACH(trace, &profile->heap_traces) {
    if (!trace_is_sound(trace, node_count)) return false;
  }
  return true;
}
