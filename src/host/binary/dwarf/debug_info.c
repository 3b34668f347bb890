// Opens DWARF. libdw would inflate every compressed section with zlib, which is most of the cost of a first import.
// Instead it is given an image of just the needed sections, inflated by libdeflate, the location lists on demand.
#include "binary/dwarf/debug_info.h"

#include <libdeflate.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zstd.h>

enum { FORMAT_PLAIN = 0, FORMAT_ZLIB = 1, FORMAT_ZSTD = 2 };  // as in ch_type
enum { NAME_BYTES = 24, MAX_RATIO = 1100, HUGE_PAGE_BYTES = 2 << 20, LARGE_SECTION_BYTES = 256 << 10 };

static const char *const SECTION_NAMES[SECTION_COUNT] = {"info",  "abbrev",      "aranges", "line",   "line_str",
                                                         "str",   "str_offsets", "addr",    "ranges", "rnglists",
                                                         "types", "loc",         "loclists"};

typedef struct {
  Bytes stored;
  uint64_t format;
  uint64_t size;
} Packed;

typedef struct {
  Elf64_Ehdr header;
  Elf64_Shdr sections[2 + SECTION_COUNT];  // after the null section and the names
  char names[1 + SECTION_COUNT][NAME_BYTES];
} ImageHeader;

static Packed find_section(const ElfFile *file, DebugSection which) {
  char name[NAME_BYTES];
  (void)snprintf(name, sizeof name, ".debug_%s", SECTION_NAMES[which]);
  const Elf64_Shdr *section = elf_file_section(file, name);
  (void)snprintf(name, sizeof name, ".zdebug_%s", SECTION_NAMES[which]);
  Reader reader = {.rest = elf_file_contents(file, section ? section : elf_file_section(file, name))};
  Packed packed = {.size = reader.rest.size};
  if (!section) {  // "ZLIB" and a big-endian size
    read_bytes(&reader, 4);
    packed = (Packed){.format = FORMAT_ZLIB, .size = __builtin_bswap64(read_unsigned(&reader, 8))};
  } else if (section->sh_flags & SHF_COMPRESSED) {  // an Elf64_Chdr, which may be misaligned
    packed.format = (uint32_t)read_unsigned(&reader, 8);
    packed.size = read_unsigned(&reader, 8);
    read_bytes(&reader, 8);
    if (packed.format != FORMAT_ZSTD) packed.format = FORMAT_ZLIB;
  }
  packed.stored = reader.rest;
  return packed.size && packed.size / MAX_RATIO < packed.stored.size ? packed : (Packed){0};
}

// A section that cannot be inflated reads as zeros.
static void unpack(DebugFile *debug, DebugSection which) {
  Packed packed = find_section(debug->file, which);
  if (!debug->image.size || !packed.size) return;
  void *to = (void *)debug->sections[which].start;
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

static void describe_image(DebugFile *debug, ImageHeader *image) {
  image->header = *debug->file->header;
  image->header.e_phoff = image->header.e_phnum = 0;
  image->header.e_shoff = offsetof(ImageHeader, sections);
  image->header.e_shnum = COUNT_OF(image->sections);
  image->header.e_shstrndx = 1;
  image->sections[1] =
      (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = offsetof(ImageHeader, names), .sh_size = sizeof image->names};
  uint64_t offset = sizeof *image;
  for (uint32_t i = 0; i < SECTION_COUNT; i++) {
    uint64_t size = debug->sections[i].size;
    if (size) (void)snprintf(image->names[1 + i], NAME_BYTES, ".debug_%s", SECTION_NAMES[i]);
    image->sections[2 + i] = (Elf64_Shdr){(1 + i) * NAME_BYTES, SHT_PROGBITS, .sh_offset = offset, .sh_size = size};
    debug->sections[i] = bytes_slice(debug->image, offset, size);
    offset += ALIGN_UP(size + 1, 8);  // the spare zero ends a string that the file left open
  }
}

// This one takes about as long as all the others.
static void unpack_info(void *debug) { unpack(debug, SECTION_INFO); }

static bool build_image(DebugFile *debug) {
  uint64_t size = sizeof(ImageHeader);
  for (size_t i = 0; i < SECTION_COUNT; i++) size += ALIGN_UP(debug->sections[i].size + 1, 8);
  void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return false;
  if (size > HUGE_PAGE_BYTES) madvise(start, size, MADV_HUGEPAGE);  // page faults would cost as much as inflating
  debug->image = (Bytes){start, size};
  describe_image(debug, start);
  Job info;
  job_start(&info, unpack_info, debug, debug->sections[SECTION_INFO].size >= LARGE_SECTION_BYTES);
  for (DebugSection i = SECTION_INFO + 1; i < SECTION_LOC; i++) unpack(debug, i);
  job_finish(&info);
  return true;
}

static void open_file(DebugFile *debug, const ElfFile *file) {
  debug->file = file;
  bool needs_image = false;
  for (DebugSection i = 0; i < SECTION_COUNT; i++) {
    Packed packed = find_section(file, i);
    debug->sections[i] = (Bytes){packed.stored.start, packed.size};
    bool is_open_string = (i == SECTION_STR || i == SECTION_LINE_STR) && packed.size && packed.format == FORMAT_PLAIN &&
                          packed.stored.start[packed.size - 1];
    needs_image |= packed.format != FORMAT_PLAIN || is_open_string;
  }
  if (needs_image && !build_image(debug)) return;
  Bytes bytes = needs_image ? debug->image : file->bytes;
  debug->elf = elf_memory((char *)bytes.start, bytes.size);
  if (debug->elf) debug->dwarf = dwarf_begin_elf(debug->elf, DWARF_C_READ, NULL);
}

static void open_files(void *argument) {
  DebugInfo *info = argument;
  if (info->own.file) open_file(&info->own, info->own.file);
  if (info->own.dwarf && info->shared.file->path) open_file(&info->shared, info->shared.file);
  if (info->shared.dwarf) dwarf_setalt(info->own.dwarf, info->shared.dwarf);
}

static void start_opening(Binary *binary, bool in_background) {
  DebugInfo *info = binary->debug_info = memory_zeroed(1, sizeof *info);
  info->own.file = binary_dwarf_file(binary);
  info->shared.file = &binary->shared_debug_file;
  elf_version(EV_CURRENT);
  job_start(&info->opening, open_files, info, in_background);
}

void binary_read_ahead(Binary *binary) {
  const ElfFile *file = binary_dwarf_file(binary);
  if (file && !binary->debug_info && !binary->cache.stored.size && find_section(file, SECTION_INFO).format)
    start_opening(binary, true);
}

DebugInfo *debug_info_of(Binary *binary) {
  if (!binary->debug_info) start_opening(binary, false);
  DebugInfo *info = binary->debug_info;
  if (!info->is_open) job_finish(&info->opening);
  info->is_open = true;
  return info->own.dwarf ? info : NULL;
}

void debug_info_load_locations(DebugInfo *info) {
  for (DebugSection i = SECTION_LOC; i < SECTION_COUNT && !info->has_locations; i++) unpack(&info->own, i);
  info->has_locations = true;
}

static void close_file(DebugFile *debug) {
  dwarf_end(debug->dwarf);
  elf_end(debug->elf);
  if (debug->image.start) munmap((void *)debug->image.start, debug->image.size);
}

void debug_info_close(DebugInfo *info) {
  if (!info) return;
  if (!info->is_open && info->opening.has_thread) job_finish(&info->opening);
  close_file(&info->own);
  close_file(&info->shared);
  map_free(&info->file_tables);
  free(info);
}
