// Finds the suites that a command line of `census bench` stands for.
#pragma once

#include "cli/bench/suite.h"

// The same in every run, but for the few variables that say where files are, and the values of --env.
Words sources_environment(const Words *chosen, Workshop *shop);

// Each adds suites that are like `model`. `go test` and `cargo bench` are run natively, to build theirs.
bool sources_of_command(Workshop *shop, const Suite *model, Suites *suites, Error *err);
bool sources_of_file(Workshop *shop, const char *path, const Suite *model, Suites *suites, Error *err);
