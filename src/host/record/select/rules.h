// The rules that choose functions, compiled once and then applied to each binary of a run: see select/survey.h.
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "binary/label.h"
#include "select/rule_options.h"

typedef struct Rules Rules;

// Copies what it needs, and reads the file of --functions-from. On failure, sets err and returns NULL.
Rules *rules_compile(const RuleOptions *options, Error *err);
void rules_free(Rules *rules);

// LabelPart bits.
unsigned rules_label_parts(const Rules *rules);

// One line for each pattern, and one for the names, that matched nothing in any binary surveyed so far.
// Borrowed until rules_free.
OptionValues rules_warnings(Rules *rules);

// By Linkage and by Visibility; "unknown" is first.
extern const char *const linkage_names[];
extern const char *const visibility_names[];
