// Reads any bytes as an ELF file, and asks everything that can be asked of its first functions.
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "binary/dwarf/signature.h"
#include "binary/dwarf/twins.h"
#include "binary/flow/flow.h"

enum { MAX_FUNCTIONS = 64 };

static void read_source(Binary *binary, ElfAddress address) {
  SourceLine line;
  if (binary_line_at(binary, address, &line)) assert(line.start <= address && address < line.end);
  ElfAddress end;
  for (const InlineFrame *frame = binary_inline_at(binary, address, &end); frame; frame = frame->caller)
    assert(strlen(binary_inline_names(binary, frame)->name));
  assert(end > address);
}

static void read_function(Binary *binary, const Function *function, const FlowGraph *graph) {
  assert(binary_function_at(binary, function->address + function->size - 1) == function);
  assert(strlen(binary_function_names(binary, function)->name));
  binary_function_alias(binary, function, 1);
  binary_function_position(binary, function);
  binary_signature(binary, function);
  size_t count;
  const Twin *twins = binary_function_twins(binary, function, &count);
  for (size_t i = 0; i < count; i++) assert(count > 1 && strlen(twins[i].names->name));
  VECTOR_EACH(block, &graph->blocks) {
    size_t available;
    assert(binary_bytes_at(binary, block->address, &available) && block->size <= available);
    read_source(binary, block->address);
  }
}

static void read_binary(Binary *binary) {
  size_t count;
  const Function *functions = binary_functions(binary, &count);
  FlowReader *reader = flow_reader_new(binary);
  FlowGraph graph = {0};
  for (size_t i = 0; i < count && i < MAX_FUNCTIONS; i++) {
    flow_recover(reader, &functions[i], &graph);
    read_function(binary, &functions[i], &graph);
  }
  flow_graph_free(&graph);
  flow_reader_free(reader);
}

// Split DWARF is found only through files.
static Binary *open_as_own_package(const uint8_t *bytes, size_t size, char *path, char *package) {
  unsetenv("DEBUGINFOD_URLS");
  int descriptor = mkstemp(path);
  stpcpy(stpcpy(package, path), ".dwp");
  bool is_written = write(descriptor, bytes, size) == (ssize_t)size && symlink(path, package) == 0;
  close(descriptor);
  return is_written ? binary_open(path, &(BinaryOptions){.no_cache = true}, &(Error){0}) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  char path[] = "/tmp/census-fuzz-XXXXXX", package[sizeof path + 4];
  bool is_package = memmem(bytes, size, ".debug_cu_index", strlen(".debug_cu_index"));
  Binary *binary = is_package ? open_as_own_package(bytes, size, path, package)
                              : binary_open_memory("fuzz", bytes, size, NULL, &(Error){0});
  if (binary) read_binary(binary);
  binary_close(binary);
  if (is_package) unlink(path), unlink(package);
  return 0;
}
