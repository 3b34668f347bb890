// A function's name with the parts that --label asks for: int f(int) [a.c:12]
#pragma once

#include "base/arena.h"
#include "binary/binary.h"

typedef enum { LABEL_FILE = 1 << 1, LABEL_LINE = 1 << 2, LABEL_RETURN = 1 << 3, LABEL_ARGS = 1 << 4 } LabelPart;

// Name N is that of the part 1 << N, from 1. Ends in NULL.
extern const char *const label_part_names[];

// `parts` has LabelPart bits.
const char *binary_function_label(Binary *binary, const Function *function, unsigned parts, Arena *arena);
