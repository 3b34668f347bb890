// record --param: numbers that describe a run, such as the size of its input.
#pragma once

#include "cli/options.h"

// It stores into a Words.
extern const Option param_options[];

// Checks one of the values, and returns the word that carries it among a run's options. The caller frees that. On
// failure, sets err and returns NULL.
char *params_word(const Words *params, size_t index, Error *err);
