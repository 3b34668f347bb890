// Answers from a Binary's headers: its names, its segments, and how file offsets and addresses convert.
#include "binary/private.h"

enum { PAGE_BYTES = 4096 };

const char *binary_path(const Binary *binary) { return binary->file.path; }
const char *binary_name(const Binary *binary) { return binary->name; }
const char *binary_build_id(const Binary *binary) { return binary->file.build_id; }
ElfAddress binary_entry(const Binary *binary) { return binary->file.header->e_entry; }

const Segment *binary_segments(const Binary *binary, size_t *count) {
  *count = binary->segments.count;
  return binary->segments.items;
}

bool binary_offset_to_address(const Binary *binary, uint64_t offset, ElfAddress *address) {
  int best = 0;
  VECTOR_EACH(segment, &binary->segments) {
    uint64_t end = segment->offset + segment->file_size;
    if (!segment->file_size || offset < ALIGN_DOWN(segment->offset, PAGE_BYTES) || offset >= ALIGN_UP(end, PAGE_BYTES))
      continue;
    int rank = 1 + 2 * segment->executable + (offset >= segment->offset && offset < end);
    if (rank <= best) continue;
    best = rank;
    *address = segment->address + offset - segment->offset;
  }
  return best;
}

static const Segment *segment_at(const Binary *binary, ElfAddress address) {
  VECTOR_EACH(segment, &binary->segments) {
    if (address - segment->address < segment->file_size) return segment;
  }
  return NULL;
}

bool binary_address_to_offset(const Binary *binary, ElfAddress address, uint64_t *offset) {
  const Segment *segment = segment_at(binary, address);
  if (segment) *offset = segment->offset + address - segment->address;
  return segment;
}

const uint8_t *binary_bytes_at(const Binary *binary, ElfAddress address, size_t *available) {
  const Segment *segment = segment_at(binary, address);
  *available = segment ? segment->address + segment->file_size - address : 0;
  return segment ? binary->file.bytes.start + segment->offset + (address - segment->address) : NULL;
}

bool binary_is_live_code(const Binary *binary, ElfAddress address) {
  const Segment *segment = segment_at(binary, address);
  return address >= sizeof(Elf64_Ehdr) && segment && segment->executable;
}

bool binary_path_is_system(const char *path) {
  static const char *const folders[] = {"/bin/",       "/sbin/",    "/lib/",       "/lib64/",       "/usr/bin/",
                                        "/usr/sbin/",  "/usr/lib/", "/usr/lib64/", "/usr/libexec/", "/usr/share/",
                                        "/nix/store/", "/snap/",    "[vdso]"};
  for (size_t i = 0; i < COUNT_OF(folders); i++)
    if (strncmp(path, folders[i], strlen(folders[i])) == 0) return true;
  return false;
}
