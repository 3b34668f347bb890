// Checks the values of --param.
#include "cli/recording/params.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "import/import.h"

const Option param_options[] = {
    {"param", 0, OPTION_WORDS, 0, .value = "NAME=NUMBER", .help = "note a size of this run, for `census growth`"},
    {0},
};

static bool is_decimal(const char *text) {
  char *end;
  return isfinite(strtod(text, &end)) && end > text && !*end && !text[strspn(text, "0123456789.eE+-")];
}

char *params_word(const Words *params, size_t index, Error *err) {
  const char *text = params->items[index];
  size_t length = strcspn(text, "=");
  for (size_t i = 0; i < index; i++) {
    if (strncmp(params->items[i], text, length + 1) != 0) continue;
    error_set(err, "--param %.*s is given twice", (int)length, text);
    return NULL;
  }
  uint64_t whole;
  if (length && text[length] && options_parse_number(text + length + 1, &whole))
    return memory_format(IMPORT_PARAM_PREFIX "%.*s=%" PRIu64, (int)length, text, whole);
  if (length && text[length] && is_decimal(text + length + 1)) return memory_format(IMPORT_PARAM_PREFIX "%s", text);
  error_set(err, "--param needs a name and a number, as in n=1000 or scale=2.5e6, not '%s'", text);
  return NULL;
}
