// libdw would inflate every compressed section with zlib, which is most of the cost of a first import, and its versions
// differ in which other files they find. So it is given just the needed sections, and never opens a file.
#include "binary/dwarf/sections.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/job.h"

enum { FORMAT_PLAIN = 0, FORMAT_ZLIB = 1, FORMAT_ZSTD = 2 };  // as in ch_type
enum { MAX_RATIO = 1100, HUGE_PAGE_BYTES = 2 << 20, LARGE_SECTION_BYTES = 256 << 10 };

static const char *const SECTION_NAMES[SECTION_COUNT] = {"info",  "abbrev",      "aranges",  "line",   "line_str",
                                                         "str",   "str_offsets", "addr",     "ranges", "rnglists",
                                                         "types", "cu_index",    "tu_index", "loc",    "loclists"};

typedef struct {
  Bytes stored;
  uint64_t format;
  uint64_t size;
} Packed;

static bool is_named(const char *name, DebugSection which, bool is_split) {
  const char *rest = strncmp(name, ".debug_", 7) == 0 ? name + 7 : strncmp(name, ".zdebug_", 8) == 0 ? name + 8 : "";
  size_t length = strlen(SECTION_NAMES[which]);
  bool has_suffix = is_split && which != SECTION_CU_INDEX && which != SECTION_TU_INDEX;
  return strncmp(rest, SECTION_NAMES[which], length) == 0 && strcmp(rest + length, has_suffix ? ".dwo" : "") == 0;
}

static Packed read_packed(const ElfFile *file, const Elf64_Shdr *section) {
  Reader reader = {.rest = elf_file_contents(file, section)};
  Packed packed = {.size = reader.rest.size};
  if (elf_file_section_name(file, section)[1] == 'z') {  // "ZLIB" and a big-endian size
    read_bytes(&reader, 4);
    packed = (Packed){.format = FORMAT_ZLIB, .size = __builtin_bswap64(read_unsigned(&reader, 8))};
  } else if (section->sh_flags & SHF_COMPRESSED) {  // an Elf64_Chdr, which may be misaligned
    packed.format = (uint32_t)read_unsigned(&reader, 8);
    packed.size = read_unsigned(&reader, 8);
    read_bytes(&reader, 8);
    if (packed.format != FORMAT_ZSTD) packed.format = FORMAT_ZLIB;
  }
  packed.stored = reader.rest;
  return packed.size / MAX_RATIO < packed.stored.size ? packed : (Packed){0};
}

// Of size 0 after the last. A file that no linker has seen has a part for each type unit.
static Packed next_part(const DebugSections *sections, DebugSection which, size_t *index) {
  const ElfFile *file = sections->file;
  Packed packed = {0};
  for (; !packed.size && *index < file->section_count; ++*index)
    if (is_named(elf_file_section_name(file, &file->sections[*index]), which, sections->is_split))
      packed = read_packed(file, &file->sections[*index]);
  return packed;
}

bool sections_are_packed(const ElfFile *file) {
  return next_part(&(DebugSections){.file = file}, SECTION_INFO, &(size_t){0}).format != FORMAT_PLAIN;
}

// A part that cannot be inflated reads as zeros.
static void unpack_part(Packed packed, void *to) {
  bool whole = true;
  if (packed.format == FORMAT_PLAIN) {
    memcpy(to, packed.stored.start, packed.size);
  } else if (packed.format == FORMAT_ZSTD) {
    whole = ZSTD_decompress(to, packed.size, packed.stored.start, packed.stored.size) == packed.size;
  } else {
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    whole = inflater && libdeflate_zlib_decompress(inflater, packed.stored.start, packed.stored.size, to, packed.size,
                                                   NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
  }
  if (!whole) memset(to, 0, packed.size);
}

static void unpack(const DebugSections *sections, DebugSection which) {
  uint8_t *to = (uint8_t *)sections->of[which].start;
  if ((uintptr_t)to - (uintptr_t)sections->room.start >= sections->room.size) return;
  size_t index = 0;
  for (Packed part; (part = next_part(sections, which, &index)).size; to += part.size) unpack_part(part, to);
}

// This one takes about as long as all the others.
static void unpack_info(void *sections) { unpack(sections, SECTION_INFO); }

// Its start is NULL if it cannot be used where it lies.
static Bytes measure(const DebugSections *sections, DebugSection which) {
  Bytes whole = {0};
  size_t index = 0;
  for (Packed part; (part = next_part(sections, which, &index)).size; whole.size += part.size) {
    bool is_open_string =
        (which == SECTION_STR || which == SECTION_LINE_STR) && part.stored.start[part.stored.size - 1];
    whole.start = whole.size || part.format != FORMAT_PLAIN || is_open_string ? NULL : part.stored.start;
  }
  return whole;
}

// The spare zero ends a string that the file left open.
static size_t room_for(Bytes section) { return section.start || !section.size ? 0 : ALIGN_UP(section.size + 1, 8); }

DebugSections sections_read(const ElfFile *file, bool is_split) {
  DebugSections sections = {.file = file, .is_split = is_split};
  size_t size = 0;
  for (DebugSection i = 0; i < SECTION_COUNT; i++) size += room_for(sections.of[i] = measure(&sections, i));
  if (!size) return sections;
  uint8_t *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) return (DebugSections){0};
  if (size > HUGE_PAGE_BYTES) madvise(room, size, MADV_HUGEPAGE);  // page faults would cost as much as inflating
  sections.room = (Bytes){room, size};
  for (Bytes *section = sections.of; section < sections.of + SECTION_COUNT; section++) {
    size_t needed = room_for(*section);
    if (needed) section->start = room;
    room += needed;
  }
  Job info;
  job_start(&info, unpack_info, &sections, sections.of[SECTION_INFO].size >= LARGE_SECTION_BYTES);
  for (DebugSection i = SECTION_INFO + 1; i < SECTION_LOC; i++) unpack(&sections, i);
  job_finish(&info);
  return sections;
}

void sections_load_locations(DebugSections *sections) {
  for (DebugSection i = SECTION_LOC; i < SECTION_COUNT; i++) unpack(sections, i);
}

void sections_free(DebugSections *sections) {
  if (sections->room.start) munmap((void *)sections->room.start, sections->room.size);
}

static void describe_image(DebugFile *debug) {
  __auto_type image = &debug->image;
  image->header = *debug->sections.file->header;
  image->header.e_phoff = image->header.e_phnum = 0;
  image->header.e_shoff = offsetof(DebugFile, image.sections);
  image->header.e_shnum = COUNT_OF(image->sections);
  image->header.e_shstrndx = 1;
  image->sections[1] = (Elf64_Shdr){
      .sh_type = SHT_STRTAB, .sh_offset = offsetof(DebugFile, image.names), .sh_size = sizeof image->names};
  for (uint32_t i = 0; i < SECTION_COUNT; i++) {
    if (debug->sections.of[i].size) stpcpy(stpcpy(image->names[1 + i], ".debug_"), SECTION_NAMES[i]);
    image->sections[2 + i] = (Elf64_Shdr){(1 + i) * SECTION_NAME_BYTES, SHT_PROGBITS, .sh_size = 1};
  }
}

static void point_at(Elf_Data *data, Bytes bytes) {
  if (!data) return;
  data->d_buf = (void *)bytes.start;
  data->d_size = bytes.size;
}

void debug_file_open(DebugFile *debug) {
  if (!debug->sections.file) return;
  // libdw refuses a file that has only types or strings, as a supplement may. Nothing reads these as lines.
  Bytes *parts = debug->sections.of;
  if (!parts[SECTION_INFO].size && !parts[SECTION_LINE].size)
    parts[SECTION_LINE] = parts[parts[SECTION_TYPES].size ? SECTION_TYPES : SECTION_STR];
  describe_image(debug);
  debug->elf = elf_memory((char *)&debug->image, sizeof debug->image);
  if (!debug->elf) return;
  for (size_t i = 0; i < SECTION_COUNT; i++) {  // old versions of libdw ask for the one, new ones for the other
    Elf_Scn *section = elf_getscn(debug->elf, 2 + i);
    Elf_Data *raw = elf_rawdata(section, NULL);
    point_at(elf_getdata(section, NULL), debug->sections.of[i]);
    point_at(raw, debug->sections.of[i]);
  }
  debug->dwarf = dwarf_begin_elf(debug->elf, DWARF_C_READ, NULL);
}

void debug_file_close(DebugFile *debug) {
  dwarf_end(debug->dwarf);
  elf_end(debug->elf);
}

DebugFile *debug_file_of(Dwarf_CU *unit) {
  return (DebugFile *)elf_rawfile(dwarf_getelf(dwarf_cu_getdwarf(unit)), NULL);
}
