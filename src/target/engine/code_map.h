// The target's mappings that hold code or could come to, followed through its system calls. Private anonymous memory is
// listed only while it is executable. All of this needs the engine lock.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/code_file.h"

// What backs a mapping.
typedef struct Backing Backing;

typedef struct {
  TargetAddress start, end;
  int protection;
  bool keyed;        // a protection key may forbid reading it
  Backing *backing;  // NULL for private anonymous memory
} Mapping;

// Each of these drops the translations that the change makes stale. `descriptor` is ignored with MAP_ANONYMOUS.
void code_map_add(TargetAddress start, size_t size, int protection, int flags, int descriptor, uint64_t offset);
void code_map_add_vdso(TargetAddress start);
void code_map_remove(TargetAddress start, size_t size);
void code_map_protect(TargetAddress start, size_t size, int protection, bool keyed);
void code_map_move(TargetAddress from, size_t old_size, TargetAddress to, size_t new_size, bool keeps_old);
// The bytes were replaced in some way that no check would notice.
void code_map_rewritten(TargetAddress start, size_t size);

// Call it once an image is adopted. Its translations stay valid wherever this process maps the same code again.
void code_map_inherit(void);
// From now on they do not.
void code_map_disown_inherited(void);
// Before an image is written. An heir that jumps to where this process had generated code must fault.
void code_map_drop_generated(void);
// How often inherited translations were dropped because their file was not there again, in all the images that led
// here.
uint32_t code_map_changed_files(void);

// Borrowed until the next change. NULL if the address is in no listed mapping.
const Mapping *code_map_find(TargetAddress address);
// From bounds_read, or NULL.
const void *code_map_notes(const Mapping *mapping);

// False unless a file is mapped at the address.
bool code_map_file(TargetAddress address, CodeFile *file);

// Asks `record` about the file at the address, as raw_mailbox_ask does. A later process takes this one's translations
// of the file only if it gets the same answer, and then does not ask again: so what is made of the answer must be KEPT.
const void *code_map_ask(TargetAddress address, RawTopic topic, size_t *size);
// Instead says that no later process may take them.
void code_map_disown(TargetAddress address);

// Whether a file is mapped there that only the program could change, so not one that a JIT maps twice.
bool code_map_is_private_file(TargetAddress address);

// The executable memory around an address.
typedef struct CodeSpan {
  TargetAddress start, end;  // of its mapping: where instructions of one unit may start
  TargetAddress limit;       // how far bytes can be read, perhaps into the next mapping
  uint32_t id;               // of its RawMapping
  bool changeable;           // with no system call
  bool shared;               // so perhaps through another address
  bool keyed;
  const void *notes;  // from bounds_read, or NULL
} CodeSpan;

// Returns 0, or the signal that fetching from the address raises.
int code_map_span(TargetAddress address, CodeSpan *span);
