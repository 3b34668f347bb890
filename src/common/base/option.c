// Turns an option's text into its value, and back.
#include "base/option.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include "base/suggest.h"

bool options_parse_number(const char *text, uint64_t *number) {
  *number = 0;
  if (!isdigit((unsigned char)*text)) return false;
  for (; *text; text++) {
    if (*text == ',' && strspn(text + 1, "0123456789") == 3) continue;
    if (!isdigit((unsigned char)*text) || __builtin_mul_overflow(*number, 10, number) ||
        __builtin_add_overflow(*number, *text - '0', number))
      return false;
  }
  return true;
}

static bool find_choice(const Option *option, const char *value, unsigned *choice, Error *err) {
  Suggestions near = {.wanted = value};
  for (*choice = 0; option->choices(*choice); ++*choice) {
    if (strcasecmp(option->choices(*choice), value) == 0) return true;
    suggest_offer(&near, option->choices(*choice));
  }
  error_set(err, "--%s cannot be '%s'", option->name, value);
  if (!suggest_append(&near, "", err))
    for (unsigned i = 0; option->choices(i); i++) error_append(err, "%s %s", i ? "," : "; choose", option->choices(i));
  return false;
}

bool option_store(const Option *option, void *values, const char *text, Error *err) {
  void *place = (char *)values + option->offset;
  unsigned choice;
  if (option->type == OPTION_FLAG && text) return error_set(err, "--%s takes no value", option->name);
  if (option->type != OPTION_FLAG && !text)
    return error_set(err, "--%s needs a value: --%s %s", option->name, option->name, option->value);
  switch (option->type) {
    case OPTION_FLAG:
      *(uint8_t *)place = true;
      break;
    case OPTION_TEXT:
      *(const char **)place = text;
      break;
    case OPTION_WORDS:
      VECTOR_PUSH((Words *)place, text);
      break;
    case OPTION_NUMBER: {
      OptionalNumber *number = place;
      number->given = options_parse_number(text, &number->value);
      return number->given || error_set(err, "--%s needs a whole number, not '%s'", option->name, text);
    }
    case OPTION_CHOICE:
      if (!find_choice(option, text, &choice, err)) return false;
      *(unsigned *)place = choice;
      break;
    case OPTION_SET:
      if (!find_choice(option, text, &choice, err)) return false;
      *(unsigned *)place |= 1U << choice;
      break;
  }
  return true;
}

bool option_is_given(const Option *option, const void *values) {
  const void *place = (const char *)values + option->offset;
  if (option->type == OPTION_FLAG) return *(const uint8_t *)place;
  if (option->type == OPTION_TEXT) return *(const char *const *)place;
  if (option->type == OPTION_WORDS) return ((const Words *)place)->count;
  return option->type == OPTION_NUMBER ? ((const OptionalNumber *)place)->given : *(const unsigned *)place;
}

static void add_word(Words *words, Arena *arena, const Option *option, const char *text) {
  VECTOR_PUSH(words, arena_format(arena, "--%s%s%s", option->name, text ? "=" : "", text ? text : ""));
}

void option_spell(const Option *option, const void *values, Words *words, Arena *arena) {
  const void *place = (const char *)values + option->offset;
  if (!option_is_given(option, values)) return;
  char digits[24];
  switch (option->type) {
    case OPTION_FLAG:
      add_word(words, arena, option, NULL);
      break;
    case OPTION_TEXT:
      add_word(words, arena, option, *(const char *const *)place);
      break;
    case OPTION_WORDS:
      VECTOR_EACH(text, (const Words *)place) add_word(words, arena, option, *text);
      break;
    case OPTION_NUMBER:
      (void)snprintf(digits, sizeof digits, "%" PRIu64, ((const OptionalNumber *)place)->value);
      add_word(words, arena, option, digits);
      break;
    case OPTION_CHOICE:
    case OPTION_SET:
      for (unsigned i = 0, value = *(const unsigned *)place; option->choices(i); i++)
        if (option->type == OPTION_SET ? value >> i & 1 : value == i)
          add_word(words, arena, option, option->choices(i));
      break;
  }
}
