// A guess is always checked as the code runs, so the notes are only hints.
#include "engine/translate/guesses.h"

#include <sys/param.h>

#include "engine/linux/user_memory.h"
#include "engine/measure.h"

static const float ENOUGH_NOTES = 6;

bool guesses_use_history(const CodeSpan *span) { return !span->changeable && !measures_emit_before && !time_measure; }

static uint32_t tag_of(const Block *block) { return (uint32_t)(block->address + block->size); }

// As one through the GOT does, it keeps going to the same place.
static bool has_pointer_beside_code(const Block *block) {
  return (block_last(block).instruction->traits & (TRAIT_RIP_RELATIVE | TRAIT_GS_OPERAND)) == TRAIT_RIP_RELATIVE;
}

void guesses_emit_note(Emitter *e, const CodeSpan *span, const Block *block) {
  if (!guesses_use_history(span) || has_pointer_beside_code(block)) return;
  Memory next = at_gs(offsetof(Thread, latest_calls.next));
  emit_load_part(e, SPARE, next, 1);
  emit_store(e, at_gs_array(offsetof(Thread, latest_calls.targets), SPARE), TARGET);
  emit_store_constant_32(e, in_gs(at_indexed(NO_REGISTER, SPARE, 2, offsetof(Thread, latest_calls.tags))),
                         tag_of(block));
  emit_lea(e, SPARE, at(SPARE, 1));
  emit_store_32(e, next, SPARE);
}

// Or 0.
static TargetAddress only_target(const LatestCalls *calls, const Block *block, float runs) {
  TargetAddress target = 0;
  float count = 0;
  for (size_t i = 0; i < LATEST_CALLS; i++) {
    if (calls->tags[i] != tag_of(block)) continue;
    if (target && calls->targets[i] != target) return 0;
    target = calls->targets[i];
    count++;
  }
  return count >= MIN(ENOUGH_NOTES, runs / 2) ? target : 0;
}

bool guess_has_failed(const Block *block) {
  const Entry *entry = entry_find(block_last(block).address);
  return entry && entry->has_surprised;
}

bool guess_target(const Thread *thread, Block *block, float runs) {
  TargetAddress target = 0;
  if (guess_has_failed(block)) return false;
  if (!has_pointer_beside_code(block))
    target = flow_is_call(block->flow) ? only_target(&thread->latest_calls, block, runs) : 0;
  else if (!user_read(&target, relocate_operand_address(block_last(block)), sizeof target))
    return false;
  const Entry *entry = entry_find(target);
  if (!entry || !entry->unit) return false;
  block->guessed = true;
  block->taken.address = target;
  return true;
}
