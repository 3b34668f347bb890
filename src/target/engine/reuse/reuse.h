// Lets a process start with the translations of earlier ones, of this run or of any other.
//
// A program is laid out at addresses that depend on it alone. Its process adopts the program's latest image, if there
// is one, and goes on from there much as a child of fork would. It leaves a new image behind when enough has been
// translated since. Images lie in the folder that `record` has chosen. A failure here only costs time.
#pragma once

#include "raw/format.h"
#include "raw/launch.h"

// What to call an open program in Launch.image_key.
uint64_t reuse_key_of(int program);

// First of all in a new engine, before the heap is used.
void reuse_begin(const Launch *launch);
// Once the raw file is open. Returns the log that says what the adopted counters mean, or 0.
uint64_t reuse_find_log(void);

// For one measure, before the program starts: a hash of what else its code depends on than the run's options. If that
// of the adopted image differs, reuse is forbidden.
void reuse_rely_on(uint64_t facts);
// This process leaves no image, and drops and removes the one that it has adopted.
void reuse_forbid(void);

// With the lock, when the process is about to end or to exec.
void reuse_end(void);
