// Splits the value of --allocator, and checks that each function's roles make sense.
#include "launch/allocator_syntax.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

enum { ARGUMENT_REGISTERS = 6 };

// Ends the function at a comma that is in no brackets. Returns what follows, or NULL.
static char *cut_function(char *text) {
  for (int depth = 0; *text; text++) {
    depth += (*text == '(' || *text == '<') - (*text == ')' || *text == '>');
    if (*text != ',' || depth > 0) continue;
    *text = 0;
    return text + 1;
  }
  return NULL;
}

static bool parse_role(const char *word, unsigned place, uint8_t *places, Error *err) {
  static const struct {
    const char *word;
    RawHeapRole role;
  } roles[] = {{"pointer", RAW_HEAP_POINTER},     {"ptr", RAW_HEAP_POINTER}, {"out", RAW_HEAP_OUT},
               {"alignment", RAW_HEAP_ALIGNMENT}, {"count", RAW_HEAP_COUNT}, {"size", RAW_HEAP_SIZE}};
  if (strcmp(word, "_") == 0) return true;
  for (size_t i = 0; i < COUNT_OF(roles); i++) {
    if (strcasecmp(word, roles[i].word) != 0) continue;
    if (place > ARGUMENT_REGISTERS)
      return error_set(err, "only the first %d arguments can be read", ARGUMENT_REGISTERS);
    if (places[roles[i].role]) return error_set(err, "two arguments are '%s'", word);
    places[roles[i].role] = (uint8_t)place;
    return true;
  }
  return error_set(err, "an argument is size, count, pointer, alignment, out or _, not '%s'", word);
}

static bool parse_roles(char *list, uint8_t *places, Error *err) {
  for (unsigned place = 1; list; place++)
    if (!parse_role(text_trim(strsep(&list, ",")), place, places, err)) return false;
  if (places[RAW_HEAP_SIZE] || (places[RAW_HEAP_POINTER] && !places[RAW_HEAP_COUNT] && !places[RAW_HEAP_OUT]))
    return true;
  return error_set(err, "a function that allocates needs a size, and one that frees a pointer");
}

bool allocator_parse(char **text, size_t position, const char **name, uint8_t places[RAW_HEAP_ROLES], Error *err) {
  static const uint8_t implied[][RAW_HEAP_ROLES] = {
      {[RAW_HEAP_SIZE] = 1}, {[RAW_HEAP_POINTER] = 1}, {[RAW_HEAP_POINTER] = 1, [RAW_HEAP_SIZE] = 2}};
  char *function = *text;
  *text = cut_function(function);
  function = text_trim(function);
  char *open = strrchr(function, '('), *close = strrchr(function, ')');
  if (open && (!close || close[1])) return error_set(err, "write a function as in 'pool_alloc(_, size)'");
  if (open) *open = *close = 0;
  *name = text_trim(function);
  if (!**name) return error_set(err, "a function's name is missing");
  if (open) return parse_roles(open + 1, places, err);
  if (position >= COUNT_OF(implied)) return error_set(err, "give the arguments of %s, as in %s(size)", *name, *name);
  memcpy(places, implied[position], sizeof implied[position]);
  return true;
}
