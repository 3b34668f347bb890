// A priority queue of indexes. A zeroed one is empty; VECTOR_FREE frees it.
#pragma once

#include <stdint.h>

#include "base/vector.h"

typedef struct {
  uint64_t key;
  uint32_t index;
} QueueItem;

// items[0] is the next to be taken: the one with the highest key, and among those the lowest index.
typedef VECTOR(QueueItem) Queue;

void queue_add(Queue *queue, QueueItem item);
// The queue must not be empty.
QueueItem queue_take(Queue *queue);
