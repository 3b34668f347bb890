// Looks up functions, in a table that comes from the cache or is built on first use.
#include "binary/function_table.h"

static bool is_sound(const Record *record) {
  const Function *functions = (const Function *)record->tables[TABLE_FUNCTIONS].start;
  size_t count = record->tables[TABLE_FUNCTIONS].size / sizeof *functions;
  ElfAddress covered = 0;
  for (const Function *function = functions; function < functions + count; function++) {
    if (function->address < covered || function->address + function->size <= function->address ||
        function->parent > count || (function->parent && functions[function->parent - 1].parent) ||
        function->kind > FUNCTION_UNCLAIMED || function->linkage > LINKAGE_UNIQUE ||
        function->visibility > VISIBILITY_PROTECTED)
      return false;
    covered = function->address + function->size;
  }
  return true;
}

static void index_slices(Binary *binary) {
  const Function *functions = binary->functions;
  size_t count = binary->function_count;
  if (!count) return;
  uint64_t span = functions[count - 1].address - functions[0].address;
  while (binary->slice_bits < 63 && span >> binary->slice_bits > count) binary->slice_bits++;
  binary->slice_count = (span >> binary->slice_bits) + 1;
  binary->slices = arena_allocate(&binary->arena, (binary->slice_count + 1) * sizeof *binary->slices);
  for (size_t i = 0; i < count; i++)
    binary->slices[((functions[i].address - functions[0].address) >> binary->slice_bits) + 1]++;
  for (size_t i = 0; i < binary->slice_count; i++) binary->slices[i + 1] += binary->slices[i];
}

static void load(Binary *binary) {
  binary_find_debug_files(binary);
  Record record;
  if (!cache_get(&binary->cache, KEY_FUNCTIONS, &record) || !is_sound(&record)) {
    record = function_table_build(binary);
    cache_put(&binary->cache, KEY_FUNCTIONS, &record);
  }
  binary->has_functions = true;
  binary->functions = (const Function *)record.tables[TABLE_FUNCTIONS].start;
  binary->function_count = record.tables[TABLE_FUNCTIONS].size / sizeof(Function);
  binary->symbol_names = record.tables[TABLE_SYMBOL_NAMES];
  index_slices(binary);
}

const Function *binary_functions(Binary *binary, size_t *count) {
  if (!binary->has_functions) load(binary);
  *count = binary->function_count;
  return binary->functions;
}

const Function *binary_function_at(Binary *binary, ElfAddress address) {
  size_t count;
  const Function *functions = binary_functions(binary, &count);
  if (!count || address < functions[0].address) return NULL;
  uint64_t slice = (address - functions[0].address) >> binary->slice_bits;
  const uint32_t *bounds = &binary->slices[slice < binary->slice_count ? slice : binary->slice_count - 1];
  size_t after = bounds[0] + count_up_to(functions + bounds[0], bounds[1] - bounds[0], sizeof *functions, address);
  return after && address - functions[after - 1].address < functions[after - 1].size ? &functions[after - 1] : NULL;
}

const Function *binary_function_parent(Binary *binary, const Function *function) {
  return function->parent ? &binary->functions[function->parent - 1] : NULL;
}

const char *binary_function_symbol(Binary *binary, const Function *function) {
  return bytes_string(binary->symbol_names, function->symbol);
}
