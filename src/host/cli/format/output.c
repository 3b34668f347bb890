// Writes output, and remembers why a write failed.
#include "cli/format/output.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/progress.h"

enum { DRAIN_BYTES = 1 << 16, MIN_WIDTH = 20 };

static int stdout_failure;  // errno of the first failed write

static size_t width_of(FILE *stream) {
  const char *columns = getenv("COLUMNS");
  size_t width = columns ? strtoul(columns, NULL, 10) : 0;
  struct winsize size;
  if (!width && ioctl(fileno(stream), TIOCGWINSZ, &size) == 0) width = size.ws_col;
  return width ? MAX(width, MIN_WIDTH) : SIZE_MAX;
}

static bool wants_colour(FILE *stream) {
  const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
  return isatty(fileno(stream)) && !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") != 0;
}

Output output_draft(FILE *stream) {
  return (Output){.stream = stream, .width = width_of(stream), .colour = wants_colour(stream)};
}

Output output_open(FILE *stream) {
  progress_end();
  return output_draft(stream);
}

static void write_text(Output *out) {
  if (out->text.count) fwrite(out->text.items, 1, out->text.count, out->stream);
  out->text.count = 0;
  fflush(out->stream);
  if (out->stream == stdout && ferror(stdout) && !stdout_failure) stdout_failure = errno;
}

bool output_drain(Output *out) {
  if (out->text.count < DRAIN_BYTES) return true;
  write_text(out);
  return !ferror(out->stream);
}

void output_close(Output *out) {
  write_text(out);
  VECTOR_FREE(&out->text);
}

void output_style(Output *out, Style style) {
  static const char *const codes[] = {
      [STYLE_BOLD] = "\033[1m", [STYLE_FAINT] = "\033[2m", [STYLE_HOT] = "\033[31m", [STYLE_PLAIN] = "\033[0m"};
  if (out->colour) text_add(&out->text, codes[style]);
}

bool output_finish(Error *err) {
  write_text(&(Output){.stream = stdout});
  if (!ferror(stdout) || stdout_failure == EPIPE) return true;
  return error_set(err, "cannot write to standard output: %s", strerror(stdout_failure));
}
