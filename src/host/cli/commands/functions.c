// census functions: lists a binary's functions, and which of them the selection options choose.
#include "cli/commands/functions.h"

#include <string.h>

#include "base/pattern.h"
#include "cli/command.h"
#include "cli/format/function_rows.h"
#include "cli/format/output.h"
#include "cli/format/printer.h"
#include "cli/message.h"
#include "launch/locate.h"

typedef enum { LIST_AVAILABLE, LIST_SELECTED, LIST_EXCLUDED, LIST_OVERLAPPING, LIST_COVERAGE } ListKind;

typedef struct {
  unsigned list;
  bool disassemble, names, probe, main_only;
  const char *thread, *process, *region, *benchmark;
  Words debug_dirs, focus, ignore;
  SelectorOptions selector;
  PrintOptions print;
} Settings;

static const char *list_name(unsigned index) {
  static const char *const names[] = {"available", "selected", "excluded", "overlapping", "coverage", NULL};
  return names[index];
}

static const Option options[] = {
    {"list", 0, OPTION_CHOICE, offsetof(Settings, list), .value = "WHICH", .help = "which functions to list",
     .choices = list_name},
    {"focus", 0, OPTION_WORDS, offsetof(Settings, focus), .value = "PATTERN", .help = "list only these functions"},
    {"ignore", 0, OPTION_WORDS, offsetof(Settings, ignore), .value = "PATTERN", .help = "do not list these functions"},
    {"main-only", 0, OPTION_FLAG, offsetof(Settings, main_only), .help = "no effect: only BINARY is listed anyway"},
    {"thread", 0, OPTION_TEXT, offsetof(Settings, thread), .value = "WHICH", .help = "no effect: nothing is run"},
    {"process", 0, OPTION_TEXT, offsetof(Settings, process), .value = "WHICH", .help = "the same"},
    {"region", 0, OPTION_TEXT, offsetof(Settings, region), .value = "WHICH", .help = "the same"},
    {"benchmark", 0, OPTION_TEXT, offsetof(Settings, benchmark), .value = "NAME", .help = "the same"},
    {"disassemble", 0, OPTION_FLAG, offsetof(Settings, disassemble), .help = "show their instructions, by block"},
    {"names", 0, OPTION_FLAG, offsetof(Settings, names), .help = "print all their names alone, for --functions-from"},
    {"probe", 0, OPTION_FLAG, offsetof(Settings, probe), .help = "select for patching, which some functions rule out"},
    {"debug-dir", 0, OPTION_WORDS, offsetof(Settings, debug_dirs), .value = "DIR",
     .help = "another place for separate debug files"},
    {0},
};

static bool is_in_list(Survey *survey, const Candidate *candidate, ListKind list) {
  if (list == LIST_OVERLAPPING) return survey_overlaps(survey, candidate);
  return list == LIST_AVAILABLE || candidate->selected == (list != LIST_EXCLUDED);
}

// Sets `shown` to `value` for the functions that a pattern matches best.
static bool apply_filter(Survey *survey, const Words *texts, bool value, bool *shown, Table *table, Error *err) {
  VECTOR_EACH(text, texts) {
    Pattern *pattern = pattern_compile(*text, err);
    if (!pattern) return false;
    bool found = false;
    for (PatternMatch wanted = PATTERN_LITERAL; wanted != PATTERN_NO_MATCH && !found; wanted--) {
      for (size_t i = 0; i < survey->candidates.count; i++) {
        const Names *names = binary_function_names(survey->binary, survey->candidates.items[i].function);
        if (pattern_match_any(pattern, (const char *[]){names->name, names->full_name, names->symbol}, 3) != wanted)
          continue;
        found = true;
        shown[i] = value;
      }
    }
    if (!found) table_note(table, "--%s '%s' matches no function", value ? "focus" : "ignore", *text);
    pattern_free(pattern);
  }
  return true;
}

static bool add_rows(const Settings *settings, Survey *survey, RowParts parts, Table *table, Error *err) {
  bool *shown = memory_zeroed(survey->candidates.count + 1, sizeof *shown);
  memset(shown, !settings->focus.count, survey->candidates.count);
  bool is_valid = apply_filter(survey, &settings->focus, true, shown, table, err) &&
                  apply_filter(survey, &settings->ignore, false, shown, table, err);
  for (size_t i = 0; is_valid && i < survey->candidates.count; i++)
    if (shown[i] && is_in_list(survey, &survey->candidates.items[i], settings->list))
      function_rows_add(table, survey, &survey->candidates.items[i], parts);
  free(shown);
  table_sort(table, table_find_column(table, "instructions"));
  table_sort(table, table_find_column(table, "selected"));
  return is_valid;
}

static void print_names(const Table *table) {
  Output out = output_open(stdout);
  int column = table_find_column(table, "full_name");
  for (size_t i = 0; i < table->rows.count && output_drain(&out); i++) {
    text_add_escaped(&out.text, table->rows.items[i]->cells[column].text);
    text_add(&out.text, "\n");
  }
  output_close(&out);
  VECTOR_EACH(note, &table->notes) message_warn(*note);
}

static bool show(const Settings *settings, Selector *selector, Binary *binary, Error *err) {
  const PrintOptions *print = &settings->print;
  RowParts parts = {print->json || print->csv || print->sort, settings->disassemble, selector->options.labels.count};
  Survey *survey = selector_survey(selector, binary, true, parts.details);
  Table table = function_rows_new(parts);
  bool is_shown = selector_conclude(selector, err) && add_rows(settings, survey, parts, &table, err);
  VECTOR_EACH(note, &selector->notes) table_note(&table, "%s", *note);
  VECTOR_EACH(warning, &selector->warnings) table_note(&table, "%s", *warning);
  if (settings->thread || settings->process || settings->region || settings->benchmark)
    table_note(&table,
               "--thread, --process, --region and --benchmark have no effect here, because `functions` runs nothing");
  const char *path = binary_path(binary);
  Total totals[] = {{"functions", survey->candidates.count}, {"selected", survey->selected_count}};
  Envelope envelope = {&path, 1, .complete = true, .totals = totals, .total_count = COUNT_OF(totals)};
  if (is_shown && settings->names) print_names(&table);
  if (is_shown && !settings->names) is_shown = print_table(&table, &envelope, print, err);
  table_free(&table);
  survey_free(survey);
  return is_shown;
}

static bool open_and_show(const Settings *settings, Selector *selector, const char *path, Error *err) {
  BinaryOptions where = {.debug_dirs = settings->debug_dirs.items, .debug_dir_count = settings->debug_dirs.count};
  Binary *binary = binary_open(path, &where, err);
  bool is_shown = binary && show(settings, selector, binary, err);
  binary_close(binary);
  return is_shown;
}

bool functions_simulate(Selector *selector, const char *path, const Words *debug_dirs, Error *err) {
  Settings settings = {LIST_SELECTED, .debug_dirs = *debug_dirs, .print = {.top = {.given = true}}};
  return open_and_show(&settings, selector, path, err);
}

static int run(const void *untyped, const Words *operands, Error *err) {
  const Settings *settings = untyped;
  if (settings->names && (settings->print.json || settings->print.csv || settings->print.markdown)) {
    error_set(err, "choose only one of --names, --json, --csv and --markdown");
    return STATUS_ERROR;
  }
  unsigned purpose =
      (settings->probe ? SELECT_FOR_PATCHING : 0) | (settings->list == LIST_COVERAGE ? SELECT_FOR_COVERAGE : 0);
  char *path = locate_binary(operands->items[0]);
  Selector selector;
  bool is_shown =
      selector_open(&selector, &settings->selector, purpose, err) && open_and_show(settings, &selector, path, err);
  selector_close(&selector);
  free(path);
  return is_shown ? STATUS_OK : STATUS_ERROR;
}

const Command functions_command = {
    .name = "functions",
    .summary = "list a binary's functions, and which would be timed",
    .operands = "BINARY",
    .description =
        "Lists the functions of a program or library, and for each the rule that selects or excludes it. It runs "
        "nothing. By default main is selected, and every function that has a loop or at least 64 instructions. Each "
        "selection option can also be set as CENSUS_<OPTION>.",
    .examples =
        (const Example[]){
            {"functions ./server -E '^std::' --list selected", "what would be timed, without the standard library"},
            {"functions ./server --focus parse --disassemble", "one function's instructions, by block"},
            {"functions ./server --list selected --names > timed.txt", "a list to edit, for --functions-from"},
            {0},
        },
    .groups = (const OptionGroup[]){{"What to list", options, 0},
                                    {"Selection", selector_options, offsetof(Settings, selector)},
                                    {"Output", print_options, offsetof(Settings, print)},
                                    {0}},
    .settings_size = sizeof(Settings),
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
