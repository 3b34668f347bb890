// Checks the selection options and works out their defaults.
#include <string.h>

#include "select/compiled.h"
#include "select/rules.h"

enum { DEFAULT_MIN_INSTRUCTIONS = 64, MAX_NAMES_SHOWN = 5, EVERY_VALUE = 0xff };

const char *const pattern_option_names[] = {"function-include", "function-exclude",   "function-restrict",
                                            "module-include",   "module-exclude",     "module-restrict",
                                            "caller-include",   "instruction-exclude"};
const char *const minimum_option_names[] = {"min-instructions", "min-instructions-loop", "min-address-range",
                                            "min-address-range-loop"};
const char *const linkage_names[] = {"unknown", "global", "local", "weak", "unique", NULL};
const char *const visibility_names[] = {"unknown", "default", "hidden", "internal", "protected", NULL};

static bool add_choice(const char *option, const char *word, const char *const *names, unsigned *set, Error *err) {
  Suggestions near = {.wanted = word};
  for (unsigned i = 1; names[i]; i++) {
    if (strcasecmp(word, names[i]) == 0) return *set |= 1U << i;
    suggest_offer(&near, names[i]);
  }
  error_set(err, "--%s cannot be '%s'", option, word);
  if (!suggest_append(&near, "", err))
    for (unsigned i = 1; names[i]; i++) error_append(err, "%s %s", i > 1 ? "," : "; choose from", names[i]);
  return false;
}

static bool read_set(Rules *rules, const char *option, OptionValues values, const char *const *names, unsigned *set,
                     Error *err) {
  for (size_t i = 0; i < values.count; i++) {
    char *rest;
    char *word = strtok_r(arena_string(&rules->arena, values.items[i]), ", ", &rest);
    do {
      if (!add_choice(option, word ? word : "", names, set, err)) return false;
    } while (word && (word = strtok_r(NULL, ", ", &rest)));
  }
  return true;
}

static bool read_sets(Rules *rules, const RuleOptions *options, Error *err) {
  if (!read_set(rules, "linkage", options->linkages, linkage_names, &rules->linkages, err) ||
      !read_set(rules, "visibility", options->visibilities, visibility_names, &rules->visibilities, err))
    return false;
  rules->linkages = !rules->linkages || options->for_coverage ? EVERY_VALUE : rules->linkages | 1;
  rules->visibilities = !rules->visibilities || options->for_coverage ? EVERY_VALUE : rules->visibilities | 1;
  return read_set(rules, "label", options->labels, label_part_names, &rules->label, err);
}

static bool compile_patterns(Rules *rules, const RuleOptions *options, Error *err) {
  for (size_t option = 0; option < PATTERNS_COUNT; option++) {
    for (size_t i = 0; i < options->patterns[option].count; i++) {
      Pattern *pattern = pattern_compile(options->patterns[option].items[i], err);
      if (!pattern) return error_prefix(err, "--%s", pattern_option_names[option]);
      VECTOR_PUSH(&rules->matchers[option], (Matcher){pattern, .near = {.wanted = pattern_text(pattern)}});
    }
  }
  return true;
}

// A measure that is given alone is the only one, and it holds for functions with loops too unless they have their own.
static void set_minimums(Rules *rules, const RuleOptions *options) {
  for (Minimum i = 0; i < MIN_COUNT; i++) {
    bool is_for_loops = i == MIN_INSTRUCTIONS_LOOP || i == MIN_ADDRESS_RANGE_LOOP;
    rules->minimums[i] = options->has_minimum[i] ? options->minimums[i] : is_for_loops ? rules->minimums[i - 1] : 0;
  }
  if (!options->for_coverage && !options->has_minimum[MIN_INSTRUCTIONS] && !options->has_minimum[MIN_ADDRESS_RANGE])
    rules->minimums[MIN_INSTRUCTIONS] = DEFAULT_MIN_INSTRUCTIONS;
}

Rules *rules_compile(const RuleOptions *options, Error *err) {
  Rules *rules = memory_zeroed(1, sizeof *rules);
  *rules = (Rules){.wants_main = options->main_function,
                   .dynamic_callsites = options->dynamic_callsites && !options->for_coverage,
                   .allow_overlapping = options->allow_overlapping,
                   .traps = options->traps,
                   .loop_traps = options->loop_traps,
                   .for_patching = options->for_patching};
  rules->main_function = arena_string(&rules->arena, options->main_function ? options->main_function : "main");
  rules->near_main.wanted = rules->main_function;
  if (options->functions_from) rules->list_path = arena_string(&rules->arena, options->functions_from);
  set_minimums(rules, options);
  if (read_sets(rules, options, err) && compile_patterns(rules, options, err) &&
      (!rules->list_path || name_list_read(&rules->listed, rules->list_path, err) ||
       error_prefix(err, "--functions-from")))
    return rules;
  rules_free(rules);
  return NULL;
}

void rules_free(Rules *rules) {
  if (!rules) return;
  for (size_t option = 0; option < PATTERNS_COUNT; option++) {
    VECTOR_EACH(matcher, &rules->matchers[option]) pattern_free(matcher->pattern);
    VECTOR_FREE(&rules->matchers[option]);
  }
  name_list_free(&rules->listed);
  VECTOR_FREE(&rules->warnings);
  arena_free(&rules->arena);
  free(rules);
}

static void warn(Rules *rules, Error *warning, const Suggestions *near) {
  suggest_append(near, "", warning);
  VECTOR_PUSH(&rules->warnings, arena_string(&rules->arena, warning->text));
}

static void warn_of_listed_names(Rules *rules) {
  Error warning;
  size_t missing = 0;
  VECTOR_EACH(listed, &rules->listed.names) {
    if (listed->found || ++missing > MAX_NAMES_SHOWN) continue;
    error_set(&warning, "--functions-from: %s names '%s', but there is no such function", rules->list_path,
              listed->name);
    warn(rules, &warning, &listed->near);
  }
  if (missing <= MAX_NAMES_SHOWN) return;
  error_set(&warning, "--functions-from: %zu more names in %s match no function", missing - MAX_NAMES_SHOWN,
            rules->list_path);
  warn(rules, &warning, &(Suggestions){0});
}

OptionValues rules_warnings(Rules *rules) {
  static const char *const subjects[PATTERNS_COUNT] = {"function",
                                                       "function",
                                                       "function",
                                                       "binary or source file",
                                                       "binary or source file",
                                                       "binary or source file",
                                                       "function that is called",
                                                       "instruction"};
  rules->warnings.count = 0;
  Error warning;
  for (size_t option = 0; option < PATTERNS_COUNT; option++) {
    VECTOR_EACH(matcher, &rules->matchers[option]) {
      if (matcher->strongest != PATTERN_NO_MATCH) continue;
      error_set(&warning, "--%s '%s' matches no %s", pattern_option_names[option], pattern_text(matcher->pattern),
                subjects[option]);
      warn(rules, &warning, &matcher->near);
    }
  }
  if (rules->wants_main && !rules->found_main) {
    error_set(&warning, "--main-function '%s' matches no function", rules->main_function);
    warn(rules, &warning, &rules->near_main);
  }
  warn_of_listed_names(rules);
  return (OptionValues){rules->warnings.items, rules->warnings.count};
}

unsigned rules_label_parts(const Rules *rules) { return rules->label; }
