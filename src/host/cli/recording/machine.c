// Reads --cache and --weights.
#include "cli/recording/machine.h"
#include "base/machine.h"

const Option machine_options[] = {
    {"cache", 0, OPTION_WORDS, offsetof(MachineOptions, caches), .value = "PART=SHAPE",
     .help = "L1I, L1D, L2 or LL=SIZE,WAYS,LINE, as in L1D=32K,8,64; TLB=ENTRIES,WAYS; L2, prefetch or "
             "branches=off; or modify=write",
     .traits = OPTION_KEPT},
    {"weights", 0, OPTION_TEXT, offsetof(MachineOptions, weights), .value = "FILE",
     .help = "what things cost, in lines such as `ll_miss 300`", .traits = OPTION_KEPT},
    {0},
};

bool machine_choose(const MachineOptions *options, RecordingPlan *plan, Words *words, Arena *arena, Error *err) {
  plan->cycles |= options->caches.count || options->weights;
  if (!plan->cycles) return true;
  plan->geometry = USUAL_GEOMETRY;
  VECTOR_EACH(text, &options->caches) if (!geometry_set(&plan->geometry, *text, err)) return false;
  Weights weights = weights_usual();
  if (options->weights && !weights_read_file(&weights, options->weights, err)) return false;
  geometry_spell(&plan->geometry, words, arena);
  weights_spell(&weights, words, arena);
  return true;
}
