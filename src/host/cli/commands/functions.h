// What `census functions` prints, for the commands that take --simulate.
#pragma once

#include "cli/selector.h"

// Prints all the selected functions of a program, whose path is given. The selector must be open and unused.
bool functions_simulate(Selector *selector, const char *path, const Words *debug_dirs, Error *err);
