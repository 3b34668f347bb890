// Prints the rows of `census annotate`.
#pragma once

#include "cli/format/printer.h"

// As print_table, but all rows are shown by default, and unsorted text is laid out in two panes.
bool annotation_print(Table *table, const Envelope *envelope, PrintOptions options, Error *err);
