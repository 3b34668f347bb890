// Small questions about a profile.
#include "profile/profile.h"

#include <string.h>

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/search.h"

enum { MAX_HASHED_BYTES = 256 << 20 };

uint32_t profile_function_at(const Profile *profile, uint32_t module, uint64_t address) {
  const ProfileFunction *functions = profile->functions.items;
  size_t after =
      SEARCH(i, 0, profile->functions.count,
             functions[i].module < module || (functions[i].module == module && functions[i].address <= address));
  if (!after || functions[after - 1].module != module) return PROFILE_NONE;
  return address - functions[after - 1].address < functions[after - 1].size ? (uint32_t)after - 1 : PROFILE_NONE;
}

const ProfileLine *profile_line_at(const Profile *profile, const ProfileFunction *function, uint64_t address) {
  size_t low = SEARCH(i, function->first_line, (size_t)function->first_line + function->line_count,
                      profile->lines.items[i].offset <= address - function->address);
  if (low == function->first_line || profile->lines.items[low - 1].file == PROFILE_NONE) return NULL;
  return &profile->lines.items[low - 1];
}

uint32_t profile_block_at(const Profile *profile, const ProfileFunction *function, uint64_t address) {
  size_t low = SEARCH(i, function->first_block, (size_t)function->first_block + function->block_count,
                      profile->blocks.items[i].address <= address);
  enum { MAX_OVERLAPPING = 64 };
  for (size_t i = low; i-- > function->first_block && low - i <= MAX_OVERLAPPING;)
    if (address - profile->blocks.items[i].address < profile->blocks.items[i].size) return (uint32_t)i;
  return PROFILE_NONE;
}

const char *profile_hash_file(const char *path, Arena *arena) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MAX_HASHED_BYTES) return NULL;
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return NULL;
  uint8_t buffer[1 << 16];
  uint64_t sum = 0;
  int64_t size = 0;
  ssize_t got = 0;
  while (size < status.st_size && (got = read(descriptor, buffer, sizeof buffer)) > 0) {
    sum = crc32(sum, buffer, (uInt)got);
    size += got;
  }
  close(descriptor);
  if (got < 0) return NULL;
  char text[48];
  snprintf(text, sizeof text, "crc32:%08" PRIx64 ":%" PRId64, sum, size);
  return arena_string(arena, text);
}

void profile_read_plan(Profile *profile) {
  profile->plan = recording_plan_read(profile->options.items, profile->options.count);
}
