// Prints the outcome of `check`.
#pragma once

#include "cli/format/printer.h"
#include "compare/gate/verdict.h"

// As print_table, but text and Markdown begin with the outcome, and give each row's functions and lines as tables.
bool verdict_print(Verdict *verdict, const Envelope *envelope, const PrintOptions *options, Error *err);
// In Markdown, so that a comment says why there is no verdict.
void verdict_print_none(const Error *why);
