// Lets the processes of one run reuse each other's translations, since a build starts the same few programs many times.
//
// From its second start in a run, a program is laid out at addresses that are fixed for the run. Such a process adopts
// the program's latest image, if there is one, and goes on from there much as a child of fork would. It leaves a new
// image behind when enough has been translated since.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// For a run whose measures keep all that their inserted code depends on in KEPT variables.
void reuse_allow(void);

// Before exec, with the lock: notes a start of the open program. Returns the key for the new engine, or 0.
uint64_t reuse_note_start(int program);

// First of all in a new engine. Returns the log of the image that it adopted, or 0.
uint64_t reuse_begin(const char *raw_path, uint64_t key);

// In a child of fork.
void reuse_forked(void);

// With the lock, when the process is about to end or to exec.
void reuse_end(void);
