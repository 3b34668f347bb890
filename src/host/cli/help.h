// --help, made from the tables of commands and options. It goes to standard output.
#pragma once

#include "cli/command.h"

void help_print_overview(void);
void help_print_command(const Command *command, bool wants_all);

// What is said beside an option, with its choices. The caller frees it.
char *help_explain_option(const Option *option);
