// Reads the agent's image.
#include "probe/image.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

enum { MAX_IMAGE_BYTES = 256 << 10 };

bool agent_image_read(const char *path, AgentImage *image, Error *err) {
  FILE *file = fopen(path, "re");
  if (!file) return error_set(err, "cannot read %s: %s", path, strerror(errno));
  image->agent = memory_zeroed(MAX_IMAGE_BYTES, 1);
  image->size = fread(image->agent, 1, MAX_IMAGE_BYTES, file);
  (void)fclose(file);
  return (memcmp(image->agent->magic, RAW_AGENT_MAGIC, sizeof image->agent->magic) == 0 &&
          image->size <= image->agent->code_size && image->size + RAW_PAGE > image->agent->code_size) ||
         error_set(err, "%s is damaged, or from another version of census; install census again", path);
}
