// Makes census stand in for the program: whoever signals, stops or continues census does so to the program, and
// whoever waits for census sees it stop when the program does.
#pragma once

#include "launch/witness.h"

// Returns the program's wait status once it has ended. Every signal must be blocked, in every thread.
int relay_until_exit(pid_t program, const Witness *witness);
