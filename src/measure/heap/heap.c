// Follows the calls of allocators.
#include "measure/heap/heap.h"

const HeapObserver *heap_observer;

const Measure *heap_measure(void) {
  static const Measure measure;
  return &measure;
}
