// Presents an ELF file as a profile in which nothing ran, so that the mix and its filters serve for it too. Its
// totals are static counts.
#include <string.h>

#include "binary/dwarf/source.h"
#include "views/mix/mix.h"
#include "x86/decode.h"

static uint64_t count_instructions(Decoder *decoder, const uint8_t *code, size_t size) {
  uint64_t count = 0;
  for (size_t at = 0; at < size;) {
    Instruction instruction;
    bool is_valid = decode(decoder, code + at, size - at, &instruction) == DECODE_OK;
    count += is_valid;
    at += is_valid ? instruction.length : 1;
  }
  return count;
}

static uint32_t add_file(Profile *profile, const char *path) {
  if (!path) return PROFILE_NONE;
  size_t count = profile->files.count;
  if (!count || strcmp(profile->files.items[count - 1].path, path) != 0)
    VECTOR_PUSH(&profile->files, (ProfileFile){.path = arena_string(&profile->arena, path)});
  return (uint32_t)profile->files.count - 1;
}

static ProfileFunction describe(Profile *profile, Binary *binary, const Function *function, bool with_files) {
  const Names *names = binary_function_names(binary, function);
  Arena *arena = &profile->arena;
  return (ProfileFunction){
      .names = {arena_string(arena, names->name), arena_string(arena, names->full_name),
                arena_string(arena, names->symbol)},
      .address = function->address,
      .size = function->size,
      .parent = PROFILE_NONE,
      .file = add_file(profile, with_files ? binary_function_position(binary, function).file : NULL),
  };
}

static void add_functions(Profile *profile, Binary *binary, bool with_files) {
  size_t count;
  const Function *functions = binary_functions(binary, &count);
  uint32_t *numbers = memory_zeroed(count, sizeof *numbers);  // in the profile, plus one
  Decoder *decoder = decoder_new();
  for (size_t i = 0; i < count; i++) {
    size_t available;
    const uint8_t *code = binary_bytes_at(binary, functions[i].address, &available);
    if (functions[i].flags & FUNCTION_UNUSED || !code || available < functions[i].size) continue;
    ProfileFunction function = describe(profile, binary, &functions[i], with_files);
    function.code = arena_copy(&profile->arena, code, function.size);
    profile->run.instructions += function.instructions = count_instructions(decoder, code, function.size);
    VECTOR_PUSH(&profile->functions, function);
    numbers[i] = (uint32_t)profile->functions.count;
  }
  for (size_t i = 0; i < count; i++) {
    const Function *parent = numbers[i] ? binary_function_parent(binary, &functions[i]) : NULL;
    if (parent) profile->functions.items[numbers[i] - 1].parent = numbers[parent - functions] - 1;
  }
  decoder_free(decoder);
  free(numbers);
}

Profile *mix_read_binary(const char *path, bool with_files, Error *err) {
  Binary *binary = binary_open(path, NULL, err);
  if (!binary) return NULL;
  Profile *profile = profile_new();
  const char *own_path = arena_string(&profile->arena, path);
  VECTOR_PUSH(&profile->command, own_path);
  VECTOR_PUSH(&profile->modules, (ProfileModule){arena_string(&profile->arena, binary_name(binary)), own_path,
                                                 .is_program = true, .has_unrun_code = true});
  add_functions(profile, binary, with_files);
  binary_close(binary);
  if (profile->run.instructions) return profile;
  error_set(err, "%s has no code; give the program or library itself, not its debug file", path);
  profile_free(profile);
  return NULL;
}
