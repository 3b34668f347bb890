// Starts a program under the engine, and waits for it.
#pragma once

#include "launch/recorder_state.h"

// Call this first: it blocks every signal for good, so that none can leave files behind or cost the profile.
Inheritance recorder_prepare(void);

// Afterwards census has no descriptor left but standard error and the raw file. No thread may have been started yet.
bool recorder_start(Recorder *recorder, const RecorderSettings *settings, const Inheritance *inheritance, Error *err);

// Returns when the first process has ended or census has detached, with file->state filled in.
void recorder_wait(Recorder *recorder);

// If the engine could not start the program, sets err and returns census's exit status; otherwise 0.
int recorder_start_failure(const Recorder *recorder, Error *err);
