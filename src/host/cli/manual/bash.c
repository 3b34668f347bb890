// Completion for bash. It does not need the bash-completion package, but uses it for the recorded program's arguments.
#include "cli/manual/manual.h"

static const char OPENING[] =
    "# bash completion for census. The build makes it from the tables of options.\n"
    "\n"
    "# Sets what the command $1 takes: its options, each value's completion, and its operands'.\n"
    "_census_describe() {\n"
    "  case $1 in\n";

static const char FUNCTIONS[] =
    "  esac\n"
    "}\n"
    "\n"
    "_census_offer() {\n"
    "  case $1 in\n"
    "    -) ;;\n"
    "    -[cdf]) compopt -o filenames 2>/dev/null; mapfile -t COMPREPLY < <(compgen \"$1\" -- \"$word\") ;;\n"
    "    *) mapfile -t COMPREPLY < <(compgen -W \"$1\" -- \"$word\") ;;\n"
    "  esac\n"
    "}\n"
    "\n"
    "_census() {\n"
    "  local word=${COMP_WORDS[COMP_CWORD]} options='' first=- rest=- i wanted='' count=0 only_operands=''\n"
    "  local -A values=()\n"
    "  COMPREPLY=()\n"
    "  if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then\n"
    "    _census_offer \"$_census_commands\"\n"
    "    return\n"
    "  fi\n"
    "  _census_describe \"${COMP_WORDS[1]}\"\n"
    "  for ((i = 2; i < COMP_CWORD; i++)); do\n"
    "    local earlier=${COMP_WORDS[i]}\n"
    "    if [[ $earlier == [=:] ]]; then  # bash splits words there\n"
    "      wanted=${wanted:--}\n"
    "    elif [[ $wanted ]]; then\n"
    "      wanted=''\n"
    "    elif [[ $earlier == -- ]]; then\n"
    "      only_operands=yes\n"
    "    elif [[ $earlier == -?* && ! $only_operands ]]; then\n"
    "      wanted=${values[$earlier]-}\n"
    "    elif [[ $first == -c ]]; then\n"
    "      if declare -F _command_offset >/dev/null; then _command_offset \"$i\"; else _census_offer -f; fi\n"
    "      return\n"
    "    else\n"
    "      ((++count))\n"
    "    fi\n"
    "  done\n"
    "  [[ $word == = ]] && word=''\n"
    "  if [[ $wanted ]]; then\n"
    "    _census_offer \"$wanted\"\n"
    "  elif [[ $word == -* && ! $only_operands ]]; then\n"
    "    _census_offer \"$options --help --help-all\"\n"
    "  elif ((count == 0)); then\n"
    "    _census_offer \"$first\"\n"
    "  else\n"
    "    _census_offer \"$rest\"\n"
    "  fi\n"
    "}\n"
    "\n"
    "complete -F _census census\n";

static void write_value(FILE *file, const Option *option) {
  static const char *const ACTIONS[] = {[OFFER_NOTHING] = "-", [OFFER_FILES] = "-f", [OFFER_FOLDERS] = "-d"};
  fputs("]='", file);
  if (offer_for(option) == OFFER_CHOICES)
    write_choices(file, option);
  else
    fputs(ACTIONS[offer_for(option)], file);
  fputc('\'', file);
}

static void write_values(FILE *file, const Option *option) {
  if (option->type == OPTION_FLAG) return;
  fprintf(file, "\n        [--%s", option->name);
  write_value(file, option);
  if (!option->letter) return;
  fprintf(file, " [-%c", option->letter);
  write_value(file, option);
}

static void write_command(FILE *file, const Command *command) {
  fprintf(file, "    %s)\n      options='", command->name);
  EACH_GROUP(group, command->groups) { EACH_OPTION(option, group->options) fprintf(file, " --%s", option->name); }
  fputs("'\n      values=(", file);
  EACH_GROUP(group, command->groups) { EACH_OPTION(option, group->options) write_values(file, option); }
  fputs(")\n", file);
  if (command->operands) fprintf(file, "      first=%s rest=-f\n", command->runs_program ? "-c" : "-f");
  if (has_verbs(command)) {
    fputs("      first='", file);
    write_verbs(file, command);
    fputs("'\n", file);
  }
  fputs("      ;;\n", file);
}

void write_bash_completion(FILE *file) {
  fputs(OPENING, file);
  EACH_COMMAND(command) write_command(file, command);
  fputs(FUNCTIONS, file);
  fputs("_census_commands='help --help --version", file);
  EACH_COMMAND(command) fprintf(file, " %s", command->name);
  fputs("'\n", file);
}
