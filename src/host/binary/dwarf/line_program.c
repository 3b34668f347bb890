// Runs line programs. libdw sorts all of a unit's rows together, which mixes those of code that the linker discarded,
// and moved to address 0, with those of live code; here each sequence is kept or dropped whole.
#include "binary/dwarf/line_program.h"

#include <dwarf.h>

typedef VECTOR(SourceFile) SourceFiles;

typedef struct {
  Reader reader;
  const DebugFile *debug;
  size_t offset_size;
} Header;

typedef struct {
  ElfAddress start;
  size_t first;
  size_t count;
} Sequence;

typedef struct {
  const Binary *binary;
  Reader code;
  LineRow row;
  LineRows rows;
  size_t sequence_start;
  VECTOR(Sequence) sequences;
  uint64_t instruction_size;
  bool default_is_statement;
  int64_t line_base;
  uint64_t line_range;
  uint64_t opcode_base;
  Bytes operand_counts;
} Machine;

// Returns the field's text, or "", and sets its number.
static const char *read_field(Header *header, uint64_t form, uint64_t *number) {
  static const uint8_t sizes[] = {[DW_FORM_data1] = 1, [DW_FORM_data2] = 2, [DW_FORM_data4] = 4, [DW_FORM_data8] = 8};
  Reader *reader = &header->reader;
  if (form == DW_FORM_string) return read_string(reader);
  if (form == DW_FORM_strp || form == DW_FORM_line_strp)
    return bytes_string(header->debug->sections.of[form == DW_FORM_strp ? SECTION_STR : SECTION_LINE_STR],
                        read_unsigned(reader, header->offset_size));
  if (form == DW_FORM_udata)
    *number = read_uleb128(reader);
  else if (form < COUNT_OF(sizes) && sizes[form])
    *number = read_unsigned(reader, sizes[form]);
  else if (form == DW_FORM_block)
    read_bytes(reader, read_uleb128(reader));
  else
    read_bytes(reader, form == DW_FORM_data16 ? 16 : UINT64_MAX);
  return "";
}

static const char *folder_numbered(const SourceFiles *folders, uint64_t number) {
  return number < folders->count ? folders->items[number].name : "";
}

static void read_described_entries(Header *header, const SourceFiles *folders, SourceFiles *entries) {
  uint64_t field_count = read_unsigned(&header->reader, 1);
  Reader description = header->reader;
  for (uint64_t i = 0; i < 2 * field_count; i++) read_uleb128(&header->reader);
  for (uint64_t count = read_uleb128(&header->reader); count && field_count && !header->reader.failed; count--) {
    SourceFile entry = {"", "", NULL};
    Reader fields = description;
    for (uint64_t i = 0; i < field_count; i++) {
      uint64_t meaning = read_uleb128(&fields);
      uint64_t number = 0;
      const char *text = read_field(header, read_uleb128(&fields), &number);
      if (meaning == DW_LNCT_path) entry.name = text;
      if (meaning == DW_LNCT_directory_index && number) entry.folder = folder_numbered(folders, number);
    }
    VECTOR_PUSH(entries, entry);
  }
}

// Before DWARF 5, both lists are numbered from 1.
static void read_plain_entries(Reader *reader, SourceFiles *folders, SourceFiles *files) {
  VECTOR_PUSH(folders, (SourceFile){"", "", NULL});
  VECTOR_PUSH(files, (SourceFile){"", "", NULL});
  for (const char *name; (name = read_string(reader))[0];) VECTOR_PUSH(folders, (SourceFile){"", name, NULL});
  for (const char *name; (name = read_string(reader))[0];) {
    VECTOR_PUSH(files, (SourceFile){folder_numbered(folders, read_uleb128(reader)), name, NULL});
    read_uleb128(reader);  // time
    read_uleb128(reader);  // size
  }
}

static void read_header(Binary *binary, const DebugFile *debug, uint64_t offset, FileTable *table) {
  Header header = {.debug = debug};
  Reader unit = {.rest = bytes_from(debug->sections.of[SECTION_LINE], offset)};
  unit.rest = read_record(&unit, &header.offset_size);
  uint64_t version = read_unsigned(&unit, 2);
  if (version < 2 || version > 5) return;
  if (version == 5) read_bytes(&unit, 2);  // address and segment sizes
  table->parameters = header.reader.rest = read_bytes(&unit, read_unsigned(&unit, header.offset_size));
  table->program = unit.rest;
  table->has_operation_limit = version >= 4;
  read_bytes(&header.reader, 4 + table->has_operation_limit);
  read_bytes(&header.reader, read_unsigned(&header.reader, 1) - 1);

  SourceFiles folders = {0};
  SourceFiles files = {0};
  if (version == 5) {
    read_described_entries(&header, &folders, &folders);
    read_described_entries(&header, &folders, &files);
    if (files.count == 1) {  // BOLT drops GCC's second copy of the first file, and still refers to it
      SourceFile only = files.items[0];
      VECTOR_PUSH(&files, only);
    }
    const char *first = folder_numbered(&folders, 0);
    if (first[0] == '/' || !table->compilation_folder[0]) table->compilation_folder = first;
  } else {
    read_plain_entries(&header.reader, &folders, &files);
  }
  table->files = (SourceFile *)BINARY_KEEP(binary, &files).start;
  table->count = files.count;
  VECTOR_FREE(&folders);
  VECTOR_FREE(&files);
}

FileTable *file_table_of(Binary *binary, Dwarf_CU *unit) {
  DebugInfo *info = binary->debug_info;
  FileTable *table = map_get_pointer(&info->file_tables, (uintptr_t)unit);
  if (table) return table;
  const DebugFile *debug = debug_file_of(unit);
  Dwarf_Die die;
  Dwarf_Attribute attribute;
  Dwarf_Word offset;
  if (debug->sections.is_split || !dwarf_cu_die(unit, &die, NULL, NULL, NULL, NULL, NULL, NULL) ||
      dwarf_formudata(dwarf_attr(&die, DW_AT_stmt_list, &attribute), &offset) != 0)
    return NULL;
  table = arena_allocate(&binary->arena, sizeof *table);
  const char *folder = dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &attribute));
  table->compilation_folder = folder ? folder : "";
  read_header(binary, debug, offset, table);
  map_put(&info->file_tables, (uintptr_t)unit, (uintptr_t)table);
  return table;
}

// Removes "." and "folder/..", so that one file has one spelling.
static void normalize(char *path) {
  char *root = path + (path[0] == '/');
  char *floor = root;  // ".." cannot remove what is before this
  char *to = root;
  for (const char *from = root; *from;) {
    size_t length = strcspn(from, "/");
    size_t with_slash = length + (from[length] == '/');
    bool is_parent = length == 2 && strncmp(from, "..", 2) == 0;
    if (is_parent && to > floor) {
      do to--;
      while (to > floor && to[-1] != '/');
    } else if (length > 1 || (length == 1 && from[0] != '.')) {
      to = (char *)memmove(to, from, with_slash) + with_slash;
      if (is_parent) floor = to;
    }
    from += with_slash;
  }
  *to = '\0';
}

const char *file_table_path(Binary *binary, FileTable *table, uint64_t number) {
  if (!table || number >= table->count || !table->files[number].name[0]) return NULL;
  SourceFile *file = &table->files[number];
  if (file->path) return file->path;
  const char *folder = file->name[0] == '/' ? "" : file->folder;
  const char *base = file->name[0] == '/' || folder[0] == '/' ? "" : table->compilation_folder;
  char *path = memory_format("%s%s%s%s%s", base, base[0] ? "/" : "", folder, folder[0] ? "/" : "", file->name);
  normalize(path);
  file->path = arena_string(&binary->arena, path);
  free(path);
  return file->path;
}

static void reset(Machine *machine) {
  machine->row = (LineRow){.file = 1, .line = 1, .is_statement = machine->default_is_statement};
  machine->sequence_start = machine->rows.count;
}

// Of several rows at one address, the last describes the instruction.
static void emit(Machine *machine) {
  LineRow *last = machine->rows.count > machine->sequence_start ? &machine->rows.items[machine->rows.count - 1] : NULL;
  LineRow row = machine->row;
  if (!last || last->address < row.address) {
    VECTOR_PUSH(&machine->rows, row);
    return;
  }
  row.address = last->address;
  row.is_statement |= last->is_statement && last->line == row.line && last->file == row.file;
  *last = row;
}

static void end_sequence(Machine *machine) {
  machine->row.is_end = true;
  emit(machine);
  size_t first = machine->sequence_start;
  Sequence sequence = {machine->rows.items[first].address, first, machine->rows.count - first};
  if (sequence.count > 1 && binary_is_live_code(machine->binary, sequence.start))
    VECTOR_PUSH(&machine->sequences, sequence);
  else
    machine->rows.count = first;
  reset(machine);
}

static void run_extended(Machine *machine) {
  Reader operands = {.rest = read_bytes(&machine->code, read_uleb128(&machine->code))};
  uint64_t opcode = read_unsigned(&operands, 1);
  if (opcode == DW_LNE_end_sequence) end_sequence(machine);
  if (opcode == DW_LNE_set_address) machine->row.address = read_unsigned(&operands, 8);
}

static void run_standard(Machine *machine, uint64_t opcode) {
  LineRow *row = &machine->row;
  switch (opcode) {
    case DW_LNS_copy:
      emit(machine);
      break;
    case DW_LNS_advance_pc:
      row->address += machine->instruction_size * read_uleb128(&machine->code);
      break;
    case DW_LNS_advance_line:
      row->line += (uint32_t)read_sleb128(&machine->code);
      break;
    case DW_LNS_set_file:
      row->file = (uint32_t)read_uleb128(&machine->code);
      break;
    case DW_LNS_set_column:
      row->column = (uint32_t)read_uleb128(&machine->code);
      break;
    case DW_LNS_negate_stmt:
      row->is_statement = !row->is_statement;
      break;
    case DW_LNS_const_add_pc:
      row->address += machine->instruction_size * ((255 - machine->opcode_base) / machine->line_range);
      break;
    case DW_LNS_fixed_advance_pc:
      row->address += read_unsigned(&machine->code, 2);
      break;
    default:
      for (size_t i = 0; opcode <= machine->operand_counts.size && i < machine->operand_counts.start[opcode - 1]; i++)
        read_uleb128(&machine->code);
  }
}

static void run(Machine *machine) {
  reset(machine);
  while (machine->code.rest.size) {
    uint64_t opcode = read_unsigned(&machine->code, 1);
    if (opcode == 0) {
      run_extended(machine);
    } else if (opcode < machine->opcode_base) {
      run_standard(machine, opcode);
    } else {
      uint32_t special = (uint32_t)(opcode - machine->opcode_base);
      machine->row.address += machine->instruction_size * (special / (uint32_t)machine->line_range);
      machine->row.line += (uint32_t)machine->line_base + special % (uint32_t)machine->line_range;
      emit(machine);
    }
  }
}

// The caller frees its rows and sequences.
static Machine run_table(const Binary *binary, const FileTable *table) {
  Machine machine = {.binary = binary, .code = {.rest = table->program}};
  Reader parameters = {.rest = table->parameters};
  machine.instruction_size = read_unsigned(&parameters, 1);
  read_bytes(&parameters, table->has_operation_limit);
  machine.default_is_statement = read_unsigned(&parameters, 1);
  machine.line_base = (int64_t)(read_unsigned(&parameters, 1) ^ 0x80) - 0x80;
  machine.line_range = read_unsigned(&parameters, 1);
  machine.opcode_base = read_unsigned(&parameters, 1);
  machine.operand_counts = read_bytes(&parameters, machine.opcode_base - 1);
  if (!parameters.failed && machine.line_range) run(&machine);
  return machine;
}

void line_program_visit(const Binary *binary, const FileTable *table, SequenceVisitor *visit, void *context) {
  Machine machine = run_table(binary, table);
  VECTOR_EACH(sequence, &machine.sequences) visit(context, machine.rows.items + sequence->first, sequence->count);
  VECTOR_FREE(&machine.rows);
  VECTOR_FREE(&machine.sequences);
}

LineRows line_program_run(const Binary *binary, const FileTable *table) {
  Machine machine = run_table(binary, table);
  LineRows rows = {0};
  VECTOR_RESERVE(&rows, machine.rows.count);
  VECTOR_SORT(&machine.sequences, compare_addresses);
  VECTOR_EACH(sequence, &machine.sequences) {
    if (rows.count && rows.items[rows.count - 1].address > sequence->start) continue;
    if (rows.count && rows.items[rows.count - 1].address == sequence->start) rows.count--;
    memcpy(rows.items + rows.count, machine.rows.items + sequence->first, sequence->count * sizeof(LineRow));
    rows.count += sequence->count;
  }
  VECTOR_FREE(&machine.rows);
  VECTOR_FREE(&machine.sequences);
  return rows;
}
