// A binary heap.
#include "base/queue.h"

#include <stdbool.h>

static bool precedes(QueueItem left, QueueItem right) {
  return left.key != right.key ? left.key > right.key : left.index < right.index;
}

void queue_add(Queue *queue, QueueItem item) {
  size_t hole = queue->count;
  VECTOR_PUSH(queue, item);
  for (; hole && precedes(item, queue->items[(hole - 1) / 2]); hole = (hole - 1) / 2)
    queue->items[hole] = queue->items[(hole - 1) / 2];
  queue->items[hole] = item;
}

QueueItem queue_take(Queue *queue) {
  QueueItem *items = queue->items, first = items[0], last = items[--queue->count];
  size_t hole = 0;
  for (size_t child; (child = 2 * hole + 1) < queue->count; hole = child) {
    child += child + 1 < queue->count && precedes(items[child + 1], items[child]);
    if (!precedes(items[child], last)) break;
    items[hole] = items[child];
  }
  items[hole] = last;
  return first;
}
