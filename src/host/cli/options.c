// Parses a command line against tables of options.
#include "cli/options.h"

#include <ctype.h>
#include <string.h>

#include "base/suggest.h"

// An option and where its value goes.
typedef struct {
  const Option *option;
  void *place;
} Target;

static void *place_of(const OptionParser *parser, const OptionGroup *group, const Option *option) {
  return (char *)parser->settings + group->offset + option->offset;
}

// Finds an option by its name, or by its letter if name is NULL.
static Target find(OptionParser *parser, const char *name, char letter) {
  static const Option help = {.name = "help", .letter = 'h', .type = OPTION_FLAG};
  for (const OptionGroup *group = parser->groups; group->options; group++)
    for (const Option *option = group->options; option->name; option++)
      if (name ? strcmp(option->name, name) == 0 : option->letter == letter)
        return (Target){option, place_of(parser, group, option)};
  if (name ? strcmp(help.name, name) == 0 : help.letter == letter) return (Target){&help, &parser->wants_help};
  return (Target){0};
}

static bool refuse_unknown(const OptionParser *parser, const char *word, Error *err) {
  const char *start = word + strspn(word, "-");
  char *name = memory_format("%.*s", (int)strcspn(start, "="), start);
  Suggestions near = {.wanted = name};
  for (const OptionGroup *group = parser->groups; group->options; group++)
    for (const Option *option = group->options; option->name; option++) suggest_offer(&near, option->name);
  suggest_offer(&near, "help");
  error_set(err, "unknown option '%.*s'", (int)strcspn(word, "="), word);
  if (!suggest_append(&near, "--", err)) error_append(err, "; --help lists the options");
  free(name);
  return false;
}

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

static bool store_choice(const Option *option, const char *value, unsigned *choice, Error *err) {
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

static bool store(Target target, const char *value, Error *err) {
  const Option *option = target.option;
  if (option->type == OPTION_FLAG && value) return error_set(err, "--%s takes no value", option->name);
  if (option->type != OPTION_FLAG && !value)
    return error_set(err, "--%s needs a value: --%s %s", option->name, option->name, option->value);
  switch (option->type) {
    case OPTION_FLAG:
      *(bool *)target.place = true;
      break;
    case OPTION_TEXT:
      *(const char **)target.place = value;
      break;
    case OPTION_WORDS:
      VECTOR_PUSH((Words *)target.place, value);
      break;
    case OPTION_NUMBER: {
      OptionalNumber *number = target.place;
      number->given = options_parse_number(value, &number->value);
      return number->given || error_set(err, "--%s needs a whole number, not '%s'", option->name, value);
    }
    case OPTION_CHOICE:
      return store_choice(option, value, target.place, err);
  }
  return true;
}

static const char *take_word(char *const **words) { return **words ? *(*words)++ : NULL; }

static bool parse_long(OptionParser *parser, const char *word, char *const **rest, Error *err) {
  const char *equals = strchrnul(word, '=');
  char *name = memory_format("%.*s", (int)(equals - word - 2), word + 2);
  Target target = find(parser, name, 0);
  free(name);
  if (!target.option) return refuse_unknown(parser, word, err);
  if (*equals) return store(target, equals + 1, err);
  return store(target, target.option->type == OPTION_FLAG ? NULL : take_word(rest), err);
}

static bool parse_letters(OptionParser *parser, const char *word, char *const **rest, Error *err) {
  if (find(parser, word + 1, 0).option) return refuse_unknown(parser, word, err);  // a name with a dash missing
  for (const char *letter = word + 1; *letter; letter++) {
    Target target = find(parser, NULL, *letter);
    if (!target.option) return refuse_unknown(parser, word, err);
    if (target.option->type != OPTION_FLAG) return store(target, letter[1] ? letter + 1 : take_word(rest), err);
    store(target, NULL, err);
  }
  return true;
}

bool options_parse(OptionParser *parser, char *const *words, Error *err) {
  bool only_operands = false;
  for (const char *word; (word = take_word(&words));) {
    if (only_operands || word[0] != '-' || !word[1]) {
      VECTOR_PUSH(&parser->operands, word);
      only_operands |= parser->stop_at_operand;
    } else if (strcmp(word, "--") == 0) {
      only_operands = true;
    } else if (!(word[1] == '-' ? parse_long : parse_letters)(parser, word, &words, err)) {
      return false;
    }
  }
  VECTOR_PUSH(&parser->operands, NULL);
  parser->operands.count--;
  return true;
}

void options_free(OptionParser *parser) {
  for (const OptionGroup *group = parser->groups; group->options; group++)
    for (const Option *option = group->options; option->name; option++)
      if (option->type == OPTION_WORDS) VECTOR_FREE((Words *)place_of(parser, group, option));
  VECTOR_FREE(&parser->operands);
}
