// Writes a function's name with its result, parameters, file and line.
#include "binary/label.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "binary/dwarf/signature.h"
#include "binary/dwarf/source.h"

const char *binary_function_label(Binary *binary, const Function *function, unsigned parts, Arena *arena) {
  const Names *names = binary_function_names(binary, function);
  const Signature *signature = parts & (LABEL_RETURN | LABEL_ARGS) ? binary_signature(binary, function) : NULL;
  const char *result = signature && parts & LABEL_RETURN ? signature->return_type : "";
  const char *name = !signature && parts & LABEL_ARGS ? names->full_name : names->name;
  SourcePosition position = {0};
  if (parts & (LABEL_FILE | LABEL_LINE)) position = binary_function_position(binary, function);
  const char *file = position.file && parts & LABEL_FILE ? basename(position.file) : "";
  char *place = position.line && parts & LABEL_LINE
                    ? memory_format(" [%s%s%u]", file, file[0] ? ":" : "", position.line)
                    : memory_format(file[0] ? " [%s]" : "%s", file);
  bool needs_space = result[0] && !strchr("*&", result[strlen(result) - 1]);
  char *text = memory_format("%s%s%s%s%s", result, needs_space ? " " : "", name,
                             signature && parts & LABEL_ARGS ? signature->parameter_types : "", place);
  const char *label = arena_string(arena, text);
  free(text);
  free(place);
  return label;
}
