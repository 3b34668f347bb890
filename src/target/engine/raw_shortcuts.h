// Quicker ways into the raw file than the writer's own, for a process that can open it unseen. They only save time, and
// may fail for any reason. All of this needs the engine lock.
#pragma once

#include <sys/uio.h>

#include "raw/writer.h"

enum { RAW_SHORTCUT_PARTS = 256 };  // at most, in one write

bool raw_shortcuts_write(uint64_t offset, const struct iovec *parts, size_t count);
RawShortcut raw_shortcuts_bring;
