// Tells from the names that --help gives to values what a shell can complete.
#include <ctype.h>
#include <string.h>

#include "cli/manual/manual.h"

Offer offer_for(const Option *option) {
  static const char *const FILE_VALUES[] = {"FILE", "PATH", "OLD", "OUT", "BINARY"};
  if (option->choices) return OFFER_CHOICES;
  if (!option->value) return OFFER_NOTHING;
  if (strcmp(option->value, "DIR") == 0) return OFFER_FOLDERS;
  for (size_t i = 0; i < COUNT_OF(FILE_VALUES); i++)
    if (strstr(option->value, FILE_VALUES[i])) return OFFER_FILES;
  return OFFER_NOTHING;
}

void write_choices(FILE *file, const Option *option) {
  for (unsigned i = 0; option->choices(i); i++) fprintf(file, "%s%s", i ? " " : "", option->choices(i));
}

bool has_verbs(const Command *command) { return command->operands && islower((unsigned char)command->operands[0]); }

void write_verbs(FILE *file, const Command *command) {
  for (const char *next = command->operands; *next && *next != ' '; next++) fputc(*next == '|' ? ' ' : *next, file);
}
