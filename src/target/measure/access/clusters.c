// A cluster that turns out to lie in several objects is charged part by part, so the choice is only one of speed.
#include "measure/access/clusters.h"

#include <string.h>
#include <sys/param.h>

#include "measure/access/objects.h"

enum { WIDEST_STRUCT = 1024, MAX_PARTS = 64 };

// Where a cluster lies, in displacements.
typedef struct {
  int64_t start, end;
} Extent;

static bool have_one_base(const Append *a, const Append *b) {
  const Memory *left = &a->operand.memory, *right = &b->operand.memory;
  return a->operand.segment == b->operand.segment && !a->operand.is_narrow && !b->operand.is_narrow &&
         left->base == right->base && left->index == right->index && left->scale_log2 == right->scale_log2;
}

static Extent extent_of(const Append *append) {
  return (Extent){append->operand.memory.displacement,
                  (int64_t)((uint64_t)append->operand.memory.displacement + append->shape.size)};
}

static bool is_likely_one_object(const Append *append, Extent extent) {
  size_t size = (uint64_t)extent.end - (uint64_t)extent.start, same = size;
  if (size > (append->operand.memory.base == RSP ? MAX_ACCESS_BYTES : WIDEST_STRUCT)) return false;
  if (!append_registers(append) && !append->operand.segment)
    object_map_find_run(object_map, (uint64_t)extent.start, &same);
  return same == size;
}

size_t clusters_form(const Foreseen *accesses, size_t count, Append *appends) {
  bool is_taken[MAX_BLOCK_INSTRUCTIONS * MAX_STEP_RECORDS];
  memset(is_taken, 0, count);
  size_t formed = 0;
  for (size_t first = 0; first < count; first++) {
    if (is_taken[first]) continue;
    Append *append = &appends[formed++];
    *append = accesses[first].append;
    const Foreseen *members[MAX_PARTS] = {&accesses[first]};
    size_t member_count = 1, bytes = append->shape.size;
    Extent extent = extent_of(append);
    for (size_t i = first + 1; i < count && member_count < MAX_PARTS; i++) {
      const Append *other = &accesses[i].append;
      if (is_taken[i] || !have_one_base(append, other) || bytes + other->shape.size > MAX_ACCESS_BYTES) continue;
      Extent wider = {MIN(extent.start, extent_of(other).start), MAX(extent.end, extent_of(other).end)};
      if (!is_likely_one_object(append, wider)) continue;
      extent = wider;
      bytes += other->shape.size;
      is_taken[i] = true;
      members[member_count++] = &accesses[i];
    }
    ClusterPart parts[MAX_PARTS];
    for (size_t i = 0; i < member_count; i++)
      parts[i] =
          (ClusterPart){(uint16_t)(extent_of(&members[i]->append).start - extent.start), members[i]->append.shape.size,
                        (uint16_t)members[i]->instruction, members[i]->append.shape.kind};
    append->operand.memory.displacement = extent.start;
    append->number = shapes_number_cluster(append->shape, parts, member_count);
  }
  return formed;
}
