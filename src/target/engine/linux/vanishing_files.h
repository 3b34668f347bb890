// Has `record` hold open the binaries that have no name, or are about to lose it, so that their code can be named.
#pragma once

#include <sys/stat.h>

// For a binary whose code is being mapped. Needs the engine lock.
void vanishing_files_note(int descriptor, const char *path, const struct stat *status);
