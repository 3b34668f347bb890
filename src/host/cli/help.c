// Lays out help as terms with wrapped explanations beside them.
#include "cli/help.h"

#include <string.h>
#include <sys/param.h>

#include "cli/format/output.h"

enum {
  MAX_WIDTH = 100,
  COMMAND_INDENT = 14,
  OPTION_INDENT = 28,
  BRIEF_INDENT = 35,
  EXAMPLE_INDENT = 6,
  BRIEF_EXAMPLES = 2
};

// The current line already has `indent` columns.
static void add_wrapped(Output *out, const char *words, size_t indent) {
  size_t column = indent;
  while (*words) {
    size_t length = strcspn(words, " \n");
    if (column > indent && column + 1 + length > MIN(out->width, MAX_WIDTH)) {
      text_add_format(&out->text, "\n%*s", (int)indent, "");
      column = indent;
    } else if (column > indent) {
      text_add(&out->text, " ");
      column++;
    }
    text_add_bytes(&out->text, words, length);
    column += length;
    words += length + strspn(words + length, " \n");
  }
  text_add(&out->text, "\n");
}

static void add_entry(Output *out, const char *term, const char *meaning, size_t indent) {
  size_t used = 2 + strlen(term);
  text_add_format(&out->text, "  %s", term);
  if (used + 2 > indent) {
    text_add(&out->text, "\n");
    used = 0;
  }
  text_add_repeated(&out->text, ' ', indent - used);
  add_wrapped(out, meaning, indent);
}

static void add_heading(Output *out, const char *heading) {
  text_add(&out->text, "\n");
  output_style(out, STYLE_BOLD);
  text_add_format(&out->text, "%s:", heading);
  output_style(out, STYLE_PLAIN);
  text_add(&out->text, "\n");
}

char *help_explain_option(const Option *option) {
  Text meaning = {0};
  text_add(&meaning, option->help);
  for (unsigned i = 0; option->choices && option->choices(i); i++)
    text_add_format(&meaning, i ? ", %s" : ": %s (default)", option->choices(i));
  if (option->type == OPTION_WORDS) text_add(&meaning, " (repeatable)");
  text_string(&meaning);
  return meaning.items;
}

static void add_option(Output *out, const Option *option, bool is_brief) {
  Text term = {0};
  if (option->letter) text_add_format(&term, "-%c, ", option->letter);
  text_add_format(&term, "%s--%s", option->letter ? "" : "    ", option->name);
  if (option->value) text_add_format(&term, " %s", option->value);
  char *meaning = help_explain_option(option);
  add_entry(out, text_string(&term), is_brief ? option->brief : meaning, is_brief ? BRIEF_INDENT : OPTION_INDENT);
  VECTOR_FREE(&term);
  free(meaning);
}

static void add_examples(Output *out, const Example *examples, size_t most) {
  add_heading(out, "Examples");
  for (const Example *example = examples; example->line && most--; example++) {
    char *line = memory_format("census %s", example->line);
    add_entry(out, line, example->meaning, EXAMPLE_INDENT);
    free(line);
  }
}

void help_print_overview(void) {
  static const Example examples[] = {
      {"record -- gzip -k big.txt", "run gzip and write census.data"},
      {"report --by line", "the source lines that ran the most instructions"},
      {"record --help", "the options of one command"},
      {0},
  };
  Output out = output_open(stdout);
  text_add(&out.text, "Usage: census COMMAND [options]\n       census --version\n\n");
  add_wrapped(&out, "census runs an unmodified program and counts exactly what it executes.", 0);
  add_heading(&out, "Commands");
  for (const Command *const *command = commands; *command; command++)
    add_entry(&out, (*command)->name, (*command)->summary, COMMAND_INDENT);
  add_examples(&out, examples, SIZE_MAX);
  output_close(&out);
}

void help_print_command(const Command *command, bool wants_all) {
  bool is_brief = command->brief && !wants_all;
  Output out = output_open(stdout);
  text_add_format(&out.text, "Usage: census %s [options]", command->name);
  if (command->operands) text_add_format(&out.text, " %s", command->operands);
  text_add(&out.text, "\n\n");
  add_wrapped(&out, is_brief ? command->brief : command->description, 0);
  if (is_brief) text_add(&out.text, "\n");
  EACH_GROUP(group, command->groups) {
    if (group->title && !is_brief) add_heading(&out, group->title);
    EACH_OPTION(option, group->options) if (!is_brief || option->brief) add_option(&out, option, is_brief);
  }
  if (is_brief) add_entry(&out, "    --help-all", "all the options, and more examples", BRIEF_INDENT);
  add_examples(&out, command->examples, is_brief ? BRIEF_EXAMPLES : SIZE_MAX);
  output_close(&out);
}
