// A guess is that a binary's function will be in the profile, by itself and as the binary has it.
#include "import/paths/guesses.h"

typedef struct Guess {
  Outline outline;
  Location location;
} Guess;

// In a stripped binary, the unwind table can show that code is a cold part, though not of what.
Outline outline_of(const Functions *functions, uint32_t index, Location location) {
  const ProfileFunction *function = &functions->sources.profile->functions.items[index];
  Binary *binary = functions->spaces->all.items[location.space].binary;
  Outline outline = {function->address, function->parent, .is_cold = function->parent != PROFILE_NONE,
                     .is_in_perf_map = function->naming == NAMED_BY_PERF_MAP};
  outline.starts_at_address = function->naming != NAMED_BY_ADDRESS && !outline.is_in_perf_map;
  if (function->naming == NAMED_BY_UNWIND_TABLE && binary) {
    const Function *found = binary_function_at(binary, function->address);
    outline.is_cold = found && found->flags & FUNCTION_COLD;
  }
  return outline;
}

// `start` is where the function's address 0 would be.
static uint32_t guess_at(Guesses *guesses, Binary *binary, const Function *function, Location start) {
  uint64_t number = map_get(&guesses->numbers, (uintptr_t)function);
  if (number) return (uint32_t)number - 1;
  const Function *parent = binary_function_parent(binary, function);
  Outline outline = {function->address, parent ? guess_at(guesses, binary, parent, start) : PROFILE_NONE,
                     .is_cold = function->kind == FUNCTION_UNWIND ? function->flags & FUNCTION_COLD : parent != NULL,
                     .starts_at_address = function->kind != FUNCTION_UNCLAIMED};
  VECTOR_PUSH(&guesses->all, (Guess){outline, {start.position + function->address, start.space}});
  map_put(&guesses->numbers, (uintptr_t)function, guesses->all.count);
  return (uint32_t)guesses->all.count - 1;
}

static bool is_readable(Guesses *guesses, uint32_t index) {
  const Space *space = &guesses->spaces->all.items[index];
  if (guesses->is_beside) return space->binary && space->has_pieces;
  if (!map_get(&guesses->trust, index) && space_is_trusted(space)) map_put(&guesses->trust, index, true);
  return map_get(&guesses->trust, index);
}

uint32_t guesses_find(Guesses *guesses, Location location, uint64_t *address) {
  Binary *binary = guesses->spaces->all.items[location.space].binary;
  const Function *function =
      is_readable(guesses, location.space) && binary_offset_to_address(binary, location.position, address)
          ? binary_function_at(binary, *address)
          : NULL;
  guesses->has_failed |= !function;
  return function ? guess_at(guesses, binary, function, (Location){location.position - *address, location.space})
                  : PROFILE_NONE;
}

Outline guesses_outline(const Guesses *guesses, uint32_t guess) { return guesses->all.items[guess].outline; }

// A binary reads its table of functions on first use.
void guesses_go_beside(Guesses *guesses) {
  size_t count;
  VECTOR_EACH(space, &guesses->spaces->all) {
    guesses->has_failed |= space->generation != 0;
    if (space->binary && space->has_pieces) binary_functions(space->binary, &count);
  }
  guesses->is_beside = true;
}

static bool was_right(Outline guess, Outline truth, const uint32_t *indexes) {
  return guess.address == truth.address && guess.is_cold == truth.is_cold && !truth.is_in_perf_map &&
         guess.starts_at_address == truth.starts_at_address &&
         truth.parent == (guess.parent == PROFILE_NONE ? PROFILE_NONE : indexes[guess.parent]);
}

uint32_t *guesses_confirm(const Guesses *guesses, Functions *functions) {
  uint32_t *indexes = memory_zeroed(guesses->all.count, sizeof *indexes);
  bool *is_taken = memory_zeroed(functions->sources.profile->functions.count, sizeof *is_taken);
  bool holds = !guesses->has_failed;
  for (size_t i = 0; holds && i < guesses->all.count; i++) {
    const Guess *guess = &guesses->all.items[i];
    uint64_t address;
    uint32_t index = indexes[i] = functions_find_exported(functions, guess->location, &address);
    holds = index != PROFILE_NONE && !is_taken[index] && address == guess->outline.address &&
            was_right(guess->outline, outline_of(functions, index, guess->location), indexes);
    if (holds) is_taken[index] = true;
  }
  free(is_taken);
  if (holds) return indexes;
  free(indexes);
  return NULL;
}

void guesses_free(Guesses *guesses) {
  VECTOR_FREE(&guesses->all);
  map_free(&guesses->numbers);
  map_free(&guesses->trust);
}
