// An x86-64 ELF file in memory, with its headers checked against its size. A zeroed one has no sections.
#pragma once

#include <elf.h>

#include "base/error.h"
#include "binary/bytes.h"

enum { MAX_BUILD_ID_BYTES = 64, BUILD_ID_TEXT_SIZE = 2 * MAX_BUILD_ID_BYTES + 1 };

typedef struct {
  Bytes bytes;  // a private, writable mapping
  char *path;
  uint64_t identity;  // changes when the file does; 0 for a copy of memory
  const Elf64_Ehdr *header;
  const Elf64_Phdr *segments;
  size_t segment_count;
  const Elf64_Shdr *sections;
  size_t section_count;
  Bytes section_names;
  bool is_rewritten;  // see rewritten.h
  char build_id[BUILD_ID_TEXT_SIZE];
} ElfFile;

// On failure both leave the file zeroed.
bool elf_file_open(ElfFile *file, const char *path, Error *err);
bool elf_file_copy(ElfFile *file, const char *name, Bytes bytes, Error *err);
void elf_file_close(ElfFile *file);

const char *elf_file_section_name(const ElfFile *file, const Elf64_Shdr *section);
// These three give NULL when there is none.
const Elf64_Shdr *elf_file_section(const ElfFile *file, const char *name);
const Elf64_Shdr *elf_file_section_of_type(const ElfFile *file, uint32_t type);
const Elf64_Phdr *elf_file_segment(const ElfFile *file, uint32_t type);
// Empty for NULL, and for a section whose contents are not in the file.
Bytes elf_file_contents(const ElfFile *file, const Elf64_Shdr *section);
// The entries of .symtab, and their strings. Empty for NULL, and for a file without them.
Bytes elf_file_symbols(const ElfFile *file, Bytes *strings);

// Writes "" for an id that is too long.
void build_id_format(Bytes id, char text[BUILD_ID_TEXT_SIZE]);
