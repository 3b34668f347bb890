// Reads amounts with integers alone, so that a change of exactly 0.1% is within a limit of 0.1%.
#include "compare/gate/amount.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "profile/profile.h"

enum { PERCENT_SCALE = 1000000, MAX_DIGITS = 24 };

typedef unsigned __int128 Wide;

static const char DIGITS[] = "0123456789";

static const struct {
  const char *name;
  uint64_t scale;
} units[] = {
    {"", 1},
    {"%", PERCENT_SCALE},
    {"B", 1},
    {"bytes", 1},
    {"k", 1000},
    {"kB", 1000},
    {"M", 1000000},
    {"MB", 1000000},
    {"G", 1000000000},
    {"GB", 1000000000},
    {"T", 1000000000000},
    {"TB", 1000000000000},
    {"KiB", 1ul << 10},
    {"MiB", 1ul << 20},
    {"GiB", 1ul << 30},
    {"TiB", 1ul << 40},
};

// digits × 10^exponent
typedef struct {
  Wide digits;
  int count, exponent;
  bool is_grouped, has_point, has_exponent;
} Decimal;

static const char *read_digits(const char *at, Decimal *number) {
  for (; isdigit((unsigned char)*at); at++) {
    if (++number->count <= MAX_DIGITS) number->digits = 10 * number->digits + (*at - '0');
    number->exponent -= number->has_point && number->count <= MAX_DIGITS;
  }
  return at;
}

static const char *read_decimal(const char *at, Decimal *number) {
  at = read_digits(at, number);
  while (number->digits && *at && strchr(",_' ", *at) && strspn(at + 1, DIGITS) == 3) {
    number->is_grouped = true;
    at = read_digits(at + 1, number);
  }
  number->has_point = *at == '.';
  if (number->has_point) at = read_digits(at + 1, number);
  number->has_exponent = tolower((unsigned char)*at) == 'e' && isdigit((unsigned char)at[1 + (at[1] == '+')]);
  if (!number->has_exponent) return at;
  char *end;
  long exponent = strtol(at + 1, &end, 10);
  number->exponent += exponent > MAX_DIGITS ? 2 * MAX_DIGITS : (int)exponent;
  return end;
}

// Rounds down. Anything too large stays above PROFILE_MAX_COUNT.
static Wide scale_decimal(const Decimal *number, uint64_t scale) {
  Wide value = number->digits * scale;
  for (int i = number->exponent; i < 0; i++) value /= 10;
  for (int i = number->exponent; i > 0 && value <= PROFILE_MAX_COUNT; i--) value *= 10;
  return value;
}

bool amount_parse(const char *text, Amount *amount, Error *err) {
  *amount = (Amount){.sign = (*text == '+') - (*text == '-')};
  Decimal number = {0};
  const char *rest = text + (amount->sign != 0);
  rest = read_decimal(rest + strspn(rest, " "), &number);
  rest += strspn(rest, " ");
  amount->is_percent = *rest == '%';
  if (number.count && (*rest == ',' || (amount->is_percent && number.is_grouped)))
    return error_set(err, "'%s' is ambiguous; write a decimal point, as in 0.5%%, and commas only between thousands",
                     text);
  size_t unit = 0;
  while (unit < COUNT_OF(units) && strcasecmp(rest, units[unit].name) != 0) unit++;
  if (!number.count || unit == COUNT_OF(units))
    return error_set(err, "'%s' is not an amount such as 2%%, +500, 1,000,000, 30M or 64MiB", text);
  if (number.has_point && !number.has_exponent && units[unit].scale == 1)
    return error_set(err, "'%s' is not a whole number; a percentage needs its %%, and thousands take commas", text);
  Wide value = scale_decimal(&number, units[unit].scale);
  if (number.count > MAX_DIGITS || value > PROFILE_MAX_COUNT) return error_set(err, "'%s' is too large", text);
  amount->value = (uint64_t)value;
  return true;
}

uint64_t amount_of(Amount amount, uint64_t whole) {
  Wide part = amount.is_percent ? (Wide)whole * amount.value / ((Wide)100 * PERCENT_SCALE) : amount.value;
  return part > PROFILE_MAX_COUNT ? PROFILE_MAX_COUNT : (uint64_t)part;
}
