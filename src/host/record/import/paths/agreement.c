// Stubs, cold parts and padding have no frames on purpose, so they do not count.
#include "import/paths/agreement.h"

#include "x86/decode.h"

enum { NOTABLE_PERCENT = 1, NOTABLE_INSTRUCTIONS = 10000 };

// The no-ops through which one function runs on into the next.
static bool is_padding(Decoder *decoder, const Profile *profile, const ProfileFunction *function) {
  if (function->naming != NAMED_BY_ADDRESS) return false;
  for (uint32_t i = 0; i < function->block_count; i++) {
    const ProfileBlock *block = &profile->blocks.items[function->first_block + i];
    Instruction instruction;
    for (size_t at = 0; at < block->size; at += instruction.length)
      if (decode(decoder, block->bytes + at, block->size - at, &instruction) != DECODE_OK ||
          !(instruction.traits & TRAIT_NOP))
        return false;
  }
  return true;
}

void agreement_check(const Folding *folding, Warnings *warnings) {
  if (folding->functions->is_probed || raw_reader_header(folding->trees->reader)->losses) return;
  const Profile *profile = folding->functions->sources.profile;
  const Paths *paths = &folding->paths;
  const ProfileFunction *functions = profile->functions.items;
  uint64_t *on_paths = memory_zeroed(profile->functions.count, sizeof *on_paths), missing = 0, most = 0;
  for (uint32_t node = 1; node < paths->nodes.count; node++)
    if (paths_edge(paths, node)->callee != PROFILE_NONE)
      on_paths[paths_edge(paths, node)->callee] += paths->instructions[node];
  VECTOR_EACH(transfer, &folding->transfers) {
    if (transfer->to_cold_part) on_paths[transfer->callee] = UINT64_MAX;
  }
  const ProfileFunction *worst = NULL;
  Decoder *decoder = decoder_new();
  for (size_t i = 0; i < profile->functions.count; i++) {
    if (functions[i].naming == NAMED_BY_PLT || functions[i].parent != PROFILE_NONE ||
        functions[i].instructions <= on_paths[i] || is_padding(decoder, profile, &functions[i]))
      continue;
    missing += functions[i].instructions - on_paths[i];
    if (functions[i].instructions - on_paths[i] <= most) continue;
    most = functions[i].instructions - on_paths[i];
    worst = &functions[i];
  }
  decoder_free(decoder);
  free(on_paths);
  if (!worst || missing < NOTABLE_INSTRUCTIONS || missing < profile->run.instructions / 100 * NOTABLE_PERCENT) return;
  char *text = memory_format(
      "%.1f%% of the instructions ran in code that was entered unseen, above all in %s; call paths leave them in the "
      "function that ran before, and `report` has them right",
      100.0 * (double)missing / (double)profile->run.instructions, worst->names.name);
  warnings_add(warnings, text);
  free(text);
}
