// Reads the selection options from the command line and the environment, and logs what they choose.
#include "cli/selector.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "cli/message.h"
#include "cli/result_file.h"

#define AT(member) offsetof(SelectorOptions, member)
#define PATTERNS(which) OPTION_WORDS, AT(patterns[PATTERNS_##which]), .value = "PATTERN"
#define MINIMUM(which) OPTION_NUMBER, AT(minimums[MIN_##which]), .value = "N"

const Option selector_options[] = {
    {"function-include", 'I', PATTERNS(FUNCTION_INCLUDE), .help = "also select these functions, in any module"},
    {"function-exclude", 'E', PATTERNS(FUNCTION_EXCLUDE), .help = "never select these functions"},
    {"function-restrict", 'R', PATTERNS(FUNCTION_RESTRICT), .help = "select only these functions"},
    {"module-include", 0, PATTERNS(MODULE_INCLUDE), .help = "also select all of these binaries or source files"},
    {"module-exclude", 0, PATTERNS(MODULE_EXCLUDE), .help = "select nothing of these binaries or source files"},
    {"module-restrict", 0, PATTERNS(MODULE_RESTRICT), .help = "select only from these binaries or source files"},
    {"caller-include", 0, PATTERNS(CALLER_INCLUDE), .help = "also select the direct callers of these functions"},
    {"instruction-exclude", 0, PATTERNS(INSTRUCTION_EXCLUDE), .help = "leave out functions with such an instruction"},
    {"functions-from", 0, OPTION_TEXT, AT(functions_from), .value = "FILE",
     .help = "select only the functions listed: one a line, or the CSV or JSON of `census functions`"},
    {"min-instructions", 0, MINIMUM(INSTRUCTIONS), .help = "leave out shorter functions (default: 64)"},
    {"min-instructions-loop", 0, MINIMUM(INSTRUCTIONS_LOOP), .help = "the same for functions with a loop (default: 0)"},
    {"min-address-range", 0, MINIMUM(ADDRESS_RANGE), .help = "leave out functions of fewer bytes"},
    {"min-address-range-loop", 0, MINIMUM(ADDRESS_RANGE_LOOP), .help = "the same for functions with a loop"},
    {"linkage", 0, OPTION_WORDS, AT(linkages), .value = "LIST", .help = "only these of global, local, weak, unique"},
    {"visibility", 0, OPTION_WORDS, AT(visibilities), .value = "LIST",
     .help = "only these of default, hidden, internal, protected"},
    {"dynamic-callsites", 0, OPTION_FLAG, AT(dynamic_callsites), .help = "also select functions with an indirect call"},
    {"main-function", 0, OPTION_TEXT, AT(main_function), .value = "NAME", .help = "select this in place of main"},
    {"allow-overlapping", 0, OPTION_FLAG, AT(allow_overlapping), .help = "patch functions that share code"},
    {"traps", 0, OPTION_FLAG, AT(traps), .help = "patch with a trap where a function has no room for a jump"},
    {"loop-traps", 0, OPTION_FLAG, AT(loop_traps), .help = "the same for loops"},
    {"label", 0, OPTION_WORDS, AT(labels), .value = "LIST", .help = "add these of file, line, return, args to names"},
    {"simulate", 0, OPTION_FLAG, AT(simulate), .help = "list what would be selected, and run nothing"},
    {"werror", 0, OPTION_FLAG, AT(werror), .help = "make warnings about the selection errors"},
    {"verbose", 0, OPTION_FLAG, AT(verbose), .help = "print each decision on standard error"},
    {"log-file", 0, OPTION_TEXT, AT(log_file), .value = "FILE", .help = "write each decision to a file"},
    {0},
};

bool selector_is_used(const SelectorOptions *options) {
  const Option *option = selector_options;
  while (option->name && !option_is_given(option, options)) option++;
  return option->name;
}

static bool read_flag(const char *value, bool *flag) {
  static const char *const words[] = {"0", "1", "no", "yes", "off", "on", "false", "true"};
  for (size_t i = 0; i < COUNT_OF(words); i++) {
    *flag = i % 2;
    if (strcasecmp(value, words[i]) == 0) return true;
  }
  return false;
}

static bool read_variable(Selector *selector, const Option *option, Error *err) {
  char name[64];
  (void)snprintf(name, sizeof name, "CENSUS_%s", option->name);
  for (char *letter = name; *letter; letter++) *letter = (char)(*letter == '-' ? '_' : toupper(*letter));
  const char *value = getenv(name);
  if (!value || !*value) return true;
  void *place = (char *)&selector->options + option->offset;
  OptionalNumber *number = place;
  if (option->type == OPTION_FLAG && !read_flag(value, place))
    return error_set(err, "%s must be 1 or 0, not '%s'", name, value);
  if (option->type == OPTION_NUMBER) number->given = options_parse_number(value, &number->value);
  if (option->type == OPTION_NUMBER && !number->given)
    return error_set(err, "%s must be a whole number, not '%s'", name, value);
  if (option->type == OPTION_TEXT) *(const char **)place = value;
  if (option->type == OPTION_WORDS) *(Words *)place = (Words){arena_copy(&selector->arena, &value, sizeof value), 1, 1};
  Error note;
  error_set(&note, "--%s comes from the environment: %s=%s", option->name, name, value);
  VECTOR_PUSH(&selector->notes, arena_string(&selector->arena, note.text));
  return true;
}

static OptionValues values_of(const Words *words) { return (OptionValues){words->items, words->count}; }

static Rules *compile(const SelectorOptions *options, unsigned purpose, Error *err) {
  RuleOptions rules = {.linkages = values_of(&options->linkages),
                       .visibilities = values_of(&options->visibilities),
                       .labels = values_of(&options->labels),
                       .main_function = options->main_function,
                       .functions_from = options->functions_from,
                       .dynamic_callsites = options->dynamic_callsites,
                       .allow_overlapping = options->allow_overlapping,
                       .traps = options->traps,
                       .loop_traps = options->loop_traps,
                       .for_patching = purpose & SELECT_FOR_PATCHING,
                       .for_coverage = purpose & SELECT_FOR_COVERAGE};
  for (size_t i = 0; i < PATTERNS_COUNT; i++) rules.patterns[i] = values_of(&options->patterns[i]);
  for (size_t i = 0; i < MIN_COUNT; i++) {
    rules.has_minimum[i] = options->minimums[i].given;
    rules.minimums[i] = options->minimums[i].value;
  }
  return rules_compile(&rules, err);
}

bool selector_open(Selector *selector, const SelectorOptions *options, unsigned purpose, Error *err) {
  *selector = (Selector){.options = *options};
  for (const Option *option = selector_options; option->name; option++)
    if (!option_is_given(option, options) && !read_variable(selector, option, err)) return false;
  selector->rules = compile(&selector->options, purpose, err);
  if (!selector->rules) {
    VECTOR_EACH(note, &selector->notes) error_append(err, " (%s)", *note);
    return false;
  }
  const char *path = selector->options.log_file;
  if (path && !result_file_spares_work(path, err)) return error_prefix(err, "--log-file would destroy a file");
  if (path) selector->log = fopen(path, "we");
  return !path || selector->log || error_set(err, "--log-file: cannot write %s: %s", path, strerror(errno));
}

void selector_suspend_log(Selector *selector) {
  if (selector->log && fclose(selector->log) != 0) selector->log_error = errno;
  selector->log = NULL;
}

void selector_resume_log(Selector *selector) {
  if (selector->options.log_file && !(selector->log = fopen(selector->options.log_file, "ae")))
    selector->log_error = errno;
}

static void write_log(const Selector *selector, const char *line) {
  if (!selector->log) return;
  Text text = {0};
  text_add_escaped(&text, line);
  (void)fprintf(selector->log, "%s\n", text_string(&text));
  VECTOR_FREE(&text);
}

Survey *selector_survey(Selector *selector, Binary *binary, bool is_main_executable, bool is_thorough) {
  Survey *survey = survey_new(selector->rules, binary, is_main_executable, is_thorough);
  selector->selected_count += survey->selected_count;
  if (!selector->options.verbose && !selector->log) return survey;
  VECTOR_EACH(candidate, &survey->candidates) {
    char *line = memory_format("%s: %s %s: %s", binary_name(binary), candidate->selected ? "selected" : "excluded",
                               survey_label(survey, candidate), candidate->reason);
    if (selector->options.verbose) message_print("%s", line);
    write_log(selector, line);
    free(line);
  }
  return survey;
}

bool selector_conclude(Selector *selector, Error *err) {
  OptionValues warnings = rules_warnings(selector->rules);
  for (size_t i = 0; i < warnings.count; i++) VECTOR_PUSH(&selector->warnings, warnings.items[i]);
  if (!selector->selected_count && !selector->warnings.count)
    VECTOR_PUSH(&selector->warnings, "no function is selected; `census functions` gives the reason for each");
  VECTOR_EACH(note, &selector->notes) write_log(selector, *note);
  VECTOR_EACH(warning, &selector->warnings) write_log(selector, *warning);
  if (selector->log && (fflush(selector->log) != 0 || ferror(selector->log))) selector->log_error = errno;
  if (selector->log_error)
    return error_set(err, "--log-file: cannot write %s: %s", selector->options.log_file, strerror(selector->log_error));
  return !selector->options.werror || !selector->warnings.count ||
         error_set(err, "%s (--werror)", selector->warnings.items[0]);
}

void selector_close(Selector *selector) {
  if (selector->log) (void)fclose(selector->log);
  rules_free(selector->rules);
  VECTOR_FREE(&selector->notes);
  VECTOR_FREE(&selector->warnings);
  arena_free(&selector->arena);
}
