// --help, made from the tables of commands and options. Both print on standard output.
#pragma once

#include "cli/command.h"

void help_print_overview(void);
void help_print_command(const Command *command);
