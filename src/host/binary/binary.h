// One ELF file: its segments, its functions and their names. Source positions are in binary/dwarf/source.h.
// Symbols, names and lines are read on first use, so a Binary is for one thread at a time; separate ones are
// independent. Everything returned is borrowed until binary_close.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/address.h"
#include "base/error.h"

typedef struct Binary Binary;

typedef struct {
  const char *const *debug_dirs;  // searched for separate debug files, before /usr/lib/debug
  size_t debug_dir_count;
  bool no_cache;  // neither read nor write the cache of symbols and lines
} BinaryOptions;

// Both copy their arguments; options may be NULL. The caller closes the result. On failure, they set err and return
// NULL. `name` stands in for the path, as in "[vdso]".
Binary *binary_open(const char *path, const BinaryOptions *options, Error *err);
Binary *binary_open_memory(const char *name, const void *bytes, size_t size, const BinaryOptions *options, Error *err);
// Also saves to the cache what was newly read. Accepts NULL.
void binary_close(Binary *binary);
// Starts to inflate the debug data on another thread, unless the cache seems to make that needless.
void binary_read_ahead(Binary *binary);
// Saves newly read symbols and lines to the cache, as closing does.
void binary_save_cache(Binary *binary);

const char *binary_path(const Binary *binary);
// Whether it lies in one of the system's folders, and so is not the user's own code.
bool binary_path_is_system(const char *path);
// The last component of the path; libz.so.1 for libz.so.1.2.13, when that is its soname.
const char *binary_name(const Binary *binary);
// In lower-case hexadecimal; "" without one.
const char *binary_build_id(const Binary *binary);
ElfAddress binary_entry(const Binary *binary);

// A PT_LOAD entry. Its file range lies within the file.
typedef struct {
  ElfAddress address;
  uint64_t memory_size;
  uint64_t offset;
  uint64_t file_size;
  bool executable;
  bool writable;
} Segment;

const Segment *binary_segments(const Binary *binary, size_t *count);
// An offset just outside a segment, on one of its pages, is converted too, so a mapping's offset can be passed.
// Where segments share a page, the executable one wins.
bool binary_offset_to_address(const Binary *binary, uint64_t offset, ElfAddress *address);
bool binary_address_to_offset(const Binary *binary, ElfAddress address, uint64_t *offset);
// The file's bytes from the address to the end of its segment, or NULL when the file has none there.
const uint8_t *binary_bytes_at(const Binary *binary, ElfAddress address, size_t *available);

typedef enum {
  FUNCTION_SYMBOL,    // named by a symbol
  FUNCTION_UNWIND,    // an entry of the unwind table that no symbol names: libz.so.1+0x3a10
  FUNCTION_PLT,       // puts@plt
  FUNCTION_UNCLAIMED  // code, or mere padding, between the others; named like FUNCTION_UNWIND
} FunctionKind;

typedef enum { LINKAGE_UNKNOWN, LINKAGE_GLOBAL, LINKAGE_LOCAL, LINKAGE_WEAK, LINKAGE_UNIQUE } Linkage;

typedef enum {
  VISIBILITY_UNKNOWN,
  VISIBILITY_DEFAULT,
  VISIBILITY_HIDDEN,
  VISIBILITY_INTERNAL,
  VISIBILITY_PROTECTED
} Visibility;

typedef enum {
  FUNCTION_COLD = 1 << 0,       // a part split off another function: see binary_function_parent
  FUNCTION_IFUNC = 1 << 1,      // the resolver of an indirect function
  FUNCTION_OVERLAPS = 1 << 2,   // its symbol's range shares code with another's
  FUNCTION_PADDING = 1 << 3,    // unclaimed, and nothing but alignment filler
  FUNCTION_ALIASED = 1 << 4,    // another function symbol has its address and size: see binary/dwarf/twins.h
  FUNCTION_ABANDONED = 1 << 5,  // what an optimiser left behind when it moved a function
  FUNCTION_UNUSED = FUNCTION_PADDING | FUNCTION_ABANDONED,  // it is no function of the program's, unless it runs
} FunctionFlag;

// Functions do not overlap, and together they cover all code. Where a symbol lies inside another, the outer one ends
// there, and its rest is a FUNCTION_COLD part.
typedef struct {
  ElfAddress address;
  uint32_t size;
  uint32_t symbol;     // private: see binary_function_names
  uint32_t parent;     // private: see binary_function_parent
  uint8_t kind;        // FunctionKind
  uint8_t linkage;     // Linkage
  uint8_t visibility;  // Visibility
  uint8_t flags;       // FunctionFlag bits
} Function;

// Sorted by address. Every Function pointer points into this array, so its index can key a table.
const Function *binary_functions(Binary *binary, size_t *count);
// NULL when the address is not in the file's code.
const Function *binary_function_at(Binary *binary, ElfAddress address);
// The function that a cold part belongs to. NULL for other functions, and when it is not known.
const Function *binary_function_parent(Binary *binary, const Function *function);

// None is NULL or empty. They are the file's bytes, so need not be UTF-8 or printable.
typedef struct {
  const char *name;       // short: ns::load, ns::load.cold, memcpy
  const char *full_name;  // ns::load(char const*), memcpy@GLIBC_2.2.5
  const char *symbol;     // _ZN2ns4loadEPKc, memcpy@GLIBC_2.2.5; only a version that is not the default one is shown
} Names;

// Demangles on the first call for each function.
const Names *binary_function_names(Binary *binary, const Function *function);
// The same for any symbol that the binary owns, such as an alias.
const Names *binary_demangle(Binary *binary, const char *symbol);

// Names.symbol without the cost of demangling; "" when no symbol names the function.
const char *binary_function_symbol(Binary *binary, const Function *function);
// The function's other symbols, as the file spells them, then those of each indirect function that it is a version of.
// Returns NULL from the first index past the last.
const char *binary_function_alias(Binary *binary, const Function *function, size_t index);
