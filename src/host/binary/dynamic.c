// Reads the dynamic segment, its hash tables and its symbol versions.
#include "binary/dynamic.h"

enum { VERSION_HIDDEN = 0x8000 };

// 0 when absent.
static uint64_t value_of(Bytes table, int64_t tag) {
  const Elf64_Dyn *entries = (const Elf64_Dyn *)table.start;
  for (size_t i = 0; i < table.size / sizeof *entries && entries[i].d_tag != DT_NULL; i++)
    if (entries[i].d_tag == tag) return entries[i].d_un.d_val;
  return 0;
}

static Bytes table_of(const Binary *binary, Bytes table, int64_t tag) {
  ElfAddress address = value_of(table, tag);
  return address ? binary_bytes_from(binary, address) : (Bytes){0};
}

Dynamic dynamic_read(const Binary *binary) {
  const Elf64_Phdr *segment = elf_file_segment(&binary->file, PT_DYNAMIC);
  if (!segment) return (Dynamic){.soname = ""};
  Bytes table = bytes_aligned(binary_bytes_from(binary, segment->p_vaddr));
  Bytes strings = bytes_slice(table_of(binary, table, DT_STRTAB), 0, value_of(table, DT_STRSZ));
  Bytes relocations = bytes_slice(table_of(binary, table, DT_RELA), 0, value_of(table, DT_RELASZ));
  return (Dynamic){
      .soname = bytes_string(strings, value_of(table, DT_SONAME)),
      .symbols = bytes_aligned(table_of(binary, table, DT_SYMTAB)),
      .strings = strings,
      .hash = table_of(binary, table, DT_HASH),
      .gnu_hash = table_of(binary, table, DT_GNU_HASH),
      .versions = table_of(binary, table, DT_VERSYM),
      .version_definitions = table_of(binary, table, DT_VERDEF),
      .relocations = bytes_aligned(relocations),
      .plt_relocations =
          bytes_aligned(bytes_slice(table_of(binary, table, DT_JMPREL), 0, value_of(table, DT_PLTRELSZ))),
  };
}

static uint64_t number_at(Bytes bytes, uint64_t offset, size_t size) {
  return read_unsigned(&(Reader){.rest = bytes_from(bytes, offset)}, size);
}

// The last symbol ends the chain of the highest bucket.
static uint64_t count_by_gnu_hash(Bytes table) {
  Reader reader = {.rest = table};
  uint64_t buckets = read_unsigned(&reader, 4);
  uint64_t first = read_unsigned(&reader, 4);
  read_bytes(&reader, 4 + 8 * read_unsigned(&reader, 4));
  uint64_t last = 0;
  for (uint64_t i = 0; i < buckets && !reader.failed; i++) {
    uint64_t start = read_unsigned(&reader, 4);
    if (start > last) last = start;
  }
  if (last < first) return first;
  read_bytes(&reader, 4 * (last - first));
  while (!(read_unsigned(&reader, 4) & 1) && !reader.failed) last++;
  return reader.failed ? 0 : last + 1;
}

size_t dynamic_symbol_count(const Dynamic *dynamic) {
  uint64_t count = dynamic->hash.size ? number_at(dynamic->hash, 4, 4) : count_by_gnu_hash(dynamic->gnu_hash);
  return count <= dynamic->symbols.size / sizeof(Elf64_Sym) ? count : 0;
}

const char *dynamic_symbol_name(const Dynamic *dynamic, size_t index) {
  if (index >= dynamic->symbols.size / sizeof(Elf64_Sym)) return "";
  return bytes_string(dynamic->strings, ((const Elf64_Sym *)dynamic->symbols.start)[index].st_name);
}

const char *dynamic_old_version(const Dynamic *dynamic, size_t index) {
  uint64_t version = number_at(dynamic->versions, 2 * index, 2);
  if (!(version & VERSION_HIDDEN)) return "";
  for (Bytes rest = dynamic->version_definitions; rest.size >= sizeof(Elf64_Verdef);) {
    Elf64_Verdef definition;
    memcpy(&definition, rest.start, sizeof definition);
    if (definition.vd_ndx == version - VERSION_HIDDEN)
      return bytes_string(dynamic->strings, number_at(rest, definition.vd_aux, 4));
    if (!definition.vd_next) break;
    rest = bytes_from(rest, definition.vd_next);
  }
  return "";
}
