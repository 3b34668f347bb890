// Tries the patches of one function at a time.
#include "select/patchable.h"

#include <inttypes.h>

#include "binary/patchability.h"
#include "select/compiled.h"

struct Patching {
  Crossings crossings;
  Loans loans;
  PatchLayout layout;
  const Function *layout_of;
  const char *obstacle;  // to the whole binary
};

static struct Patching *patching_of(Survey *survey) {
  if (survey->patching) return survey->patching;
  struct Patching *patching = survey->patching = memory_zeroed(1, sizeof *patching);
  patching->crossings = (Crossings){.binary = survey->binary, .decoder = decoder_new()};
  patching->obstacle = binary_patch_obstacle(survey->binary);
  return patching;
}

void patchable_trust_far_branches(Survey *survey) { patching_of(survey)->crossings.skips_search = true; }

PatchLayout *patchable_layout(Survey *survey, const Candidate *candidate) {
  struct Patching *patching = patching_of(survey);
  if (!patching->layout_of) patching->loans = loans_make(&patching->crossings);
  const FlowGraph *graph = survey_graph(survey, candidate);
  if (patching->layout_of != candidate->function)
    patch_read(&patching->crossings, &patching->loans, graph, &patching->layout);
  patching->layout_of = candidate->function;
  if (patching->obstacle) patching->layout.obstacle = patching->obstacle;
  return &patching->layout;
}

bool patchable_overlaps(Survey *survey, Candidate *candidate) {
  return candidate->function->flags & FUNCTION_OVERLAPS || survey_facts(survey, candidate)->intrudes ||
         patchable_layout(survey, candidate)->intruders.count;
}

PatchFit patchable_fit(Survey *survey, const Candidate *candidate, Error *reason) {
  PatchLayout *layout = patchable_layout(survey, candidate);
  if (layout->obstacle) {
    error_set(reason, "cannot be patched: %s", layout->obstacle);
    return FIT_NONE;
  }
  VECTOR_EACH(step, &layout->steps) step->probes = 0;
  patch_probe_calls(layout, survey_graph(survey, candidate));
  uint32_t tight;
  PatchFit fit = patch_solve(layout, &tight);
  if (fit == FIT_NONE)
    error_set(reason, "cannot be patched: its instruction at 0x%" PRIx64 " cannot be moved",
              layout->steps.items[tight].address);
  else if (fit == FIT_TRAPS && tight == layout->entry)
    error_set(reason, "no room for a jump at its entry; see --traps");
  else if (fit == FIT_TRAPS)
    error_set(reason, "no room for a jump at its exit, at 0x%" PRIx64 "; see --traps",
              layout->steps.items[tight].address);
  return fit;
}

bool patchable_allows_traps(const Survey *survey, bool for_loops) {
  return for_loops ? survey->rules->loop_traps : survey->rules->traps;
}

void patchable_free(Survey *survey) {
  if (!survey->patching) return;
  decoder_free(survey->patching->crossings.decoder);
  crossings_free(&survey->patching->crossings);
  loans_free(&survey->patching->loans);
  patch_layout_free(&survey->patching->layout);
  free(survey->patching);
}
