// Spells the values of arguments.
#include "query/arguments.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

// With the fewest digits that give the value back: as a double, or else as a float.
static Spelling spell_real(double value, bool as_float) {
  Spelling spelling;
  for (int digits = as_float ? 6 : 15; digits <= 17; digits++) {
    (void)snprintf(spelling.text, sizeof spelling.text, "%.*g", digits, value);
    if (as_float ? strtof(spelling.text, NULL) == (float)value : strtod(spelling.text, NULL) == value) break;
  }
  return spelling;
}

Spelling argument_as_json(const ProfileParameter *parameter, uint64_t bits) {
  Spelling spelling;
  if (parameter->kind == PARAMETER_FLOAT) {
    double value = profile_parameter_value(parameter, bits);
    if (isfinite(value)) return spell_real(value, false);
    return isnan(value) ? (Spelling){"\"nan\""} : value > 0 ? (Spelling){"\"inf\""} : (Spelling){"\"-inf\""};
  }
  if (parameter->kind == PARAMETER_BOOL) return bits ? (Spelling){"true"} : (Spelling){"false"};
  if (parameter->kind == PARAMETER_SIGNED || parameter->kind == PARAMETER_CHAR)
    (void)snprintf(spelling.text, sizeof spelling.text, "%" PRId64, profile_parameter_integer(parameter, bits));
  else
    (void)snprintf(spelling.text, sizeof spelling.text, "%" PRIu64, bits);
  return spelling;
}

Spelling argument_for_people(const ProfileParameter *parameter, uint64_t bits) {
  Spelling spelling = argument_as_json(parameter, bits);
  if (parameter->kind == PARAMETER_FLOAT)
    return spell_real(profile_parameter_value(parameter, bits), parameter->size == sizeof(float));
  if (parameter->kind == PARAMETER_POINTER) (void)snprintf(spelling.text, sizeof spelling.text, "0x%" PRIx64, bits);
  if (parameter->kind == PARAMETER_STRING)
    (void)snprintf(spelling.text, sizeof spelling.text, "char[%" PRIu64 "]", bits);
  if (parameter->kind == PARAMETER_CHAR && bits >= ' ' && bits <= '~')
    (void)snprintf(spelling.text, sizeof spelling.text, "'%c'", (char)bits);
  return spelling;
}
