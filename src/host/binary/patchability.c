// Says what rules out patching a file.
#include "binary/patchability.h"
#include "binary/private.h"

// Stubs must be within 2 GiB of all that the code names.
#define MAX_PATCHED_EXTENT ((uint64_t)1 << 30)

bool binary_is_rewritten(const Binary *binary) { return binary->file.is_rewritten; }
const ElfFile *binary_file(const Binary *binary) { return &binary->file; }

const Elf64_Dyn *binary_dynamic_entry(const Binary *binary, int64_t tag) {
  const Elf64_Phdr *segment = elf_file_segment(&binary->file, PT_DYNAMIC);
  Bytes table = segment ? bytes_aligned(binary_bytes_from(binary, segment->p_vaddr)) : (Bytes){0};
  const Elf64_Dyn *entries = (const Elf64_Dyn *)table.start;
  for (size_t i = 0; i < table.size / sizeof *entries && entries[i].d_tag != DT_NULL; i++)
    if (entries[i].d_tag == tag) return &entries[i];
  return NULL;
}

const char *binary_patch_obstacle(const Binary *binary) {
  const Elf64_Dyn *flags = binary_dynamic_entry(binary, DT_FLAGS);
  if (binary_is_rewritten(binary)) return "the file is already instrumented";
  if (elf_file_section(&binary->file, ".go.buildinfo")) return "Go's stacks have no room for probes";
  if (binary_dynamic_entry(binary, DT_TEXTREL) || (flags && flags->d_un.d_val & DF_TEXTREL))
    return "the dynamic linker changes this file's code; build it with -fPIC";
  VECTOR_EACH(segment, &binary->segments) {
    if (segment->address > MAX_PATCHED_EXTENT || segment->memory_size > MAX_PATCHED_EXTENT - segment->address)
      return "the file's addresses go beyond 1 GiB";
  }
  return NULL;
}
