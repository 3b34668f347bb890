// What every command that shows a profile as a table shares: its options, and the steps from file to output.
#pragma once

#include "cli/format/printer.h"
#include "query/filter.h"

#define DEFAULT_PROFILE "census.data"

typedef struct {
  const char *input;  // NULL for DEFAULT_PROFILE
  Words focus, ignore;
  const char *thread, *process, *region, *benchmark, *rank;
  const char *metric;  // only for the commands that have METRIC_OPTION
  const char *weights;
  bool own_code;  // the same for OWN_CODE_OPTION
  bool main_only;
  PrintOptions print;
} ViewOptions;

// -i, --focus, --ignore, --thread, --process, --region, --benchmark, --rank and --main-only; they store into a
// ViewOptions.
extern const Option view_options[];

// The option groups for the ViewOptions that is `member` of a command's Settings.
#define VIEW_OPTION_GROUPS(Settings, member)                                           \
  {"What to count", view_options, offsetof(Settings, member)}, {                       \
    "Output", print_options, offsetof(Settings, member) + offsetof(ViewOptions, print) \
  }

// A row for the ViewOptions that is `member` of a command's Settings.
#define METRIC_OPTION(Settings, member)                                                                            \
  {                                                                                                                \
    "metric", 0, OPTION_TEXT, offsetof(Settings, member) + offsetof(ViewOptions, metric),                          \
        .value = "LIST",                                                                                           \
        .help = "what to count, as in instructions,syscalls; `census report --by metric` lists what a profile has" \
  }

#define OWN_CODE_OPTION(Settings, member)                                                                     \
  {                                                                                                           \
    "own-code", 0, OPTION_FLAG, offsetof(Settings, member) + offsetof(ViewOptions, own_code),                 \
        .help = "leave out the frames of libraries and system headers, and charge your code that called them" \
  }

// Borrows from the options.
Filter view_filter(const ViewOptions *options);

// Makes a command's rows from a profile. On failure, it sets err and leaves nothing to free.
typedef bool MakeTable(const Profile *profile, const Filter *filter, const void *settings, Table *table, Error *err);

// Reads the profile, makes the table and prints it. Returns the command's exit status.
int view_show(const ViewOptions *options, MakeTable *make, const void *settings, Error *err);
// The same for a profile from elsewhere, which it frees. NULL means that err is set.
int view_show_profile(Profile *profile, const ViewOptions *options, MakeTable *make, const void *settings, Error *err);

enum { VIEW_MAX_TOTALS = 8 };

// Borrows from the profile and from `totals`.
Envelope view_envelope(const Profile *profile, Total totals[VIEW_MAX_TOTALS]);
