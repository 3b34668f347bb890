// Splits a command line into options and operands.
#include "cli/options.h"

#include <assert.h>
#include <string.h>

#include "base/suggest.h"

// An option and the struct that its value goes in.
typedef struct {
  const Option *option;
  void *values;
} Target;

// Finds an option by its name, or by its letter if name is NULL.
static Target find(OptionParser *parser, const char *name, char letter) {
  static const Option help[] = {{"help", 'h', OPTION_FLAG, .offset = offsetof(OptionParser, wants_help)},
                                {"help-all", 0, OPTION_FLAG, .offset = offsetof(OptionParser, wants_all_help)},
                                {0}};
  for (const OptionGroup *group = parser->groups; group->options; group++)
    for (const Option *option = group->options; option->name; option++)
      if (name ? strcmp(option->name, name) == 0 : option->letter == letter)
        return (Target){option, (char *)parser->settings + group->offset};
  EACH_OPTION(option, help)
  if (name ? strcmp(option->name, name) == 0 : option->letter == letter) return (Target){option, parser};
  return (Target){0};
}

static bool refuse_unknown(const OptionParser *parser, const char *word, Error *err) {
  const char *start = word + strspn(word, "-");
  char *name = memory_format("%.*s", (int)strcspn(start, "="), start);
  Suggestions near = {.wanted = name};
  for (const OptionGroup *group = parser->groups; group->options; group++)
    for (const Option *option = group->options; option->name; option++) suggest_offer(&near, option->name);
  suggest_offer(&near, "help");
  suggest_offer(&near, "help-all");
  error_set(err, "unknown option '%.*s'", (int)strcspn(word, "="), word);
  if (!suggest_append(&near, "--", err)) error_append(err, "; --help lists the options");
  free(name);
  return false;
}

static bool store(Target target, const char *text, Error *err) {
  // `diff -i OLD -i NEW` would otherwise pass over OLD in silence.
  if (target.option->letter == 'i' && target.option->type == OPTION_TEXT &&
      option_is_given(target.option, target.values))
    return error_set(err, "-i names one profile; where a command takes several, give them by position");
  return option_store(target.option, target.values, text, err);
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

bool options_supply(OptionParser *parser, const char *name, const char *text, Error *err) {
  Target target = find(parser, name, 0);
  assert(target.option);
  return !option_is_given(target.option, target.values) && store(target, text, err);
}

void options_free(OptionParser *parser) {
  for (const OptionGroup *group = parser->groups; group->options; group++)
    for (const Option *option = group->options; option->name; option++)
      if (option->type == OPTION_WORDS)
        VECTOR_FREE((Words *)((char *)parser->settings + group->offset + option->offset));
  VECTOR_FREE(&parser->operands);
}
