// What the kernel does to threads behind the schedule's back: they die, stop, or sleep where it did not expect them to.
#pragma once

#include "engine/steady/schedule/runners.h"

// How long the holder of the turn may sleep: in census's own work, in a call of the program's, and while output drains.
enum { PATIENCE_MS = 5000, CALL_PATIENCE_MS = 20, OUTPUT_PATIENCE_MS = 1000 };

typedef enum { HOLDER_GOES_ON, HOLDER_IS_DEAD, HOLDER_IS_STOPPED, HOLDER_IS_STUCK } HolderVerdict;

// For a holder that has shown no progress to `watcher` for this long.
HolderVerdict watch_judge(const Runner *watcher, const Runner *holder, uint32_t quiet_ms);
// For whoever has taken the turn from it.
void watch_set_aside(Runner *holder, HolderVerdict verdict);

// Waits until the kernel has done with the dying, so that their files are closed, their futexes woken and their parents
// signalled at one place in the schedule. `holder` is the caller.
void watch_bury(Runner *holder);
// Frees those that were killed while they were away.
void watch_forget_dead(void);
