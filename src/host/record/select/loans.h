// A function that is too short for a jump, even with its own padding, borrows room for one from a neighbour's. The
// loans depend on the binary alone, so no selection changes which functions can be patched.
#pragma once

#include "select/crossings.h"

enum { JUMP_BYTES = 5, HOP_BYTES = 2, HOP_REACH = 128 };

typedef struct {
  Map borrowed;  // by a function's address: where its jump can go
  Map lent;      // by the address at which padding ends: how many of its last bytes are taken
} Loans;

Loans loans_make(Crossings *crossings);
void loans_free(Loans *loans);
