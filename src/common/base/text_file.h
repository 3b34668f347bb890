// Reads a text file, as an editor on any system may have saved it.
#pragma once

#include "base/error.h"
#include "base/text.h"

// Fills an empty text with the file's bytes, less a BOM and with a NUL after them. It may be a pipe. Fails if it holds
// a NUL or is above 256 MB. Free the text either way.
bool text_file_read(const char *path, Text *contents, Error *err);

// Cuts the next line, which ends at LF, CRLF or CR, off the rest of a text. NULL at the end.
char *text_file_next_line(char **rest);
