// The profile's options have a --label for each part.
#include "import/labels.h"

#include <string.h>

#include "binary/label.h"

static unsigned wanted_parts(const Profile *profile) {
  static const char PREFIX[] = "--label=";
  unsigned parts = 0;
  VECTOR_EACH(option, &profile->options) {
    if (strncmp(*option, PREFIX, strlen(PREFIX)) != 0) continue;
    for (unsigned i = 1; label_part_names[i]; i++)
      if (strcmp(*option + strlen(PREFIX), label_part_names[i]) == 0) parts |= 1U << i;
  }
  return parts;
}

void labels_export(const Functions *functions) {
  Profile *profile = functions->sources.profile;
  unsigned parts = wanted_parts(profile);
  if (!parts) return;
  bool *is_timed = memory_zeroed(profile->functions.count, sizeof *is_timed);
  VECTOR_EACH(timer, &profile->timers) is_timed[timer->function] = true;
  VECTOR_EACH(draft, &functions->drafts) {
    if (!draft->is_needed || !is_timed[draft->index]) continue;
    Binary *binary = functions->spaces->all.items[draft->function.module].binary;
    const Function *function = binary ? binary_function_at(binary, draft->function.address) : NULL;
    if (function)
      profile->functions.items[draft->index].label = binary_function_label(binary, function, parts, &profile->arena);
  }
  free(is_timed);
}
