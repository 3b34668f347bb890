// Starts the commands of `census bench`, and keeps what they print.
#pragma once

#include <sys/types.h>

#include "cli/bench/suite.h"

// From here on, a signal that would end census is passed on to the running command, and ends census in workshop_close.
bool workshop_open(Workshop *shop, Error *err);
void workshop_close(Workshop *shop);
bool workshop_is_interrupted(void);

// As fork. The child is in the suite's folder, has no input, and prints to the workshop's files.
pid_t workshop_fork(const Workshop *shop, const Suite *suite, Error *err);
// Returns the wait status.
int workshop_wait(pid_t child);

// Runs the suite natively, with more arguments, which end in NULL. `output` gets its standard output, and must be freed
// either way. Fails, with the cause, unless it exits 0.
bool workshop_run(const Workshop *shop, const Suite *suite, const char *const *more, Text *output, Error *err);
// False, with the cause and the last words of the command that just ended, unless the wait status is that of success.
bool workshop_succeeded(const Workshop *shop, int wait_status, Error *why);
// Whether it had such words.
bool workshop_printed_cause(const Workshop *shop);
// Prints the end of what that command printed.
void workshop_show_output(const Workshop *shop);

// Appends a file's bytes, or nothing if it cannot be read.
void workshop_read(const char *path, Text *text);

// A copy whose lists can grow. Free those with suite_free.
Suite suite_copy(const Suite *suite);
void suite_free(Suite *suite);
// Appends words that end in NULL.
void words_add_all(Words *words, const char *const *more);
// Adds NAME=VALUE, in place of any other value.
void environment_set(Words *environment, const char *setting);
// A regular expression that matches the text itself.
void text_add_quoted_pattern(Text *pattern, const char *text, size_t length);
