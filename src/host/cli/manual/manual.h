// Writes the manual page and the shells' completion from the tables of commands and options.
#pragma once

#include <stdio.h>

#include "cli/command.h"

void write_man_page(FILE *file);
void write_bash_completion(FILE *file);
void write_zsh_completion(FILE *file);

#define EACH_COMMAND(name) for (const Command *const *row = commands, *(name) = *row; (name); (name) = *++row)

// What a shell can offer for an option's value.
typedef enum { OFFER_NOTHING, OFFER_CHOICES, OFFER_FILES, OFFER_FOLDERS } Offer;

Offer offer_for(const Option *option);
// Writes an option's choices, with spaces between.
void write_choices(FILE *file, const Option *option);

// Whether the command's first operand is one of some fixed words, as in "add|list|log [FILE]".
bool has_verbs(const Command *command);
// Writes them, with spaces between.
void write_verbs(FILE *file, const Command *command);
