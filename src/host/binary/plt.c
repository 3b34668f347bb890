// Names each PLT stub after the relocation of the GOT slot that it jumps through.
#include "binary/got.h"
#include "binary/symbols.h"

enum { STUB_ALIGNMENT = 8 };

typedef struct {
  Binary *binary;
  Dynamic dynamic;
  Map slots;  // address to Elf64_Rela
  Symbols *symbols;
  size_t sorted_count;
} Stubs;

static bool skip(Reader *code, const char *bytes) {
  size_t size = strlen(bytes);
  return code->rest.size >= size && memcmp(code->rest.start, bytes, size) == 0 && read_bytes(code, size).size;
}

static const char *target_name(const Stubs *stubs, const Elf64_Rela *relocation) {
  if (ELF64_R_SYM(relocation->r_info)) return dynamic_symbol_name(&stubs->dynamic, ELF64_R_SYM(relocation->r_info));
  const Symbol *symbols = stubs->symbols->items;
  ElfAddress resolver = (ElfAddress)relocation->r_addend;
  size_t first = count_up_to(symbols, stubs->sorted_count, sizeof *symbols, resolver - 1);
  return first < stubs->sorted_count && symbols[first].address == resolver ? symbols[first].name : "";
}

// NULL unless a stub starts at the address.
static const Elf64_Rela *relocation_of_stub(const Stubs *stubs, ElfAddress address) {
  Bytes bytes = binary_bytes_from(stubs->binary, address);
  Reader code = {.rest = bytes};
  bool has_endbr = skip(&code, "\xf3\x0f\x1e\xfa");
  if (has_endbr && skip(&code, "\x68")) {  // push: the lazy half of a stub in .plt.sec
    uint64_t offset = read_unsigned(&code, 4) * sizeof(Elf64_Rela);
    return (const Elf64_Rela *)bytes_slice(stubs->dynamic.plt_relocations, offset, sizeof(Elf64_Rela)).start;
  }
  if (skip(&code, "\x41\xbb")) read_bytes(&code, 4);  // mov r11d, index
  skip(&code, "\xf2");                                // bnd
  if (!skip(&code, "\xff\x25")) return NULL;          // jmp [rip + displacement]
  int32_t displacement = (int32_t)read_unsigned(&code, 4);
  ElfAddress slot = address + (bytes.size - code.rest.size) + (uint64_t)(int64_t)displacement;
  return map_get_pointer(&stubs->slots, slot);
}

static void add_stubs(Stubs *stubs, ElfAddress start, uint64_t size) {
  if (size > binary_bytes_from(stubs->binary, start).size) return;
  for (ElfAddress address = start; address < start + size; address += STUB_ALIGNMENT) {
    const Elf64_Rela *relocation = relocation_of_stub(stubs, address);
    if (!relocation && address != start) continue;
    const char *name = relocation ? target_name(stubs, relocation) : ".plt";  // the header, for lazy binding
    if (relocation && name[0]) name = binary_join(stubs->binary, name, "@plt", "");
    if (address != start) stubs->symbols->items[stubs->symbols->count - 1].size -= start + size - address;
    VECTOR_PUSH(stubs->symbols, (Symbol){address, start + size - address, name, .type = STT_FUNC, .is_stub = true});
  }
}

static bool is_plt_header(const Binary *binary, ElfAddress address) {
  Reader code = {.rest = binary_bytes_from(binary, address)};
  if (!skip(&code, "\xff\x35")) return false;  // push [rip + displacement]
  read_bytes(&code, 4);
  skip(&code, "\xf2");
  return skip(&code, "\xff\x25");
}

void plt_add_stubs(Binary *binary, const UnwindTable *unwind, Symbols *symbols) {
  const ElfFile *file = &binary->file;
  Stubs stubs = {binary, dynamic_read(binary), {0}, symbols, symbols->count};
  stubs.slots = got_read(binary, &stubs.dynamic);
  static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"};
  for (size_t i = 0; i < COUNT_OF(sections); i++) {
    const Elf64_Shdr *section = elf_file_section(file, sections[i]);
    if (section) add_stubs(&stubs, section->sh_addr, section->sh_size);
  }
  ElfAddress covered = 0;
  VECTOR_EACH(entry, unwind) {  // the linker gives each of those sections an entry
    if (file->section_count || entry->start < covered || (entry->end - entry->start) % STUB_ALIGNMENT) continue;
    if (!is_plt_header(binary, entry->start) && !relocation_of_stub(&stubs, entry->start)) continue;
    add_stubs(&stubs, entry->start, entry->end - entry->start);
    covered = entry->end;
  }
  map_free(&stubs.slots);
}
