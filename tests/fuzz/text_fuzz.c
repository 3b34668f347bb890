// Any name, once escaped and shortened, fits its width.
#include <assert.h>

#include "base/shorten.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!size) return 0;
  size_t width = 3 + data[0] / 3;
  Text name = {0}, text = {0};
  text_add_bytes(&name, (const char *)data + 1, size - 1);
  text_add_escaped(&text, text_string(&name));
  if (size % 4 == 0) shorten_path(&text, width);
  if (size % 4 == 1) shorten_chain(&text, width, data[0] % 2);
  shorten_name(&text, width);
  text_cut(&text, width, data[0] % 3);
  assert(text_width(&text) <= width);
  VECTOR_FREE(&name);
  VECTOR_FREE(&text);
  return 0;
}
