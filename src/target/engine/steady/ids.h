// The ids of processes and threads that a reproducible run shows to the program: see RAW_FIRST_ID.
//
// They count up in the order in which the schedule makes children, and lie above all real ids. So a call may name a
// thread by either. Those that the kernel writes into memory stay real, since it reads them back in robust and
// priority-inheriting locks.
#pragma once

// Each returns its argument if that has no counterpart. A group's id may be negated.
int ids_real(int id);
int ids_shown(int real);

// For the run's first thread.
void ids_start(void);
// Its real id.
int ids_first_process(void);

// Returns the id for the thread's next child, or 0 if that is to show its real one. The caller has the turn.
int ids_reserve(void);
// Parent and child both tell the real id, since either may be the first to need it.
void ids_assign(int id, int real);
void ids_assign_to_self(int id);
