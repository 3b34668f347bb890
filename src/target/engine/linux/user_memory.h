// Copies to and from the target's memory. A fault could kill the process, so the kernel checks each page first.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/address.h"

// Whether the page that holds the address can be read.
bool user_is_readable(TargetAddress address);

bool user_read(void *to, TargetAddress from, size_t size);
// `size` is at least 8. On failure, part of the range may have been overwritten.
bool user_write(TargetAddress to, const void *from, size_t size);

// The length of a string, or -1 if it is unreadable or longer than `limit`.
long user_string_length(TargetAddress string, size_t limit);
