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
// Functions of different sizes share none of these.
uint64_t key_of_code(const Keys *keys, const ListedInstruction *instruction, KeyKind kind);

// The keys of all that a profile reached. The caller frees the map.
Map keys_reached(const Profile *profile);
