// The options that every command which shows a profile as a table takes.
#pragma once

#include "cli/printer.h"

#define DEFAULT_PROFILE "census.data"

typedef struct {
  const char *input;  // NULL for DEFAULT_PROFILE
  Words focus, ignore;
  const char *thread, *process, *region;
  bool main_only;
  PrintOptions print;
} ViewOptions;

// -i, --focus, --ignore, --thread, --process, --region and --main-only; they store into a ViewOptions.
extern const Option view_options[];

// The option groups for the ViewOptions that is `member` of a command's Settings.
#define VIEW_OPTION_GROUPS(Settings, member)                                           \
  {"What to count", view_options, offsetof(Settings, member)}, {                       \
    "Output", print_options, offsetof(Settings, member) + offsetof(ViewOptions, print) \
  }
