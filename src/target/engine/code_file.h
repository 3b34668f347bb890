// The file that a mapping of code comes from.
#pragma once

#include "raw/mailbox.h"

typedef struct {
  const char *path;  // borrowed until the code map changes
  FileIdentity identity;
  uint64_t bias;  // an address, less its offset in the file
} CodeFile;
