// Completion for zsh: one call of _arguments for each command.
#include <string.h>

#include "cli/manual/manual.h"

// For use inside single quotes, in a specification whose own punctuation is brackets and colons.
static void write_escaped(FILE *file, const char *text) {
  for (; *text; text++) {
    if (strchr("[]:\\", *text)) fputc('\\', file);
    if (*text == '\'')
      fputs("'\\''", file);
    else
      fputc(*text == '\n' ? ' ' : *text, file);
  }
}

static void write_value(FILE *file, const Option *option) {
  static const char *const ACTIONS[] = {[OFFER_NOTHING] = " ", [OFFER_FILES] = "_files", [OFFER_FOLDERS] = "_files -/"};
  fputc(':', file);
  write_escaped(file, option->value);
  if (offer_for(option) != OFFER_CHOICES) {
    fprintf(file, ":%s", ACTIONS[offer_for(option)]);
    return;
  }
  fputs(":(", file);
  write_choices(file, option);
  fputc(')', file);
}

static void write_option(FILE *file, const Option *option, bool by_letter) {
  bool has_value = option->type != OPTION_FLAG;
  fprintf(file, " \\\n      '%s", option->type == OPTION_WORDS ? "*" : "");
  if (by_letter)
    fprintf(file, "-%c%s[", option->letter, has_value ? "+" : "");
  else
    fprintf(file, "--%s%s[", option->name, has_value ? "=" : "");
  write_escaped(file, option->help);
  fputc(']', file);
  if (has_value) write_value(file, option);
  fputc('\'', file);
}

static void write_command(FILE *file, const Command *command) {
  fprintf(file, "  %s)\n    _arguments -s -S '--help[explain this command]' '--help-all[list all its options]'",
          command->name);
  EACH_GROUP(group, command->groups) {
    EACH_OPTION(option, group->options) {
      write_option(file, option, false);
      if (option->letter) write_option(file, option, true);
    }
  }
  if (has_verbs(command)) {
    fputs(" \\\n      '1:action:(", file);
    write_verbs(file, command);
    fputs(")'", file);
  }
  if (command->runs_program)
    fputs(" \\\n      '(-)1:program:_command_names -e' '*::argument:_normal'", file);
  else if (command->operands)
    fputs(" \\\n      '*:file:_files'", file);
  fputs("\n    ;;\n", file);
}

void write_zsh_completion(FILE *file) {
  fputs("#compdef census\n# The build makes this from the tables of options.\n\nlocal -a census_commands=(\n", file);
  EACH_COMMAND(command) {
    fprintf(file, "  '%s:", command->name);
    write_escaped(file, command->summary);
    fputs("'\n", file);
  }
  fputs(
      ")\n"
      "if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
      "  _describe command census_commands\n"
      "  return\n"
      "fi\n"
      "shift words\n"
      "((CURRENT--))\n"
      "case $words[1] in\n",
      file);
  EACH_COMMAND(command) write_command(file, command);
  fputs("esac\n", file);
}
