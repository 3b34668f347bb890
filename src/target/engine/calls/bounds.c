// Takes function starts from the unwind table, the symbol table and Go's table. The file may be damaged.
#include "engine/calls/bounds.h"

#include <elf.h>
#include <string.h>
#include <sys/stat.h>

#include "base/kernel.h"
#include "base/search.h"
#include "base/vector.h"
#include "engine/layout.h"

enum { MAX_PLTS = 4, MAX_TABLE_BYTES = 1 << 30, TABLE_OF_OFFSETS = 0x3b, COUNT_IN_4_BYTES = 0x03 };

struct Bounds {
  uint64_t bias;
  struct {
    ElfAddress start, size;
  } plts[MAX_PLTS];
  size_t count;
  uint32_t starts[];  // rising
};

typedef struct {
  int descriptor;
  const uint8_t *image;
  uint64_t size;
  VECTOR(uint32_t) starts;
  size_t sorted;  // how many came in order, from the unwind table's index
} Reading;

// The caller frees the result, which ends in a NUL. Parts that cannot be read are zero.
static void *read_part(const Reading *reading, uint64_t offset, uint64_t *size) {
  if (offset > reading->size || *size > reading->size - offset || *size > MAX_TABLE_BYTES) *size = 0;
  void *part = memory_zeroed(1, *size + 1);
  if (reading->descriptor >= 0)
    KERNEL(SYS_pread64, reading->descriptor, part, *size, offset);
  else if (*size)
    memcpy(part, reading->image + offset, *size);
  return part;
}

static size_t count_up_to(const uint32_t *starts, size_t count, uint64_t address) {
  return SEARCH(i, 0, count, starts[i] <= address);
}

static void add_start(Reading *reading, ElfAddress address) {
  size_t before = reading->starts.items ? count_up_to(reading->starts.items, reading->sorted, address) : 0;
  if (address <= UINT32_MAX && !(before && reading->starts.items[before - 1] == address))
    VECTOR_PUSH(&reading->starts, (uint32_t)address);
}

static void read_unwind_index(Reading *reading, const Elf64_Phdr *segment) {
  uint64_t size = segment->p_filesz;
  int32_t *words = read_part(reading, segment->p_offset, &size);
  const uint8_t *encodings = (const uint8_t *)words;
  if (size >= 12 && encodings[2] == COUNT_IN_4_BYTES && encodings[3] == TABLE_OF_OFFSETS) {
    size_t count = (uint32_t)words[2] < (size - 12) / 8 ? (uint32_t)words[2] : (size - 12) / 8;
    VECTOR_RESERVE(&reading->starts, count);
    for (size_t i = 0; i < count; i++)
      reading->starts.items[i] = (uint32_t)(segment->p_vaddr + (uint64_t)words[3 + 2 * i]);
    reading->sorted = reading->starts.count = count;
  }
  free(words);
}

// For static programs, which have no index. Compilers write each start as four bytes, relative to themselves.
static void read_unwind_table(Reading *reading, const Elf64_Shdr *section) {
  uint64_t size = section->sh_size;
  int32_t *words = read_part(reading, section->sh_offset, &size);
  for (size_t at = 0; at + 3 <= size / 4 && words[at] > 0; at += 1 + (size_t)words[at] / 4)
    if (words[at + 1]) add_start(reading, section->sh_addr + 4 * (at + 2) + (uint64_t)words[at + 2]);
  free(words);
}

static void read_symbols(Reading *reading, const Elf64_Shdr *section) {
  uint64_t size = section->sh_size;
  Elf64_Sym *symbols = read_part(reading, section->sh_offset, &size);
  for (const Elf64_Sym *symbol = symbols; symbol < symbols + size / sizeof *symbol; symbol++) {
    int type = ELF64_ST_TYPE(symbol->st_info);
    bool is_label = type == STT_NOTYPE && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL && symbol->st_size;
    if (symbol->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC || is_label))
      add_start(reading, symbol->st_value);
  }
  free(symbols);
}

// `go test` strips its programs, and Go writes no unwind table. This layout is that of Go 1.18 and later.
static void read_go_table(Reading *reading, const Elf64_Shdr *section) {
  enum { COUNT = 1, TEXT = 3, INDEX = 8, HEADER_WORDS };
  uint64_t size = HEADER_WORDS * sizeof(uint64_t), *header = read_part(reading, section->sh_offset, &size);
  if (size && ((uint32_t)*header | 1) == 0xfffffff1 && header[TEXT]) {
    size = header[COUNT] * 2 * sizeof(uint32_t);
    uint32_t *index = read_part(reading, section->sh_offset + header[INDEX], &size);
    for (size_t i = 0; i < size / sizeof *index; i += 2) add_start(reading, header[TEXT] + index[i]);
    free(index);
  }
  free(header);
}

static void read_sections(Reading *reading, const Elf64_Ehdr *header, Bounds *bounds) {
  uint64_t size = header->e_shnum * sizeof(Elf64_Shdr);
  Elf64_Shdr *sections = read_part(reading, header->e_shoff, &size);
  size_t count = size / sizeof *sections, plts = 0;
  uint64_t names_size = header->e_shstrndx < count ? sections[header->e_shstrndx].sh_size : 0;
  char *names = read_part(reading, names_size ? sections[header->e_shstrndx].sh_offset : 0, &names_size);
  for (const Elf64_Shdr *section = sections; section < sections + count; section++) {
    const char *name = names + (section->sh_name < names_size ? section->sh_name : names_size);
    bool lacks_most = 2 * reading->sorted < section->sh_size / sizeof(Elf64_Sym);  // as musl's unwind table does
    if (section->sh_type == SHT_SYMTAB || (section->sh_type == SHT_DYNSYM && lacks_most))
      read_symbols(reading, section);
    if (!reading->sorted && strcmp(name, ".eh_frame") == 0) read_unwind_table(reading, section);
    if (strcmp(name, ".gopclntab") == 0) read_go_table(reading, section);
    if (plts < MAX_PLTS && (strncmp(name, ".plt", 4) == 0 || strcmp(name, ".iplt") == 0)) {
      bounds->plts[plts].start = section->sh_addr;
      bounds->plts[plts++].size = section->sh_size;
      add_start(reading, section->sh_addr);
    }
  }
  free(names);
  free(sections);
}

static void read_segments(Reading *reading, const Elf64_Ehdr *header, Bounds *bounds, TargetAddress start,
                          uint64_t offset) {
  uint64_t size = header->e_phnum * sizeof(Elf64_Phdr);
  Elf64_Phdr *segments = read_part(reading, header->e_phoff, &size);
  for (const Elf64_Phdr *segment = segments; segment < segments + size / sizeof *segment; segment++) {
    if (segment->p_type == PT_GNU_EH_FRAME && !reading->sorted) read_unwind_index(reading, segment);
    if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && ALIGN_DOWN(segment->p_offset, PAGE) <= offset)
      bounds->bias = start - offset + segment->p_offset - segment->p_vaddr;
  }
  free(segments);
}

static int by_value(const void *a, const void *b) {
  return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

static Bounds *merged(const Reading *reading, const Bounds *head) {
  uint32_t *starts = reading->starts.items;
  size_t count = reading->starts.count;
  if (count > reading->sorted) qsort(starts + reading->sorted, count - reading->sorted, sizeof *starts, by_value);
  Bounds *bounds = memory_zeroed(1, sizeof *bounds + count * sizeof *starts);
  memcpy(bounds, head, sizeof *bounds);
  for (size_t left = 0, right = reading->sorted; bounds->count < count;) {
    bool from_left = right == count || (left < reading->sorted && starts[left] <= starts[right]);
    bounds->starts[bounds->count++] = starts[from_left ? left++ : right++];
  }
  return bounds;
}

Bounds *bounds_read(int descriptor, TargetAddress start, uint64_t offset) {
  struct stat status = {.st_size = (off_t)MEBIBYTES(1)};  // the kernel's own image can be trusted
  if (descriptor >= 0) KERNEL(SYS_fstat, descriptor, &status);
  Reading reading = {descriptor, (const uint8_t *)start, .size = (uint64_t)status.st_size};
  uint64_t size = sizeof(Elf64_Ehdr);
  Elf64_Ehdr *header = read_part(&reading, 0, &size);
  Bounds head = {0}, *bounds = NULL;
  if (size && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0) {
    read_segments(&reading, header, &head, start, offset);
    read_sections(&reading, header, &head);
    bounds = merged(&reading, &head);
  }
  free(header);
  VECTOR_FREE(&reading.starts);
  return bounds;
}

// How many functions start at or before the address.
static size_t count_before(const Bounds *bounds, TargetAddress address) {
  static size_t last;  // most questions are about the same function as the one before
  ElfAddress place = address - bounds->bias;
  if (!last || last >= bounds->count || place < bounds->starts[last - 1] || place >= bounds->starts[last])
    last = count_up_to(bounds->starts, bounds->count, place);
  return last;
}

TargetAddress bounds_function(const Bounds *bounds, TargetAddress address) {
  size_t count = bounds ? count_before(bounds, address) : 0;
  return count ? bounds->starts[count - 1] + bounds->bias : 0;
}

TargetAddress bounds_next(const Bounds *bounds, TargetAddress address) {
  size_t count = bounds ? count_before(bounds, address) : 0;
  return bounds && count < bounds->count ? bounds->starts[count] + bounds->bias : 0;
}

bool bounds_in_plt(const Bounds *bounds, TargetAddress address) {
  for (size_t i = 0; bounds && i < MAX_PLTS; i++)
    if (address - bounds->bias - bounds->plts[i].start < bounds->plts[i].size) return true;
  return false;
}
