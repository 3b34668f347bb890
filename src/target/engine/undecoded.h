// Bytes that the decoder rejects raise SIGILL. The processor might have run them, so the user is told which they were.
#pragma once

#include "engine/thread.h"

// For the bytes at the thread's rip. Takes the engine lock.
void undecoded_warn(Thread *thread);
