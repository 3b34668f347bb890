// A new file beside the one that it is to replace, so that a failure loses nothing.
#pragma once

// The end of the chain of symbolic links at `name`, which need not exist. The caller frees it. NULL sets errno.
char *draft_target(const char *name);

// Creates a hidden, empty file in the folder of `path`, which whoever can read that file can read and nobody else.
// Returns its descriptor, and its name, which the caller frees; or -1 with errno set.
int draft_create(const char *path, char **temporary);
