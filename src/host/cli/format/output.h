// Buffered output to a stream, and what is known of the terminal behind it.
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

typedef enum { STYLE_BOLD, STYLE_FAINT, STYLE_HOT, STYLE_PLAIN } Style;

typedef struct {
  Text text;  // not yet written; add to it freely
  FILE *stream;
  size_t width;  // COLUMNS, or else the terminal's; SIZE_MAX if there is no limit
  bool colour;
} Output;

// Ends any progress display.
Output output_open(FILE *stream);
// Leaves the display, for text that is made now and written later.
Output output_draft(FILE *stream);
// Writes the text once there is enough of it. Returns false if nothing more can be written.
bool output_drain(Output *out);
void output_close(Output *out);

void output_style(Output *out, Style style);

// Call before exiting. Fails if any write to standard output did, unless its reader had merely gone away.
bool output_finish(Error *err);
