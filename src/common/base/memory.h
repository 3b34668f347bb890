// Allocation that cannot fail: when memory runs out, census says so and exits with status 125.
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN_DOWN(value, alignment) ((value) / (alignment) * (alignment))
#define ALIGN_UP(value, alignment) ALIGN_DOWN((value) + (alignment)-1, alignment)

// Does that. The engine has its own, which also tells the raw file.
_Noreturn void memory_exhausted(void);

// The caller frees each result with free.
void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
