// Numbers the shapes. They outlive the code that names them, since a buffer may.
#include "measure/access/records.h"

#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "engine/reuse/kept.h"
#include "measure/access/readers.h"

KEPT Shape *shapes;
KEPT const Cluster **shape_clusters;
KEPT Bulk *shape_bulks;
bool records_have_values;
Consumers records_anonymous_readers;

static Bulk bulk_of(const ClusterPart *parts, size_t count) {
  Bulk bulk = {0};
  for (const ClusterPart *part = parts; part < parts + count; part++) {
    bulk.span = MAX(bulk.span, part->offset + part->size);
    *(part->kind == CENSUS_WRITE ? &bulk.written : &bulk.read) += part->size;
  }
  return bulk;
}

static uint32_t add_shape(Shape shape, const Cluster *cluster) {
  KEPT static size_t count = 1, capacity, cluster_capacity, bulk_capacity;
  if (count >= capacity) readers_stop();
  shapes = vector_grown(shapes, &capacity, count + 1, sizeof *shapes);
  shape_clusters = vector_grown(shape_clusters, &cluster_capacity, count + 1, sizeof(Cluster *));
  shape_bulks = vector_grown(shape_bulks, &bulk_capacity, count + 1, sizeof *shape_bulks);
  ClusterPart whole = {.size = shape.size, .kind = shape.kind};
  shape_bulks[count] = cluster ? bulk_of(cluster->parts, cluster->count) : bulk_of(&whole, 1);
  shapes[count] = shape;
  shape_clusters[count] = cluster;
  return (uint32_t)count++;
}

uint32_t shapes_number(Shape shape) {
  KEPT static Map numbers;
  if (shape_is_anonymous(shape)) shape.place = 0;
  uint32_t number = (uint32_t)map_get(&numbers, shape.bits);
  if (!number) map_put(&numbers, shape.bits, number = add_shape(shape, NULL));
  return number;
}

uint32_t shapes_number_cluster(Shape shape, const ClusterPart *parts, size_t count) {
  KEPT static Map numbers;  // by hash, or the next free key after it
  static Arena arena;
  size_t size = count * sizeof *parts;
  uint64_t key = hash_bytes(parts, size) + shape.bits;
  for (uint32_t known; (known = (uint32_t)map_get(&numbers, key)); key++) {
    const Cluster *cluster = shape_clusters[known];
    if (shapes[known].bits == shape.bits && cluster->count == count && memcmp(cluster->parts, parts, size) == 0)
      return known;
  }
  Cluster *cluster = arena_allocate(&arena, sizeof *cluster + size);
  *cluster = (Cluster){.count = count};
  memcpy(cluster->parts, parts, size);
  uint32_t number = add_shape(shape, cluster);
  map_put(&numbers, key, number);
  return number;
}
