// The agent's image, as census puts it into processes and files.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "raw/probes.h"

typedef struct {
  RawAgent *agent;  // the start of its bytes; the caller frees them
  size_t size;
} AgentImage;

bool agent_image_read(const char *path, AgentImage *image, Error *err);
