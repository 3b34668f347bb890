// Reads a whole file, and splits it into lines.
#include "base/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FILE_MEGABYTES = 256, READ_BYTES = 1 << 16 };

static const char BOM[] = "\xef\xbb\xbf";

bool text_file_read(const char *path, Text *contents, Error *err) {
  FILE *file = fopen(path, "re");
  if (!file) return error_set(err, "cannot open %s: %s", path, strerror(errno));
  bool is_text = true;
  for (size_t size = 1; size && is_text && contents->count >> 20 < MAX_FILE_MEGABYTES; contents->count += size) {
    VECTOR_RESERVE(contents, contents->count + READ_BYTES);
    size = fread(contents->items + contents->count, 1, READ_BYTES, file);
    is_text = !memchr(contents->items + contents->count, 0, size);
  }
  int failure = ferror(file) ? errno : 0;
  (void)fclose(file);
  if (failure) return error_set(err, "cannot read %s: %s", path, strerror(failure));
  if (!is_text) return error_set(err, "%s is not UTF-8 text; if it is UTF-16, save it as UTF-8", path);
  if (contents->count >> 20 >= MAX_FILE_MEGABYTES)
    return error_set(err, "%s is larger than the limit of %d MB", path, MAX_FILE_MEGABYTES);
  if (strncmp(text_string(contents), BOM, strlen(BOM)) == 0) {
    contents->count -= strlen(BOM);
    memmove(contents->items, contents->items + strlen(BOM), contents->count + 1);
  }
  return true;
}

char *text_file_next_line(char **rest) {
  char *line = *rest, *end = line + strcspn(line, "\r\n");
  if (!*line) return NULL;
  *rest = end + (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n');
  *end = '\0';
  return line;
}
