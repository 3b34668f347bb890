// Reads /proc/PID/status and /proc/PID/maps.
#include "probe/attach/proc.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_part(pid_t pid, const char *name) {
  char path[64];
  (void)snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
  return fopen(path, "re");
}

long proc_status(pid_t pid, const char *key) {
  FILE *file = open_part(pid, "status");
  if (!file) return -1;
  long value = -1;
  size_t length = strlen(key);
  for (char line[256]; value < 0 && fgets(line, sizeof line, file);) {
    if (strncmp(line, key, length) != 0 || line[length] != ':') continue;
    const char *text = line + length + 1 + strspn(line + length + 1, " \t");
    value = isdigit((unsigned char)*text) ? strtol(text, NULL, 10) : *text;
  }
  (void)fclose(file);
  return value;
}

ProcMapping proc_mappings(pid_t pid) { return (ProcMapping){.file = open_part(pid, "maps")}; }

bool proc_next_mapping(ProcMapping *mapping) {
  enum { FIELDS_BEFORE_PATH = 4 };
  if (!mapping->file) return false;
  if (getline(&mapping->line, &mapping->capacity, mapping->file) <= 0) {
    free(mapping->line);
    (void)fclose(mapping->file);
    return false;
  }
  char *field;
  mapping->line[strcspn(mapping->line, "\n")] = '\0';
  mapping->start = strtoull(mapping->line, &field, 16);
  mapping->end = strtoull(field + 1, &field, 16);
  mapping->is_executable = field[3] == 'x';
  for (int i = 0; i < FIELDS_BEFORE_PATH; i++) field += 1 + strcspn(field + 1, " ");
  mapping->path = field + strspn(field, " ");
  return true;
}
