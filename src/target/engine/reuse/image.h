// An image is a file with the code cache, the engine's heap and the KEPT variables of one process. A later process maps
// it privately at the same addresses. All of this needs the engine lock, once there are threads.
#pragma once

#include "engine/layout.h"

enum { IMAGE_PARTS = 5 };

typedef struct {
  uint64_t debt;      // what its heirs have translated, and is in no image; updated in place
  uint64_t checksum;  // of all the rest of the file
  uint64_t key;
  uint64_t work;  // that it spares, in the unit of the debt
  MemoryRange parts[IMAGE_PARTS];
} ImageHeader;

// Describes this process. Returns false if its cache cannot serve another.
bool image_describe(ImageHeader *header);
size_t image_size(const ImageHeader *header);

// Fills in the checksum.
bool image_write(int file, ImageHeader *header);
// Reads the whole file.
bool image_is_sound(int file, const ImageHeader *header);
// Returns false, with nothing changed, if the memory is refused. The heap must not have been used.
bool image_adopt(int file, const ImageHeader *header);
