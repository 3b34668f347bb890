// The lines of a perf map.
#include "raw/code_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

bool raw_parse_perf_line(char *line, NamedRange *range) {
  if (strncmp(line, "\xef\xbb\xbf", 3) == 0) line += 3;
  char *after_start, *name;
  uint64_t start = strtoull(line, &after_start, 16), size = strtoull(after_start, &name, 16);
  if (after_start == line || name == after_start || !isblank((unsigned char)*name) || start + size <= start)
    return false;
  name += strspn(name, " \t");
  size_t length = strnlen(name, RAW_MAX_CODE_NAME);
  while (length && isspace((unsigned char)name[length - 1])) length--;
  name[length] = '\0';
  *range = (NamedRange){start, start + size, name};
  return length;
}

uint64_t raw_code_key(NamedRange range) {
  const uint64_t words[] = {range.start, range.end, hash_string(range.name)};
  return hash_bytes(words, sizeof words);
}
