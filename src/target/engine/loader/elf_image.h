// Reads an ELF program's headers and maps its segments, as the kernel's exec does. The file may be damaged.
#pragma once

#include <elf.h>
#include <limits.h>
#include <stddef.h>

#include "base/address.h"
#include "base/error.h"

enum { MAX_SEGMENTS = 1170 };  // the kernel's limit

typedef struct {
  int file;
  Elf64_Ehdr header;
  ElfAddress low, high;  // of the loaded pages
  uint64_t alignment;
  bool executable_stack;
  uint64_t bias;               // once it is mapped
  char interpreter[PATH_MAX];  // or empty
  Elf64_Phdr segments[MAX_SEGMENTS];
} ElfImage;

typedef enum {
  ELF_LOADABLE,
  ELF_32_BIT,
  ELF_INVALID,
} ElfVerdict;

// Borrows the descriptor. The error does not name the file.
ElfVerdict elf_image_read(ElfImage *image, int file, Error *err);

// Told of each range as it is mapped. `file` is -1 for zeroed memory.
typedef void ElfMapped(TargetAddress start, size_t size, int protection, int file, uint64_t offset);

// A position-independent image goes at the hint if that is free.
bool elf_image_map(ElfImage *image, TargetAddress hint, ElfMapped *mapped, Error *err);

// Where the program headers are, once it is mapped.
TargetAddress elf_image_headers_address(const ElfImage *image);
