// The other names of a function. The versions of an indirect function, such as memcpy, are the functions whose
// addresses its resolver takes, and each also goes by the resolver's names.
#include "binary/private.h"
#include "x86/decode.h"

typedef struct Resolver {
  const Function *function;
  const struct Resolver *next;
} Resolver;

static void add_resolver(Binary *binary, const Function *resolver, ElfAddress address) {
  const Function *version = binary_function_at(binary, address);
  if (!version || version->address != address || version == resolver) return;
  const Resolver *first = map_get_pointer(&binary->resolvers, (uintptr_t)version);
  if (first && first->function == resolver) return;
  Resolver *link = arena_copy(&binary->arena, &(Resolver){resolver, first}, sizeof *link);
  map_put(&binary->resolvers, (uintptr_t)version, (uintptr_t)link);
}

static void read_resolver(Binary *binary, const Function *resolver, Decoder *decoder) {
  size_t size;
  const uint8_t *bytes = binary_bytes_at(binary, resolver->address, &size);
  if (!bytes) return;
  if (size > resolver->size) size = resolver->size;
  Instruction instruction;
  for (size_t at = 0; at < size && decode(decoder, bytes + at, size - at, &instruction) == DECODE_OK;
       at += instruction.length)
    if ((instruction.traits & TRAIT_LEA) && (instruction.traits & TRAIT_RIP_RELATIVE))
      add_resolver(binary, resolver, instruction_target(&instruction, resolver->address + at));
}

static void read_resolvers(Binary *binary) {
  Decoder *decoder = NULL;
  for (size_t i = 0; i < binary->function_count; i++) {
    if (!(binary->functions[i].flags & FUNCTION_IFUNC)) continue;
    if (!decoder) decoder = decoder_new();
    read_resolver(binary, &binary->functions[i], decoder);
  }
  if (decoder) decoder_free(decoder);
  binary->has_resolvers = true;
}

// The function's symbol at `index`. If it has fewer, takes their number off `index` and returns NULL.
static const char *symbol_at(const Binary *binary, const Function *function, size_t *index) {
  Reader names = {.rest = bytes_from(binary->symbol_names, function->symbol)};
  for (const char *name; (name = read_string(&names))[0]; --*index)
    if (!*index) return name;
  return NULL;
}

const char *binary_function_alias(Binary *binary, const Function *function, size_t index) {
  if (!binary->has_resolvers) read_resolvers(binary);
  if (binary_function_symbol(binary, function)[0]) index++;
  const char *name = symbol_at(binary, function, &index);
  const Resolver *resolver = map_get_pointer(&binary->resolvers, (uintptr_t)function);
  for (; !name && resolver; resolver = resolver->next) name = symbol_at(binary, resolver->function, &index);
  return name;
}
