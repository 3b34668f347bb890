// Tries the patterns and the listed names on every function of a binary.
#include <ctype.h>
#include <string.h>

#include "select/listing.h"
#include "select/steps.h"

// Looking for near names costs a pass over all functions for each missing name, and only a few are reported.
enum { MAX_SUGGESTION_PASSES = 16 };

typedef struct {
  Survey *survey;
  const Pattern *pattern;
  const char *identifier;  // if only a function of that very name can match
  size_t identifier_length;
  Map known;  // a callee's Names, or a source file's text, to one more than its PatternMatch
} Trial;

typedef PatternMatch Test(Trial *trial, Candidate *candidate);
typedef void Offer(Survey *survey, Candidate *candidate, Suggestions *near);

static PatternMatch stronger(PatternMatch a, PatternMatch b) { return a > b ? a : b; }

// Whether the text is the name, or the name before a suffix, as in f.constprop.0 and puts@plt.
static bool is_named(const char *name, const char *text) {
  size_t length = strlen(text);
  return strncmp(name, text, length) == 0 && (!name[length] || name[length] == '@' || name[length] == '.');
}

static PatternMatch match_symbol(const Pattern *pattern, const Names *names) {
  if (is_named(names->name, pattern_text(pattern))) return PATTERN_LITERAL;
  const char *all[] = {names->name, names->full_name, names->symbol};
  return pattern_match_any(pattern, all, names->name == names->symbol ? 1 : COUNT_OF(all));
}

static bool has_alias(Binary *binary, const Function *function, const char *text) {
  const char *alias;
  for (size_t i = 0; (alias = binary_function_alias(binary, function, i)); i++)
    if (strcmp(alias, text) == 0) return true;
  return false;
}

static PatternMatch test_function(Trial *trial, Candidate *candidate) {
  Survey *survey = trial->survey;
  if (has_alias(survey->binary, candidate->function, pattern_text(trial->pattern))) return PATTERN_LITERAL;
  const char *symbol = binary_function_symbol(survey->binary, candidate->function);
  if (trial->identifier && symbol[0] && !memmem(symbol, strlen(symbol), trial->identifier, trial->identifier_length))
    return PATTERN_NO_MATCH;
  PatternMatch match = match_symbol(trial->pattern, binary_function_names(survey->binary, candidate->function));
  return survey->rules->label ? stronger(match, pattern_match(trial->pattern, survey_label(survey, candidate))) : match;
}

static PatternMatch test_module(Trial *trial, Candidate *candidate) {
  Binary *binary = trial->survey->binary;
  const char *file = binary_function_position(binary, candidate->function).file;
  uint64_t known = map_get(&trial->known, (uintptr_t)file);
  if (known) return known - 1;
  const char *names[] = {binary_name(binary), basename(binary_path(binary)), file, file ? basename(file) : NULL};
  PatternMatch match = pattern_match_any(trial->pattern, names, COUNT_OF(names));
  if (strcmp(binary_path(binary), pattern_text(trial->pattern)) == 0) match = PATTERN_LITERAL;
  map_put(&trial->known, (uintptr_t)file, match + 1);
  return match;
}

static PatternMatch match_callee(const Pattern *pattern, const Names *names) {
  const char *suffix = strstr(names->name, "@plt");
  if (!suffix) return match_symbol(pattern, names);
  char *bare = memory_format("%.*s", (int)(suffix - names->name), names->name);
  PatternMatch match = stronger(match_symbol(pattern, names), pattern_match(pattern, bare));
  free(bare);
  return match;
}

static PatternMatch test_callees(Trial *trial, Candidate *candidate) {
  const Facts *facts = survey_facts(trial->survey, candidate);
  PatternMatch match = PATTERN_NO_MATCH;
  for (size_t i = 0; i < facts->callee_count; i++) {
    uint64_t key = (uintptr_t)facts->callees[i];
    if (!map_get(&trial->known, key)) map_put(&trial->known, key, match_callee(trial->pattern, facts->callees[i]) + 1);
    match = stronger(match, map_get(&trial->known, key) - 1);
  }
  return match;
}

static void offer_function(Survey *survey, Candidate *candidate, Suggestions *near) {
  suggest_offer(near, binary_function_names(survey->binary, candidate->function)->name);
}

static void offer_module(Survey *survey, Candidate *candidate, Suggestions *near) {
  const char *file = binary_function_position(survey->binary, candidate->function).file;
  suggest_offer(near, binary_name(survey->binary));
  suggest_offer(near, file ? basename(file) : NULL);
}

static void offer_callees(Survey *survey, Candidate *candidate, Suggestions *near) {
  const Facts *facts = survey_facts(survey, candidate);
  for (size_t i = 0; i < facts->callee_count; i++) suggest_offer(near, facts->callees[i]->name);
}

// The names must outlive the binary.
static void find_near_names(Survey *survey, Offer *offer, Suggestions *near) {
  VECTOR_EACH(candidate, &survey->candidates) offer(survey, candidate, near);
  for (size_t i = 0; i < near->count; i++) near->names[i] = arena_string(&survey->rules->arena, near->names[i]);
}

// Every mangling spells out a name that is one identifier, so most of a library need not be demangled to look for it.
static void find_identifier(Trial *trial, PatternMatch strongest) {
  const char *text = pattern_text(trial->pattern), *start = text + (text[0] == '^');
  size_t length = 0;
  while (isalnum((unsigned char)start[length]) || start[length] == '_') length++;
  if (start == text ? text[length] || strongest != PATTERN_LITERAL : strcmp(start + length, "$") != 0) return;
  trial->identifier = start;
  trial->identifier_length = length;
}

static void match_option(Survey *survey, PatternOption option, Test *test, Offer *offer) {
  Candidate *candidates = survey->candidates.items;
  VECTOR_EACH(matcher, &survey->rules->matchers[option]) {
    uint8_t *matches = memory_zeroed(survey->candidates.count + 1, 1);
    Trial trial = {.survey = survey, .pattern = matcher->pattern};
    find_identifier(&trial, matcher->strongest);
    for (size_t i = 0; i < survey->candidates.count; i++) {
      matches[i] = test(&trial, &candidates[i]);
      matcher->strongest = stronger(matcher->strongest, matches[i]);
    }
    for (size_t i = 0; i < survey->candidates.count; i++)
      if (matches[i] && matches[i] == matcher->strongest && !candidates[i].matched[option])
        candidates[i].matched[option] = pattern_text(matcher->pattern);
    if (!matcher->strongest) find_near_names(survey, offer, &matcher->near);
    map_free(&trial.known);
    free(matches);
  }
}

static bool find_listed(const NameList *list, const char *name) {
  ListedName *listed = name_list_find(list, name);
  if (listed) listed->found = true;
  return listed;
}

static void match_list(Survey *survey) {
  NameList *list = &survey->rules->listed;
  VECTOR_EACH(candidate, &survey->candidates) {
    const Names *names = binary_function_names(survey->binary, candidate->function);
    const char *all[] = {names->name, names->full_name, names->symbol, survey_label(survey, candidate)};
    for (size_t i = 0; i < COUNT_OF(all); i++) candidate->is_listed |= find_listed(list, all[i]);
    const char *alias;
    for (size_t i = 0; (alias = binary_function_alias(survey->binary, candidate->function, i)); i++)
      candidate->is_listed |= find_listed(list, alias);
  }
  size_t passes = 0;
  VECTOR_EACH(listed, &list->names) {
    if (!listed->found && passes++ < MAX_SUGGESTION_PASSES) find_near_names(survey, offer_function, &listed->near);
  }
}

// Unless the user names another, only the symbol can be `main`, which saves demangling every name.
static void match_main(Survey *survey) {
  Rules *rules = survey->rules;
  const char *wanted = rules->main_function;
  VECTOR_EACH(candidate, &survey->candidates) {
    const Function *function = candidate->function;
    const Names *names = rules->wants_main ? binary_function_names(survey->binary, function) : NULL;
    candidate->is_main = strcmp(binary_function_symbol(survey->binary, function), wanted) == 0 ||
                         has_alias(survey->binary, function, wanted) ||
                         (names && (strcmp(names->name, wanted) == 0 || strcmp(names->full_name, wanted) == 0));
    rules->found_main |= candidate->is_main;
  }
  if (rules->wants_main && !rules->found_main) find_near_names(survey, offer_function, &rules->near_main);
}

void match_names(Survey *survey) {
  for (PatternOption option = PATTERNS_FUNCTION_INCLUDE; option <= PATTERNS_FUNCTION_RESTRICT; option++)
    match_option(survey, option, test_function, offer_function);
  for (PatternOption option = PATTERNS_MODULE_INCLUDE; option <= PATTERNS_MODULE_RESTRICT; option++)
    match_option(survey, option, test_module, offer_module);
  if (survey->rules->list_path) match_list(survey);
  if (survey_is_own_code(survey)) match_option(survey, PATTERNS_CALLER_INCLUDE, test_callees, offer_callees);
  if (survey->is_main_executable) match_main(survey);
}

const char *match_instructions(Survey *survey, const Candidate *candidate) {
  if (!survey->rules->matchers[PATTERNS_INSTRUCTION_EXCLUDE].count) return NULL;
  const char *first = NULL;
  VECTOR_EACH(block, &survey_graph(survey, candidate)->blocks) {
    for (Listing listing = listing_start(survey->binary, block); listing_next(&listing);) {
      VECTOR_EACH(matcher, &survey->rules->matchers[PATTERNS_INSTRUCTION_EXCLUDE]) {
        if ((first && matcher->strongest) || !pattern_match(matcher->pattern, listing.instruction.text)) continue;
        matcher->strongest = PATTERN_EXPRESSION;
        if (!first) first = pattern_text(matcher->pattern);
      }
    }
  }
  return first;
}
