// What a hot unit assumes about where branches go. Traces note their latest indirect calls in the thread for that.
#pragma once

#include "engine/translate/graph.h"

// Whether hot units may rely on what has run so far. They leave by a cut when that fails, which would make a measure's
// code before the branch run twice.
bool guesses_use_history(const CodeSpan *span);

// For a trace: notes that the block's indirect call goes to TARGET. Uses SPARE.
void guesses_emit_note(Emitter *e, const CodeSpan *span, const Block *block);

// Sets `guessed` and `taken` if the block's indirect call, or its jump through a pointer beside the code, keeps to one
// target. `runs` is how often the unit's head has run.
bool guess_target(const Thread *thread, Block *block, float runs);

// Whether some unit was wrong about the block's last instruction.
bool guess_has_failed(const Block *block);
