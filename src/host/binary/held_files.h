// Files that this process holds open because the program that ran them may remove them. For any thread.
#pragma once

#include "base/file_identity.h"
#include "binary/binary.h"

// Only the latest few hundred are held.
void held_files_add(const char *path);
// As binary_open, with `name` for its path. NULL unless the file is held, and still as it was.
Binary *held_files_open(const FileIdentity *identity, const char *name, const BinaryOptions *options);
