// Scheduled calls that move data through a descriptor, or accept or make a connection.
#pragma once

#include "engine/linux/syscall.h"

// For the run's first process: notes the pipes and sockets that it was started with, whose other ends are outside.
void transfers_note_inherited(void);

SyscallHandler transfers_call;
// For close, dup2 and dup3.
SyscallHandler transfers_close;
