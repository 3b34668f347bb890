// A run of changes pays for it once.
#include "measure/access/disarming.h"

#include "engine/process.h"

static bool some_are_armed;

void disarming_note_armed(Stream *stream) { stream->has_armed_guards = some_are_armed = true; }

void disarming_thread(Stream *stream) {
  if (!stream->has_armed_guards) return;
  stream->has_armed_guards = false;
  VECTOR_EACH(guard, &stream->listed_guards) __atomic_store_n(&stream->guards[*guard].node, DISARMED, __ATOMIC_RELAXED);
}

void disarming_all(void) {
  if (!some_are_armed) return;
  some_are_armed = false;
  EACH_THREAD(thread) {
    if (thread->accesses) disarming_thread(thread->accesses);
  }
}
