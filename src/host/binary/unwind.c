// Reads address ranges from .eh_frame. libdw gives its records' bounds, but not the encoded pointers in them.
#include "binary/unwind.h"

#include <dwarf.h>

// A reader that knows the address of what it reads.
typedef struct {
  Reader reader;
  uint64_t bias;  // from a pointer to an address
} Cursor;

typedef struct {
  uint64_t offset;
  bool usable;
  bool has_augmentation;
  bool is_signal_frame;
  uint8_t address_encoding;
  uint8_t table_encoding;
} CommonEntry;

static Cursor cursor_at(const Binary *binary, ElfAddress address) {
  Bytes bytes = binary_bytes_from(binary, address);
  return (Cursor){{.rest = bytes}, address - (uintptr_t)bytes.start};
}

static uint64_t read_number(Reader *reader, uint64_t encoding) {
  switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
      return read_uleb128(reader);
    case DW_EH_PE_sleb128:
      return (uint64_t)read_sleb128(reader);
    case DW_EH_PE_udata2:
      return read_unsigned(reader, 2);
    case DW_EH_PE_sdata2:
      return (uint64_t)(int16_t)read_unsigned(reader, 2);
    case DW_EH_PE_udata4:
      return read_unsigned(reader, 4);
    case DW_EH_PE_sdata4:
      return (uint64_t)(int32_t)read_unsigned(reader, 4);
    default:
      return read_unsigned(reader, 8);
  }
}

static ElfAddress read_pointer(Cursor *cursor, uint64_t encoding) {
  if (encoding == DW_EH_PE_omit) return 0;
  ElfAddress here = (uintptr_t)cursor->reader.rest.start + cursor->bias;
  uint64_t value = read_number(&cursor->reader, encoding);
  return value && (encoding & 0x70) == DW_EH_PE_pcrel ? here + value : value;
}

static Cursor find_table(const Binary *binary) {
  const Elf64_Shdr *section = elf_file_section(&binary->file, ".eh_frame");
  if (section) {
    Cursor cursor = cursor_at(binary, section->sh_addr);
    cursor.reader.rest = bytes_slice(cursor.reader.rest, 0, section->sh_size);
    return cursor;
  }
  const Elf64_Phdr *segment = elf_file_segment(&binary->file, PT_GNU_EH_FRAME);
  if (!segment) return (Cursor){0};
  Cursor header = cursor_at(binary, segment->p_vaddr);
  uint64_t encoding = read_unsigned(&header.reader, 4) >> 8 & 0xff;
  return cursor_at(binary, read_pointer(&header, encoding));
}

static CommonEntry read_common_entry(Bytes table, uint64_t offset) {
  CommonEntry common = {.offset = offset, .table_encoding = DW_EH_PE_omit};
  size_t offset_size;
  Reader reader = {.rest = read_record(&(Reader){.rest = bytes_from(table, offset)}, &offset_size)};
  if (read_unsigned(&reader, 4) != 0) return common;
  uint64_t version = read_unsigned(&reader, 1);
  const char *augmentation = read_string(&reader);
  read_uleb128(&reader);                                                     // code alignment
  read_sleb128(&reader);                                                     // data alignment
  (void)(version == 1 ? read_unsigned(&reader, 1) : read_uleb128(&reader));  // return address column
  common.has_augmentation = augmentation[0] == 'z';
  if (common.has_augmentation) read_uleb128(&reader);
  for (const char *letter = augmentation; *letter && !reader.failed; letter++) {
    if (*letter == 'R') common.address_encoding = (uint8_t)read_unsigned(&reader, 1);
    if (*letter == 'L') common.table_encoding = (uint8_t)read_unsigned(&reader, 1);
    if (*letter == 'P') read_number(&reader, read_unsigned(&reader, 1));
    if (*letter == 'S') common.is_signal_frame = true;
  }
  common.usable = !reader.failed;
  return common;
}

// Whether the first rule, which holds from the first byte on, describes a frame that has already been built.
static bool starts_in_frame(Reader rules) {
  uint64_t rule = read_unsigned(&rules, 1);
  return rule == DW_CFA_def_cfa || rule == DW_CFA_def_cfa_offset || rule == DW_CFA_def_cfa_register ||
         rule == DW_CFA_def_cfa_expression || (rule & 0xc0) == DW_CFA_offset;
}

static UnwindEntry read_entry(Cursor *cursor, const CommonEntry *common) {
  UnwindEntry entry = {.start = read_pointer(cursor, common->address_encoding)};
  entry.end = entry.start + read_number(&cursor->reader, common->address_encoding);
  if (common->has_augmentation) {
    Cursor data = {{.rest = read_bytes(&cursor->reader, read_uleb128(&cursor->reader))}, cursor->bias};
    entry.exception_table = read_pointer(&data, common->table_encoding);
  }
  entry.starts_in_frame = !common->is_signal_frame && starts_in_frame(cursor->reader);
  entry.start += common->is_signal_frame;  // it starts a byte early, for unwinders that look before a return address
  return entry;
}

UnwindTable unwind_read(const Binary *binary) {
  UnwindTable entries = {0};
  Cursor cursor = find_table(binary);
  Bytes table = cursor.reader.rest;
  CommonEntry common = {.offset = UINT64_MAX};
  size_t offset_size;
  for (Bytes record; (record = read_record(&cursor.reader, &offset_size)).size;) {
    Cursor fields = {{.rest = record}, cursor.bias};
    uint64_t distance = read_unsigned(&fields.reader, 4);
    if (!distance) continue;
    uint64_t offset = (uint64_t)(record.start - table.start) - distance;
    if (offset != common.offset) common = read_common_entry(table, offset);
    if (!common.usable) continue;
    UnwindEntry entry = read_entry(&fields, &common);
    if (!fields.reader.failed && entry.start < entry.end && binary_is_live_code(binary, entry.start))
      VECTOR_PUSH(&entries, entry);
  }
  VECTOR_SORT(&entries, compare_addresses);
  return entries;
}

void unwind_add_try_ranges(const Binary *binary, const UnwindEntry *entry, TryRanges *ranges) {
  if (!entry->exception_table) return;
  Cursor cursor = cursor_at(binary, entry->exception_table);
  uint64_t base_encoding = read_unsigned(&cursor.reader, 1);
  ElfAddress base = base_encoding == DW_EH_PE_omit ? entry->start : read_pointer(&cursor, base_encoding);
  if (read_unsigned(&cursor.reader, 1) != DW_EH_PE_omit) read_uleb128(&cursor.reader);  // the table of types
  uint64_t encoding = read_unsigned(&cursor.reader, 1);
  Reader sites = {.rest = read_bytes(&cursor.reader, read_uleb128(&cursor.reader))};
  for (uint64_t room = entry->end - entry->start; sites.rest.size && room; room--) {
    ElfAddress start = entry->start + read_number(&sites, encoding);
    ElfAddress end = start + read_number(&sites, encoding);
    uint64_t pad = read_number(&sites, encoding);
    read_uleb128(&sites);  // the action
    if (pad && !sites.failed) VECTOR_PUSH(ranges, (TryRange){start, end, base + pad});
  }
}
