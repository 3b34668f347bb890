// Finds the program to run, and census's own parts. The caller frees each result; on failure it is NULL.
#pragma once

#include "base/error.h"

// Searches PATH as execvp does; a name with a slash is taken as it is. On failure, `exists` tells a file that cannot be
// run from none at all.
char *locate_program(const char *name, bool *exists, Error *err);

// A file or folder, from the parent of the running executable's folder.
char *locate_installed(const char *name, Error *err);
// A file in libexec/census there.
char *locate_part(const char *name, Error *err);

// A program or library to read: a bare name that is no file here is looked for on PATH. The caller frees the result.
char *locate_binary(const char *name);
