// A parameter of a function, and where its value is as the function's first instruction is about to run.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
  VALUE_OTHER,  // a structure, a long double or the like: it has no location
  VALUE_SIGNED,
  VALUE_UNSIGNED,
  VALUE_BOOL,
  VALUE_CHAR,   // plain char; `signed char` and `unsigned char` are integers
  VALUE_FLOAT,  // float or double, by size
  VALUE_POINTER,
  VALUE_STRING,  // a pointer to plain char
} ValueKind;

typedef enum {
  PLACE_UNKNOWN,   // optimised away, or not certain
  PLACE_REGISTER,  // `at` is a Register of x86/decode.h
  PLACE_XMM,       // `at` is the number of the register
  PLACE_STACK,     // `at` is the offset from rsp, which points at the return address
  PLACE_CONSTANT,  // `at` is the value's bits
} LocationKind;

// Only the low `size` bytes at the place are the value.
typedef struct {
  uint64_t at;
  uint8_t place;  // LocationKind
  uint8_t kind;   // ValueKind
  uint8_t size;
} ValueLocation;

typedef struct {
  const char *name;
  uint64_t value;  // cut to the parameter's size
} Enumerator;

typedef struct {
  const char *name;  // arg1, arg2 and so on where the source has none
  const char *type;  // as the source spells it
  ValueLocation location;
  const Enumerator *enumerators;  // of an enum, whose kind is that of an integer
  size_t enumerator_count;
  bool is_artificial;  // as `this` is
} Parameter;
