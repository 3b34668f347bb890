// Maps an ELF file and checks its headers. Damaged section headers count as absent, as they do for the kernel.
#include "binary/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "base/memory.h"
#include "binary/rewritten.h"

void build_id_format(Bytes id, char text[BUILD_ID_TEXT_SIZE]) {
  for (size_t i = 0; i < id.size && id.size <= MAX_BUILD_ID_BYTES; i++) {
    *text++ = "0123456789abcdef"[id.start[i] >> 4];
    *text++ = "0123456789abcdef"[id.start[i] & 15];
  }
  *text = '\0';
}

static void read_notes(ElfFile *file, Bytes notes) {
  Reader reader = {.rest = notes};
  while (reader.rest.size && !file->build_id[0]) {
    uint64_t name_size = read_unsigned(&reader, 4);
    uint64_t size = read_unsigned(&reader, 4);
    uint64_t type = read_unsigned(&reader, 4);
    const char *name = bytes_string(read_bytes(&reader, ALIGN_UP(name_size, 4)), 0);
    Bytes value = bytes_slice(read_bytes(&reader, ALIGN_UP(size, 4)), 0, size);
    if (type == NT_GNU_BUILD_ID && strcmp(name, ELF_NOTE_GNU) == 0) build_id_format(value, file->build_id);
  }
}

static void read_build_id(ElfFile *file) {
  for (size_t i = 0; i < file->section_count; i++)
    if (file->sections[i].sh_type == SHT_NOTE) read_notes(file, elf_file_contents(file, &file->sections[i]));
  for (size_t i = 0; i < file->segment_count; i++)
    if (file->segments[i].p_type == PT_NOTE)
      read_notes(file, bytes_slice(file->bytes, file->segments[i].p_offset, file->segments[i].p_filesz));
}

static void read_sections(ElfFile *file) {
  const Elf64_Ehdr *header = file->header;
  Bytes table = bytes_aligned(bytes_from(file->bytes, header->e_shoff));
  if (!header->e_shoff || header->e_shentsize != sizeof(Elf64_Shdr) || table.size < sizeof(Elf64_Shdr)) return;
  const Elf64_Shdr *sections = (const Elf64_Shdr *)table.start;
  uint64_t count = header->e_shnum ? header->e_shnum : sections[0].sh_size;
  uint64_t names = header->e_shstrndx == SHN_XINDEX ? sections[0].sh_link : header->e_shstrndx;
  if (count > table.size / sizeof(Elf64_Shdr) || names >= count) return;
  file->sections = sections;
  file->section_count = count;
  file->section_names = elf_file_contents(file, &sections[names]);
}

static bool read_headers(ElfFile *file, Error *err) {
  const Elf64_Ehdr *header = file->header = (const Elf64_Ehdr *)file->bytes.start;
  file->is_rewritten = rewritten_undo(file->bytes);
  if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return error_set(err, "%s is not an ELF file", file->path);
  if (header->e_ident[EI_CLASS] == ELFCLASS32)
    return error_set(err, "%s is a 32-bit file; census reads only x86-64 code", file->path);
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
      header->e_machine != EM_X86_64)
    return error_set(err, "%s is for another processor; census reads only x86-64 code", file->path);
  Bytes table = bytes_aligned(bytes_slice(file->bytes, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)));
  if (header->e_phnum && (!table.size || header->e_phentsize != sizeof(Elf64_Phdr)))
    return error_set(err, "%s is truncated or damaged: its program headers cannot be read", file->path);
  file->segments = (const Elf64_Phdr *)table.start;
  file->segment_count = header->e_phnum;
  read_sections(file);
  read_build_id(file);
  return true;
}

// Maps zeros when the descriptor is -1.
static void *map(ElfFile *file, int descriptor, size_t size, Error *err) {
  if (size < sizeof(Elf64_Ehdr)) {
    error_set(err, "%s is %s", file->path, size ? "too short to be an ELF file" : "empty");
    return NULL;
  }
  int flags = MAP_PRIVATE | MAP_NORESERVE | (descriptor < 0 ? MAP_ANONYMOUS : 0);
  void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (start == MAP_FAILED) {
    error_set(err, "cannot read %s: %s", file->path, strerror(errno));
    return NULL;
  }
  file->bytes = (Bytes){start, size};
  return start;
}

static bool map_descriptor(ElfFile *file, int descriptor, Error *err) {
  struct stat status;
  if (descriptor < 0 || fstat(descriptor, &status) != 0)
    return error_set(err, "cannot open %s: %s", file->path, strerror(errno));
  if (!S_ISREG(status.st_mode))
    return error_set(err, "%s is %s", file->path, S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  int64_t facts[] = {(int64_t)status.st_ino, status.st_size,        status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  file->identity = hash_bytes(facts, sizeof facts) | 1;
  return map(file, descriptor, (size_t)status.st_size, err);
}

bool elf_file_open(ElfFile *file, const char *path, Error *err) {
  *file = (ElfFile){.path = memory_format("%s", path)};
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  bool opened = map_descriptor(file, descriptor, err) && read_headers(file, err);
  if (descriptor >= 0) close(descriptor);
  if (!opened) elf_file_close(file);
  return opened;
}

bool elf_file_copy(ElfFile *file, const char *name, Bytes bytes, Error *err) {
  *file = (ElfFile){.path = memory_format("%s", name)};
  void *copy = map(file, -1, bytes.size, err);
  if (copy) memcpy(copy, bytes.start, bytes.size);
  if (copy && read_headers(file, err)) return true;
  elf_file_close(file);
  return false;
}

void elf_file_close(ElfFile *file) {
  if (file->bytes.start) munmap((void *)file->bytes.start, file->bytes.size);
  free(file->path);
  *file = (ElfFile){0};
}

const char *elf_file_section_name(const ElfFile *file, const Elf64_Shdr *section) {
  return bytes_string(file->section_names, section->sh_name);
}

const Elf64_Shdr *elf_file_section(const ElfFile *file, const char *name) {
  for (size_t i = 0; i < file->section_count; i++)
    if (strcmp(elf_file_section_name(file, &file->sections[i]), name) == 0) return &file->sections[i];
  return NULL;
}

const Elf64_Shdr *elf_file_section_of_type(const ElfFile *file, uint32_t type) {
  for (size_t i = 0; i < file->section_count; i++)
    if (file->sections[i].sh_type == type) return &file->sections[i];
  return NULL;
}

const Elf64_Phdr *elf_file_segment(const ElfFile *file, uint32_t type) {
  for (size_t i = 0; i < file->segment_count; i++)
    if (file->segments[i].p_type == type) return &file->segments[i];
  return NULL;
}

Bytes elf_file_contents(const ElfFile *file, const Elf64_Shdr *section) {
  if (!section || section->sh_type == SHT_NOBITS) return (Bytes){0};
  return bytes_slice(file->bytes, section->sh_offset, section->sh_size);
}

Bytes elf_file_symbols(const ElfFile *file, Bytes *strings) {
  const Elf64_Shdr *section = file ? elf_file_section_of_type(file, SHT_SYMTAB) : NULL;
  if (!section || section->sh_link >= file->section_count) return *strings = (Bytes){0};
  *strings = elf_file_contents(file, &file->sections[section->sh_link]);
  return bytes_aligned(elf_file_contents(file, section));
}
