// Chooses the process and thread ids that a reproducible run shows to its programs: see RAW_FIRST_ID.
#pragma once

#include "base/recording_plan.h"

// Takes the first block that no other run has, since programs name files by their pids. Returns a descriptor that
// holds it until it is closed. Returns -1, and leaves `first_id` alone, if the run is to see the real ids.
int id_block_claim(const RecordingPlan *plan, uint32_t *first_id);
