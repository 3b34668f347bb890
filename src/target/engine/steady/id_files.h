// The ids of processes and threads in /proc: in paths, links, the entries of folders and the text of some files.
#pragma once

#include <limits.h>

#include "base/text.h"
#include "engine/linux/syscall.h"

// Returns false if the program's path can stay as it is.
bool id_files_find_real_path(int directory, TargetAddress path, char real[PATH_MAX]);
// Has `handler` make the call, and then exchanges the ids in what it gave of a link or a folder.
long id_files_run(Syscall *call, SyscallHandler *handler);

// Whether a file of /proc with this name has ids.
bool id_files_has_ids(const char *name);
// Adds its text to `shown`. Needs the engine lock.
void id_files_show(const char *name, const char *text, Text *shown);

bool id_files_is_signalfd(int descriptor);
