// Picks the relocations that fill the global offset table.
#include "binary/got.h"

static void add_slots(Map *slots, Bytes table, const Elf64_Shdr *got) {
  for (size_t i = 0; i < table.size / sizeof(Elf64_Rela); i++) {
    const Elf64_Rela *relocation = (const Elf64_Rela *)table.start + i;
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
    if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_IRELATIVE ||
        (type == R_X86_64_RELATIVE && got && relocation->r_offset - got->sh_addr < got->sh_size))
      map_put(slots, relocation->r_offset, (uintptr_t)relocation);
  }
}

Map got_read(const Binary *binary, const Dynamic *dynamic) {
  const ElfFile *file = &binary->file;
  const Elf64_Shdr *got = elf_file_section(file, ".got");
  Map slots = {0};
  add_slots(&slots, dynamic->relocations, got);
  add_slots(&slots, dynamic->plt_relocations, got);
  static const char *const static_tables[] = {".rela.plt", ".rela.iplt", ".rela.dyn"};
  for (size_t i = 0; i < COUNT_OF(static_tables) && !dynamic->symbols.size; i++)
    add_slots(&slots, bytes_aligned(elf_file_contents(file, elf_file_section(file, static_tables[i]))), got);
  return slots;
}
