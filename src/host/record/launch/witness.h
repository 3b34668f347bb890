// A small process beside census, in the same process group, that knows two things which census cannot.
//
// A signal sent to the group reaches the program by itself, and one sent to census alone must be passed on; but the two
// look alike. The witness blocks every signal, so it has one pending exactly when the group was signalled. Linux
// signals a group's newest member first, so the witness has it by the time that census does.
//
// And while census is stopped, the witness notices if somebody continues the program alone.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
  pid_t pid;  // not positive if it could not be started; then it has seen nothing
  int socket;
} Witness;

// Call with every signal blocked, before starting any thread.
Witness witness_start(pid_t program);
void witness_end(Witness *witness);

// Whether the witness had the signal pending. It no longer has.
bool witness_take(const Witness *witness, int signal);

// Until the next witness_take, the witness sends SIGCONT to census whenever the program is not stopped.
void witness_watch_program(const Witness *witness);
