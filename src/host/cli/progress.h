// Shows that census is busy, on standard error if that is a terminal, once the work has taken a second.
#pragma once

// Borrows the phrase, such as "reading the profile", until progress_end. A second call replaces it.
void progress_begin(const char *doing);
// Erases what was shown. Call it before printing; it does nothing if nothing was begun.
void progress_end(void);
