// Copies of the records that say what the counters mean. An image carries them, since the raw file that they were
// written to may be long gone. All of this needs the engine lock.
#pragma once

#include <stddef.h>

#include "raw/format.h"

// Until this is called, nothing is kept.
void legacy_begin(void);
// For a published record of code that a later process could map again.
void legacy_keep(const RawRecord *record);
// When the counters start again from zero.
void legacy_forget(void);

// The bytes of all, which measure the work that an image spares.
size_t legacy_size(void);
// Of those that this process has added since it last asked.
size_t legacy_take_news(void);

// Writes them to a new log, and returns that. Another log must be started next.
uint64_t legacy_publish(void);
