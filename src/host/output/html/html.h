// The page of `census html`: one file that holds its own scripts and data. web/ has what runs in the browser.
#pragma once

#include <stdio.h>

#include "html/options.h"

// NULL from the first index past the last view.
const char *html_view_name(unsigned index);

// A function's code that never ran is shown only if the profile has it. The caller checks the stream for errors.
// The page shows the table's notes, to which this adds its own, such as that a pattern matched nothing.
bool html_write(const Profile *profile, const HtmlOptions *options, FILE *stream, Table *notes, Error *err);
