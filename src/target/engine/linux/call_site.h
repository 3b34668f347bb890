// The address from which the engine makes its own system calls, by which seccomp filters let them through.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The address after the instruction, as a filter or a signal handler sees it.
uint64_t call_site(void);

// Moves it to an address that is the same in every engine, since a filter outlives exec. If the kernel refuses the
// memory, it stays where it is.
void call_site_fix(void);
bool call_site_is_fixed(void);
