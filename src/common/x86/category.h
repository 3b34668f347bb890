// Zydis's broad kinds of instruction, such as DATAXFER and COND_BR.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MAX_CATEGORIES = 128 };

// Adds each instruction in the bytes to the count of its category. Stops at one that is invalid.
void count_categories(const uint8_t *bytes, size_t size, uint64_t counts[MAX_CATEGORIES]);
// In upper case.
const char *category_name(size_t category);
