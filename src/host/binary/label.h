// A function's name with the parts that --label asks for: int f(int) [a.c:12]
#pragma once

#include "base/arena.h"
#include "base/recording_plan.h"
#include "binary/binary.h"

// `parts` has LabelPart bits.
const char *binary_function_label(Binary *binary, const Function *function, unsigned parts, Arena *arena);
