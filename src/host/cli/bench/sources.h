// Finds the suites that a command line of `census bench` stands for.
#pragma once

#include "cli/bench/suite.h"

// The same in every run, but for the few variables that say where files are, and the values of --env.
Words sources_environment(const Words *chosen, Workshop *shop);

// As path_within, for the current folder.
const char *sources_within_here(const char *path);

// Writes the script that notes a program in place of running it. Call it before the following.
bool sources_prepare(Workshop *shop, Error *err);

// Each adds suites that are like `model`. `go test` and `cargo bench` are run natively, to build theirs.
bool sources_of_command(Workshop *shop, const Suite *model, Suites *suites, Error *err);
// Those that the script has noted since the last call.
void sources_of_notes(Workshop *shop, const Suite *model, Suites *suites);
bool sources_of_file(Workshop *shop, const char *path, const Suite *model, Suites *suites, Error *err);
