// The instructions by which a program asks the processor about itself, the time and random numbers.
#pragma once

#include "engine/thread.h"

enum { QUERY_TRAITS = TRAIT_CPUID | TRAIT_XGETBV | TRAIT_READS_TICKS | TRAIT_UNSTEADY };

// The traits of those that this run must answer itself from its start.
uint32_t queries_to_emulate(void);

// Carries one out, but for moving rip. False if it has raised a signal instead.
bool queries_emulate(Thread *thread, const Instruction *instruction, const uint8_t *bytes);

// Makes TRAIT_CPUID or TRAIT_READS_TICKS fault in the thread, or no longer. The kernel is not told, because census and
// its plug-ins use those instructions too. Needs the engine lock, and may ask for a flush.
void queries_forbid(Thread *thread, Trait trait, bool forbids);
// Tells the kernel after all, for code that is about to run natively.
void queries_tell_kernel(uint16_t traits, bool forbids);
