// Makes glibc's allocator forget what came before a benchmark, such as the registration of all the others.
//
// The thread calls malloc until no free chunk is left, and then takes the rest of the heap's top. So the benchmark
// finds an empty heap that begins at a fixed place in a page. All of this needs the engine lock.
#pragma once

#include "engine/thread.h"

void fresh_heap_set_malloc(TargetAddress entry);

// Each returns true if it has sent the thread elsewhere. In the end the thread is back as it was.

// For a thread at a function's entry. Only the process's first does this, and once for each stage, in rising order
// from 1.
bool fresh_heap_begin(Thread *thread, unsigned stage);
// For one at a RAW_HOOK_RETURN.
bool fresh_heap_go_on(Thread *thread);
