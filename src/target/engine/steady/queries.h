// The instructions by which a program asks the processor about itself, the time and random numbers.
#pragma once

#include "engine/thread.h"

// Carries out one with TRAIT_CPU_QUERY or TRAIT_UNSTEADY, but for moving rip. False if it has raised a signal instead.
bool queries_emulate(Thread *thread, const Instruction *instruction, const uint8_t *bytes);
