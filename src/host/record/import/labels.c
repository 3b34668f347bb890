// Gives the timed functions the labels that --label asked for.
#include "import/labels.h"

#include "binary/label.h"

void labels_export(const Functions *functions) {
  Profile *profile = functions->sources.profile;
  unsigned parts = profile->plan.labels;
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
