// Instructions by which the program asks for a change of region: marker NOPs, SSC marks and callgrind's requests.
// The engine takes each over. All of this needs the engine lock.
#pragma once

#include "engine/measure.h"

enum { MARKER_BYTES = 3 };

// For an instruction of that length.
bool markers_recognize(Located instruction);

// With rip at the marker. It is counted between the two, so never in a region that it starts or stops.
void markers_before(Thread *thread, const uint8_t *bytes);
void markers_after(Thread *thread, const uint8_t *bytes);
