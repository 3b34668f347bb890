// Warns where the call paths and the functions' own counts disagree, because code was entered in a way that no step
// shows, such as a short jump in generated code.
#pragma once

#include "import/paths/folding.h"
#include "import/warnings.h"

// The folding's paths must have been stored.
void agreement_check(const Folding *folding, Warnings *warnings);
