// The objects that no allocator announces: the variables of each file, and the stack of each thread.
// All of this needs the engine lock, and does nothing unless something wants objects.
#pragma once

#include "measure/access/stream.h"

// For the first thread, this also finds the variables of the files that the engine has loaded.
void fixed_objects_start_thread(Stream *stream, TargetAddress stack_start);
void fixed_objects_end_thread(Stream *stream);
// In a child of fork: the stack is this thread's from now on.
void fixed_objects_inherit_stack(Stream *stream);

void fixed_objects_map(TargetAddress start, size_t size);
void fixed_objects_unmap(TargetAddress start, size_t size);
