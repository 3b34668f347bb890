// The slots of the global offset table, through which code calls other modules and indirect functions.
#pragma once

#include "binary/dynamic.h"

// Maps each slot's address to its Elf64_Rela. The caller frees the result.
Map got_read(const Binary *binary, const Dynamic *dynamic);
