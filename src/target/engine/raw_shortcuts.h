// Quicker ways into the raw file than the writer's own, for a process that can open it unseen. They only save time, and
// may fail for any reason. All of this needs the engine lock.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

enum { RAW_SHORTCUT_PARTS = 256 };  // at most, in one write

// Once the raw file is open. From then on the writer takes them too.
void raw_shortcuts_begin(void);
// For this process and the children that it forks from now on.
void raw_shortcuts_end(void);

bool raw_shortcuts_write(uint64_t offset, const struct iovec *parts, size_t count);
