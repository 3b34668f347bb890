// Stops guards (see guards.h) from counting, when what they know may no longer hold.
#pragma once

#include "measure/access/stream_state.h"

// In the place of a guard's node.
#define DISARMED UINT32_MAX

// Safe in a callout, for the running thread.
void disarming_thread(Stream *stream);

// These need the engine lock.
void disarming_all(void);
void disarming_note_armed(Stream *stream);
