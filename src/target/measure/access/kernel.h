// The buffers that the kernel fills or reads in the read, write, recv and send calls.
#pragma once

#include "engine/thread.h"
#include "measure/access/records.h"

// Appends them, for a call that has just returned. Needs the engine lock.
void kernel_append_accesses(Thread *thread, long number, long result, Interest interest);
