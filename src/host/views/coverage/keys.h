// Keys for what coverage counts. They are the same for copies of one source function, in one profile or in two.
#pragma once

#include "base/map.h"
#include "query/listing.h"

typedef enum { KEY_LINE, KEY_FUNCTION, KEY_INSTRUCTION, KEY_TAKEN, KEY_NOT_TAKEN } KeyKind;

// A hash for each of a profile's files and functions.
typedef struct {
  const Profile *profile;
  uint64_t *files, *functions;
} Keys;

Keys keys_new(const Profile *profile);
void keys_free(Keys *keys);

uint64_t key_of_line(const Keys *keys, uint32_t file, uint32_t line);
uint64_t key_of_function(const Keys *keys, uint32_t function);
// The same for a function that is known by its file and symbol, as an inlined one is.
uint64_t key_of_symbol(const Keys *keys, uint32_t file, const char *symbol);
// Functions of different sizes share none of these.
uint64_t key_of_code(const Keys *keys, const ListedInstruction *instruction, KeyKind kind);

// An inlined call that holds an instruction, and the instruction's place in the function that was inlined.
typedef struct {
  const Profile *profile;
  uint32_t call;  // a ProfileInline, or PROFILE_NONE past the outermost
  uint32_t file, line;
} InlinedCode;

InlinedCode inlined_code_at(const Profile *profile, const ListedInstruction *instruction);
InlinedCode inlined_code_outside(InlinedCode code);
const char *inlined_code_symbol(InlinedCode code);
#define INLINED_CODE_EACH(code, profile, instruction)                                         \
  for (InlinedCode code = inlined_code_at(profile, instruction); (code).call != PROFILE_NONE; \
       (code) = inlined_code_outside(code))

// The keys of all that a profile reached. The caller frees the map.
Map keys_reached(const Profile *profile);
