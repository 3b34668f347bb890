// Prints what src/host/binary reads from a file, as tab-separated rows, for the tests to compare with binutils.
// Usage: inspect functions|lines FILE [DEBUG_DIR ...]; `lines` reads hexadecimal addresses from standard input.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/dwarf/source.h"

static void print_position(SourcePosition position) {
  printf("%s:%" PRIu32, position.file ? position.file : "??", position.line);
}

static void print_functions(Binary *binary) {
  size_t count;
  const Function *functions = binary_functions(binary, &count);
  for (const Function *function = functions; function < functions + count; function++) {
    const Names *names = binary_function_names(binary, function);
    const Function *parent = binary_function_parent(binary, function);
    printf("%" PRIu64 "\t%" PRIu32 "\t%d\t%d\t%d\t%d\t%" PRIu64 "\t%s\t%s\t%s\t", function->address, function->size,
           function->kind, function->linkage, function->visibility, function->flags, parent ? parent->address : 0,
           names->name, names->full_name, names->symbol);
    print_position(binary_function_position(binary, function));
    const char *alias;
    for (size_t i = 0; (alias = binary_function_alias(binary, function, i)); i++) printf("\t%s", alias);
    printf("\n");
  }
}

// For each address: its position, then each inlined function with the position of its call, innermost first.
static void print_lines(Binary *binary) {
  for (char text[32]; fgets(text, sizeof text, stdin);) {
    ElfAddress address = strtoull(text, NULL, 16);
    SourceLine line;
    print_position(binary_line_at(binary, address, &line) ? line.position : (SourcePosition){0});
    for (const InlineFrame *frame = binary_inline_at(binary, address, NULL); frame; frame = frame->caller) {
      printf("\t%s\t", binary_inline_names(binary, frame)->symbol);
      print_position(frame->call);
    }
    printf("\n");
  }
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  Error err;
  BinaryOptions options = {.debug_dirs = (const char *const *)argv + 3, .debug_dir_count = (size_t)argc - 3};
  Binary *binary = binary_open(argv[2], &options, &err);
  if (!binary) {
    (void)fprintf(stderr, "%s\n", err.text);
    return 2;
  }
  if (strcmp(argv[1], "functions") == 0) print_functions(binary);
  if (strcmp(argv[1], "lines") == 0) print_lines(binary);
  binary_close(binary);
  return 0;
}
