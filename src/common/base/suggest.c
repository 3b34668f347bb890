// Ranks names by edit distance.
#include "base/suggest.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum { MAX_LENGTH = 128, MAX_EDITS = 3 };

static bool same_letter(char a, char b) { return tolower((unsigned char)a) == tolower((unsigned char)b); }

// Insertions, deletions, replacements and swaps of neighbours each count as one edit.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
  size_t rows[3][MAX_LENGTH + MAX_EDITS + 1] = {0};
  for (size_t j = 0; j <= b_length; j++) rows[0][j] = j;
  for (size_t i = 1; i <= a_length; i++) {
    size_t *row = rows[i % 3];
    const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
    row[0] = i;
    for (size_t j = 1; j <= b_length; j++) {
      row[j] = MIN(MIN(row[j - 1], above[j]) + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
        row[j] = MIN(row[j], two_above[j - 2] + 1);
    }
  }
  return rows[a_length % 3][b_length];
}

// SIZE_MAX for a name that is too far to suggest.
static size_t distance_to(const char *wanted, const char *name) {
  size_t wanted_length = strlen(wanted), length = strlen(name);
  if (wanted_length >= 2 && strncasecmp(wanted, name, wanted_length) == 0) return length > wanted_length;
  size_t allowed = MIN((wanted_length + 1) / 3, MAX_EDITS);
  if (wanted_length > MAX_LENGTH || length > wanted_length + allowed || wanted_length > length + allowed)
    return SIZE_MAX;
  size_t distance = edit_distance(wanted, wanted_length, name, length);
  return distance <= allowed ? distance : SIZE_MAX;
}

void suggest_offer(Suggestions *suggestions, const char *name) {
  size_t distance = name ? distance_to(suggestions->wanted, name) : SIZE_MAX;
  if (distance == SIZE_MAX || (suggestions->count && distance > suggestions->distance)) return;
  if (distance < suggestions->distance) suggestions->count = 0;
  suggestions->distance = distance;
  for (size_t i = 0; i < suggestions->count; i++)
    if (strcmp(suggestions->names[i], name) == 0) return;
  if (suggestions->count < SUGGEST_MAX_NAMES) suggestions->names[suggestions->count++] = name;
}

bool suggest_append(const Suggestions *suggestions, const char *prefix, Error *err) {
  for (size_t i = 0; i < suggestions->count; i++) {
    bool last = i + 1 == suggestions->count;
    const char *joint = last ? " or " : ", ";
    error_append(err, "%s'%s%s'%s", i ? joint : "; did you mean ", prefix, suggestions->names[i], last ? "?" : "");
  }
  return suggestions->count > 0;
}
