// Keeps the places that events have added, and asks `record` where the functions of triggers are.
#include "measure/regions/places.h"

#include "base/map.h"
#include "engine/cache/invalidate.h"
#include "engine/reuse/kept.h"
#include "engine/translate/exit_tests.h"

KEPT static Map added;      // by address. One that outlives its code costs a test, and does no harm.
KEPT static Map functions;  // by the id of a mapping: a Map from addresses to their triggers
KEPT static Map numbers;    // of those functions, by address, plus one

void places_add(TargetAddress address, uint32_t kind) {
  uint64_t known = map_get(&added, address);
  if (known & kind) return;
  map_put(&added, address, known | kind);
  if (code_map_find(address)) invalidate_range(address, address + 1);
}

static Map *ask_for_functions(TargetAddress address) {
  Map *found = memory_zeroed(1, sizeof *found);
  CodeFile origin;
  if (!code_map_file(address, &origin)) return found;
  size_t size = 0;
  const RawTriggerFunction *answer = code_map_ask(address, RAW_TOPIC_TRIGGERS, &size);
  if (!answer && !raw.lost)
    process_warn(thread_current()->process, RAW_GAP_COUNTS,
                 "`census record` did not answer, so no function in %s is a trigger", origin.path);
  for (size_t i = 0; answer && i < size / sizeof *answer; i++) {
    uint64_t matched = answer[i].triggers & PLACE_FUNCTION;
    if (matched) map_put(found, answer[i].offset + origin.bias, matched);
    map_put(&numbers, answer[i].offset + origin.bias, answer[i].number + 1UL);
  }
  return found;
}

uint32_t places_function_number(TargetAddress entry) { return (uint32_t)map_get(&numbers, entry) - 1; }

static bool has_function_triggers(void) {
  if (regions_have_trigger(RAW_TRIGGER_HARNESS, RAW_ROLE_START)) return true;
  for (RawTriggerRole role = 0; role < RAW_ROLE_COUNT; role++)
    if (regions_have_trigger(RAW_TRIGGER_FUNCTION, role)) return true;
  return false;
}

uint32_t places_note(const CodeSpan *span, Located instruction) {
  TargetAddress address = instruction.address, next = address + instruction.instruction->length;
  if (regions_have_trigger(RAW_TRIGGER_FUNCTION, RAW_ROLE_ONLY_IN) && located_switches_stack(instruction))
    map_put(&added, next, map_get(&added, next) | PLACE_STACK);
  uint32_t note = (uint32_t)map_get(&added, address);
  if (note & PLACE_STACK) note |= NOTE_NEW_STACK;
  if (!has_function_triggers()) return note;
  if (!map_get(&functions, span->id)) map_put(&functions, span->id, (uintptr_t)ask_for_functions(address));
  return note | (uint32_t)map_get(map_get_pointer(&functions, span->id), address);
}

void places_end_test(Assembler *a, Condition condition, uint16_t place) {
  exit_test_end(a, condition, assembler_place(a, POINT_CLEAN, place), EXIT_MEASURE);
}
