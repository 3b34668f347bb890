// Gives the timed functions the labels that `record --label` asked for.
#pragma once

#include "import/names/functions.h"

// The profile must have its options and timers.
void labels_export(const Functions *functions);
