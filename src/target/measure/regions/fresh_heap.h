// Makes glibc's allocator forget what came before a benchmark, such as the registration of all the others.
//
// The thread calls malloc until no free chunk is left, and then takes the rest of the heap's top. So the benchmark
// finds an empty heap that begins at a fixed place in a page. All of this needs the engine lock.
#pragma once

#include "engine/thread.h"

void fresh_heap_set_malloc(TargetAddress entry);

// For a thread at a function's entry, where it must leave the cache again. Returns true while the thread has been sent
// to malloc, and false once it is back as it was. Only the process's first thread does this, and only once.
bool fresh_heap_step(Thread *thread);
