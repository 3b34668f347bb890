// Writes to the raw file through a descriptor, which brings pages in several times faster than faults on a mapping do.
// It only saves time, and may fail for any reason. All of this needs the engine lock.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

enum { RAW_WRITES_MAX_PARTS = 256 };

bool raw_writes_put(uint64_t offset, const struct iovec *parts, size_t count);
// A RawPreparingHook.
void raw_writes_prepare(uint64_t offset, size_t size);
