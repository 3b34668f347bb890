// census(1), in roff. Options that several commands share are explained at the first of them.
#include <ctype.h>

#include "cli/help.h"
#include "cli/manual/manual.h"

static const char OPENING[] =
    ".TH CENSUS 1 \"\" \"census " CENSUS_VERSION
    "\" \"User Commands\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\n"
    "census \\- count exactly what a program executes\n"
    ".SH SYNOPSIS\n"
    ".B census record\n[options] \\-\\- PROGRAM [ARG ...]\n.br\n"
    ".B census\nCOMMAND [options]\n.br\n"
    ".B census \\-\\-version\n"
    ".SH DESCRIPTION\n"
    "census runs an unmodified x86\\-64 program under a binary translator, and counts the instructions of each\n"
    "function, line and call path.\n"
    ".B census record\nwrites a profile,\n.IR census.data ,\nand the other commands read it.\n";

static const char CLOSING[] =
    ".SH EXIT STATUS\n"
    ".B record\n"
    "exits as the program did, or with 128+N after signal N. Its own failures are 125, a program that cannot be run\n"
    "is 126, and one that is not found is 127. Other commands exit 0, or 2 on an error. A failed gate exits 1.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B TMPDIR\nWhere the raw file lives during a run.\n"
    ".TP\n.B XDG_CACHE_HOME\nWhere symbols are cached, in the folder\n.IR census .\n"
    ".TP\n.BR COLUMNS \", \" NO_COLOR\nThe width of text, and whether it is plain.\n"
    ".TP\n.BI CENSUS_ OPTION\nA selection option that is not on the command line, as in CENSUS_FUNCTION_EXCLUDE.\n"
    ".TP\n.B CENSUS_MAX_PATHS\nHow many different call paths a profile keeps whole.\n"
    ".TP\n.B CENSUS_OUTPUT\nWhere a program from\n.B instrument\nwrites its profile.\n"
    ".TP\n.B CENSUS_STORE\nThe folder of\n.BR store .\n"
    ".SH SEE ALSO\n"
    "The manual, with a page for each task, is in\n.I share/doc/census\nunder the prefix that census is installed "
    "in.\n";

static void write_escaped(FILE *file, const char *text) {
  fputs("\\&", file);  // so that a leading dot is no request
  for (; *text; text++) {
    if (*text == '\\')
      fputs("\\e", file);
    else if (*text == '-')
      fputs("\\-", file);
    else if (*text == '\'')
      fputs("\\(aq", file);
    else
      fputc(*text == '\n' ? ' ' : *text, file);
  }
}

static void write_styled(FILE *file, char font, const char *prefix, const char *text) {
  fprintf(file, "\\f%c%s", font, prefix);
  write_escaped(file, text);
  fputs("\\fR", file);
}

static void write_option(FILE *file, const Option *option) {
  fputs(".TP\n", file);
  if (option->letter) fprintf(file, "\\fB\\-%c\\fR, ", option->letter);
  write_styled(file, 'B', "\\-\\-", option->name);
  if (option->value) write_styled(file, 'I', " ", option->value);
  char *meaning = help_explain_option(option);
  fputc('\n', file);
  write_escaped(file, meaning);
  fputc('\n', file);
  free(meaning);
}

static const Command *first_with(const Option *options) {
  EACH_COMMAND(command) {
    EACH_GROUP(group, command->groups) {
      if (group->options == options) return command;
    }
  }
  return NULL;
}

static void write_group(FILE *file, const Command *command, const OptionGroup *group) {
  const Command *first = first_with(group->options);
  if (first == command) {
    EACH_OPTION(option, group->options) write_option(file, option);
    return;
  }
  fprintf(file, ".PP\nAs for \\fB%s\\fR:", first->name);
  EACH_OPTION(option, group->options) write_styled(file, 'B', " \\-\\-", option->name);
  fputc('\n', file);
}

static void write_command(FILE *file, const Command *command) {
  fputs(".SH CENSUS ", file);
  for (const char *letter = command->name; *letter; letter++) fputc(toupper((unsigned char)*letter), file);
  fprintf(file, "\n\\fBcensus %s\\fR [options] ", command->name);
  write_escaped(file, command->operands ? command->operands : "");
  fputs("\n.PP\n", file);
  write_escaped(file, command->description);
  fputc('\n', file);
  EACH_GROUP(group, command->groups) {
    if (group->title) fprintf(file, ".SS %s\n", group->title);
    write_group(file, command, group);
  }
  fputs(".SS Examples\n", file);
  for (const Example *example = command->examples; example->line; example++) {
    fputs(".TP\n", file);
    write_styled(file, 'B', "census ", example->line);
    fputc('\n', file);
    write_escaped(file, example->meaning);
    fputc('\n', file);
  }
}

void write_man_page(FILE *file) {
  fputs(OPENING, file);
  fputs(".SH COMMANDS\n.PD 0\n", file);
  EACH_COMMAND(command) {
    fprintf(file, ".TP 14\n.B %s\n", command->name);
    write_escaped(file, command->summary);
    fputc('\n', file);
  }
  fputs(".PD\n", file);
  EACH_COMMAND(command) write_command(file, command);
  fputs(CLOSING, file);
}
