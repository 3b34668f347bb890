// What patching needs to know of a binary's file.
#pragma once

#include "binary/binary.h"
#include "binary/elf_file.h"

bool binary_is_rewritten(const Binary *binary);
const ElfFile *binary_file(const Binary *binary);
// The first entry of the dynamic section with this tag, or NULL.
const Elf64_Dyn *binary_dynamic_entry(const Binary *binary, int64_t tag);
// Why none of its code can be patched, or NULL.
const char *binary_patch_obstacle(const Binary *binary);
