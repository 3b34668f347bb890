// Recognises a recorded file by its build id or, without one, by all the bytes that the profile has of it.
#include "import/names/reopen.h"

#include <string.h>

#include "binary/dwarf/source.h"

static bool has_bytes(const Binary *binary, uint64_t address, const uint8_t *bytes, size_t size) {
  size_t available;
  const uint8_t *found = binary_bytes_at(binary, address, &available);
  return found && available >= size && memcmp(found, bytes, size) == 0;
}

static bool is_as_recorded(const Profile *profile, uint32_t module, const Binary *binary) {
  const char *build_id = profile->modules.items[module].build_id;
  if (build_id || *binary_build_id(binary)) return build_id && strcmp(build_id, binary_build_id(binary)) == 0;
  VECTOR_EACH(function, &profile->functions) {
    if (function->module != module) continue;
    if (function->code && !has_bytes(binary, function->address, function->code, function->size)) return false;
    for (uint32_t i = 0; !function->code && i < function->block_count; i++) {
      const ProfileBlock *block = &profile->blocks.items[function->first_block + i];
      if (!has_bytes(binary, block->address, block->bytes, block->size)) return false;
    }
  }
  return true;
}

static Binary *open_as_recorded(const Profile *profile, uint32_t module, const char *path, const BinaryOptions *options,
                                Error *err) {
  Binary *binary = binary_open(path, options, err);
  if (!binary || is_as_recorded(profile, module, binary)) return binary;
  error_set(err, "%s was rebuilt after this recording; restore that build or record again", path);
  binary_close(binary);
  return NULL;
}

Binary *reopen_module(const Profile *profile, uint32_t index, const BinaryOptions *options, Error *err) {
  const ProfileModule *module = &profile->modules.items[index];
  if (module->kind == MODULE_MISSING) {
    error_set(err, "%s was rebuilt or removed while it was being recorded; record again", module->path);
    return NULL;
  }
  if (module->kind != MODULE_FILE) {
    error_set(err, "%s is not a file", module->name);
    return NULL;
  }
  Binary *best = open_as_recorded(profile, index, module->path, options, err);
  for (size_t i = 0; i < options->debug_dir_count && !(best && binary_has_debug_info(best)); i++) {
    char *path = memory_format("%s/%s", options->debug_dirs[i], module->name);
    Error ignored;
    Binary *copy = open_as_recorded(profile, index, path, options, &ignored);
    free(path);
    bool is_better = copy && (!best || binary_has_debug_info(copy));
    binary_close(is_better ? best : copy);
    if (is_better) best = copy;
  }
  return best;
}

bool reopen_is_rebuilt(const Profile *profile, uint32_t index) {
  const ProfileModule *module = &profile->modules.items[index];
  Error ignored;
  Binary *binary = module->kind == MODULE_FILE ? binary_open(module->path, NULL, &ignored) : NULL;
  bool is_rebuilt = binary && !is_as_recorded(profile, index, binary);
  binary_close(binary);
  return is_rebuilt;
}

const uint8_t *reopen_copy_code(Profile *profile, const Binary *binary, const ProfileFunction *function) {
  size_t available;
  const uint8_t *bytes = binary_bytes_at(binary, function->address, &available);
  return bytes && available >= function->size ? arena_copy(&profile->arena, bytes, function->size) : NULL;
}

bool reopen_add_code(Profile *profile, const bool *functions, const BinaryOptions *options, Error *err) {
  Binary *binary = NULL;
  uint32_t module = PROFILE_NONE;
  bool done = true;
  for (size_t i = 0; i < profile->functions.count; i++) {
    ProfileFunction *function = &profile->functions.items[i];
    bool is_chosen = functions[i] || (function->parent != PROFILE_NONE && functions[function->parent]);
    ModuleKind kind = profile->modules.items[function->module].kind;
    if (!is_chosen || function->code || kind == MODULE_GENERATED) continue;
    if (function->module != module) {
      binary_close(binary);
      module = function->module;
      Error cause;
      binary = reopen_module(profile, module, options, done ? err : &cause);
      done &= binary != NULL;
    }
    if (binary) function->code = reopen_copy_code(profile, binary, function);
  }
  binary_close(binary);
  return done;
}
