// Makes the names of functions and files narrower, giving up first what says least. It expects escaped text.
//
// A name's last identifier, and a path's last part, are never cut. So a result may be wider than was asked for, and a
// width of 0 gives the narrowest form.
#pragma once

#include "base/text.h"

// Replaces template arguments by "...", innermost first, until the text fits or none are left.
void shorten_templates(Text *text, size_t width);

// Does that, then drops the brackets and the parameters, then outer scopes, and last what follows the name, such as
// " (inlined)". A lambda or closure keeps the name of the function that it is in.
void shorten_name(Text *text, size_t width);

typedef enum {
  CHAIN_OF_CALLEES,  // "main > parse > malloc", which loses its start
  CHAIN_OF_CALLERS,  // "malloc < parse < main", which loses its end
} ChainKind;

// Shortens each name, and then leaves out outer functions. A label such as "written by: " stays.
void shorten_chain(Text *text, size_t width, ChainKind kind);

// Drops leading folders.
void shorten_path(Text *text, size_t width);
