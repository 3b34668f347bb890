// Turns on the support for perf in Python, node and Java, for --script-frames.
//
// That is done as each program starts, and only if it is such a runtime. So it works whatever environment a parent
// gave, and other programs see theirs unchanged.
#pragma once

#include "engine/loader/first_stack.h"

// Adds to the stack's arguments or environment, once the program is mapped and its process is recorded. Returns what
// holds the additions: wipe it after first_stack_write.
void *runtimes_prepare(FirstStack *stack, const ElfImage *program);

// Takes out what was added for an earlier program, in place.
void runtimes_restore_environment(char **environment);
// The same in a copy, which the caller wipes. It borrows the variables that stay as they are.
char **runtimes_copy_environment(char *const *environment);
