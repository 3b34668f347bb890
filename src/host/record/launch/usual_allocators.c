// Lists each family's functions, and joins them with the prefixes under which a binary has that family.
#include "launch/usual_allocators.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

enum { MAX_SYMBOL_BYTES = 128 };

// A function with no letter only does the allocator's housekeeping, so what it maps and frees is not the program's.
typedef struct {
  const char *symbols;  // with spaces between
  const char *roles;    // a letter for each argument: pointer, out, alignment, count, size, or _
  RawAllocatorKind kind;
  RawAllocatorForm form;
} Entry;

static const Entry STANDARD[] = {
    {"malloc valloc pvalloc", .roles = "s"},
    {"calloc", .roles = "cs"},
    {"realloc", .roles = "ps"},
    {"reallocf", .roles = "ps", .form = RAW_FORM_ALWAYS_FREES},
    {"reallocarray", .roles = "pcs"},
    {"memalign aligned_alloc", .roles = "as"},
    {"posix_memalign", .roles = "oas"},
    {"free cfree free_sized free_aligned_sized", .roles = "p"},
    {0},
};

static const Entry UNPREFIXED[] = {
    {"_Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t _Znwm12__hot_cold_t _Znam12__hot_cold_t "
     "_ZnwmRKSt9nothrow_t12__hot_cold_t _ZnamRKSt9nothrow_t12__hot_cold_t __size_returning_new "
     "__size_returning_new_hot_cold",
     .roles = "s", .kind = RAW_ALLOCATOR_OPERATOR},
    {"_ZnwmSt11align_val_t _ZnamSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t "
     "_ZnwmSt11align_val_t12__hot_cold_t _ZnamSt11align_val_t12__hot_cold_t "
     "_ZnwmSt11align_val_tRKSt9nothrow_t12__hot_cold_t _ZnamSt11align_val_tRKSt9nothrow_t12__hot_cold_t "
     "__size_returning_new_aligned __size_returning_new_aligned_hot_cold",
     .roles = "sa", .kind = RAW_ALLOCATOR_OPERATOR},
    {"_ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t _ZdlPvSt11align_val_t "
     "_ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t _ZdlPvSt11align_val_tRKSt9nothrow_t "
     "_ZdaPvSt11align_val_tRKSt9nothrow_t",
     .roles = "p", .kind = RAW_ALLOCATOR_OPERATOR},
    // Google's TCMalloc. Its other functions have standard names too.
    {"TCMallocInternalAllocAtLeast", .roles = "s"},
    {"TCMallocInternalAlignedAllocAtLeast", .roles = "as"},
    {"TCMallocInternalSdallocx", .roles = "p"},
    // How gperftools, jemalloc and mimalloc start, tidy up and get their memory.
    {"_Z20TCMalloc_SystemAllocmPmm jemalloc_constructor je_pages_map _rjem_je_pages_map _mi_process_init "
     "_mi_thread_done _mi_prim_alloc _ZN13TCMallocGuardC1Ev _ZN15MallocExtension8RegisterEPS_",
     .roles = ""},
    {"exit quick_exit", .roles = "", .kind = RAW_ALLOCATOR_EXIT},
    {"execl execle execlp execv execve execveat execvp execvpe fexecve", .roles = "", .kind = RAW_ALLOCATOR_EXEC},
    {"_IO_file_doallocate", .roles = "", .kind = RAW_ALLOCATOR_BUFFERS},
    {"__cxa_atexit", .roles = "", .kind = RAW_ALLOCATOR_KEEPS},
    {0},
};

// Those that end in _with_usize are Redis's.
static const Entry JEMALLOC[] = {
    {"mallocx malloc_with_usize", .roles = "s"},
    {"calloc_with_usize", .roles = "cs"},
    {"rallocx realloc_with_usize", .roles = "ps"},
    {"xallocx", .roles = "ps", .form = RAW_FORM_IN_PLACE},
    {"dallocx sdallocx free_with_usize", .roles = "p"},
    {"mallctl mallctlbymib mallctlnametomib", .roles = ""},
    {0},
};

static const Entry TCMALLOC[] = {
    {"malloc_skip_new_handler new newarray new_nothrow newarray_nothrow", .roles = "s"},
    {"new_aligned newarray_aligned new_aligned_nothrow newarray_aligned_nothrow", .roles = "sa"},
    {"delete delete_sized delete_nothrow delete_aligned delete_sized_aligned delete_aligned_nothrow deletearray "
     "deletearray_sized deletearray_nothrow deletearray_aligned deletearray_sized_aligned deletearray_aligned_nothrow",
     .roles = "p"},
    {0},
};

// Each of these also has a form that takes a heap first.
static const Entry MIMALLOC_BLOCKS[] = {
    {"malloc zalloc malloc_small zalloc_small alloc_new", .roles = "s"},
    {"calloc mallocn alloc_new_n", .roles = "cs"},
    {"malloc_aligned malloc_aligned_at zalloc_aligned zalloc_aligned_at", .roles = "sa"},
    {"calloc_aligned calloc_aligned_at", .roles = "csa"},
    {"realloc rezalloc", .roles = "ps"},
    {"reallocf", .roles = "ps", .form = RAW_FORM_ALWAYS_FREES},
    {"reallocn recalloc", .roles = "pcs"},
    {"realloc_aligned realloc_aligned_at rezalloc_aligned rezalloc_aligned_at", .roles = "psa"},
    {"recalloc_aligned recalloc_aligned_at", .roles = "pcsa"},
    {"strdup strndup", .roles = "s", .form = RAW_FORM_STRING},
    {"realpath", .roles = "_s", .form = RAW_FORM_STRING},
    {0},
};

static const Entry MIMALLOC[] = {
    {"new new_nothrow umalloc umalloc_small uzalloc_small", .roles = "s"},
    {"new_n ucalloc", .roles = "cs"},
    {"new_aligned new_aligned_nothrow umalloc_aligned uzalloc_aligned", .roles = "sa"},
    {"new_realloc urealloc expand _expand", .roles = "ps"},
    {"new_reallocn", .roles = "pcs"},
    {"aligned_recalloc aligned_offset_recalloc", .roles = "pcsa"},
    {"mbsdup", .roles = "s", .form = RAW_FORM_STRING},
    {"free_size free_size_aligned free_aligned free_small ufree", .roles = "p"},
    {"heap_destroy", .roles = "", .form = RAW_FORM_DESTROYS_HEAP},
    {"heap_delete", .roles = "", .form = RAW_FORM_DELETES_HEAP},
    {"heap_set_default", .roles = "", .form = RAW_FORM_CHOOSES_HEAP},
    {"heap_new heap_new_ex heap_new_in_arena heap_collect collect process_init thread_init thread_done "
     "reserve_os_memory reserve_os_memory_ex",
     .roles = ""},
    {0},
};

// A row keeps whether its function takes a heap first in its lowest bit.
static void add_entries(UsualAllocators *usual, const char *prefix, int length, const Entry *entries, bool takes_heap) {
  for (const Entry *entry = entries; entry->symbols; entry++) {
    for (const char *name = entry->symbols; *name; name += strspn(name, " ")) {
      char symbol[MAX_SYMBOL_BYTES];
      int name_length = (int)strcspn(name, " ");
      (void)snprintf(symbol, sizeof symbol, "%.*s%.*s", length, prefix, name_length, name);
      map_put(&usual->by_symbol, hash_string(symbol), (uintptr_t)entry | takes_heap);
      name += name_length;
    }
  }
}

static void add_family(UsualAllocators *usual, const char *prefix, const Entry *entries) {
  add_entries(usual, prefix, (int)strlen(prefix), STANDARD, false);
  add_entries(usual, prefix, (int)strlen(prefix), entries, false);
}

static void add_mimalloc(UsualAllocators *usual) {
  add_family(usual, "mi_", MIMALLOC);
  add_entries(usual, "mi_", -1, MIMALLOC_BLOCKS, false);
  add_entries(usual, "mi_heap_", -1, MIMALLOC_BLOCKS, true);
  add_entries(usual, "mi_theap_", -1, MIMALLOC_BLOCKS, true);
}

// jemalloc can be built with any prefix. A linker may drop the functions that tell it, so the common ones always hold.
static void add_jemalloc_of(UsualAllocators *usual, const char *symbol) {
  const char *name = strrchr(symbol, '_');
  if (!name++ || (strcmp(name, "mallctl") != 0 && strcmp(name, "sdallocx") != 0)) return;
  add_entries(usual, symbol, (int)(name - symbol), STANDARD, false);
  add_entries(usual, symbol, (int)(name - symbol), JEMALLOC, false);
}

static bool holds_text(const Binary *binary, const char *text) {
  size_t count, size;
  const Segment *segments = binary_segments(binary, &count);
  for (const Segment *segment = segments; segment < segments + count; segment++) {
    const uint8_t *bytes = segment->writable ? NULL : binary_bytes_at(binary, segment->address, &size);
    if (bytes && memmem(bytes, size, text, strlen(text))) return true;
  }
  return false;
}

// By the start of its messages.
static bool holds_allocator(const Binary *binary) {
  return holds_text(binary, "<jemalloc>: ") || holds_text(binary, "mimalloc: ") ||
         holds_text(binary, "TCMALLOC_RELEASE_RATE");
}

UsualAllocators usual_allocators_open(Binary *binary) {
  UsualAllocators usual = {0};
  add_family(&usual, "", UNPREFIXED);
  add_family(&usual, "", JEMALLOC);
  add_family(&usual, "je_", JEMALLOC);
  add_family(&usual, "_rjem_", JEMALLOC);
  add_entries(&usual, "__libc_", -1, STANDARD, false);
  bool may_hide = true, has_mimalloc = false;
  size_t count;
  const Function *functions = binary_functions(binary, &count);
  for (const Function *function = functions; function < functions + count; function++) {
    if (function->kind != FUNCTION_SYMBOL) continue;
    may_hide &= function->linkage != LINKAGE_LOCAL;
    const char *symbol = binary_function_symbol(binary, function);
    for (size_t i = 0; symbol; symbol = binary_function_alias(binary, function, i++)) {
      add_jemalloc_of(&usual, symbol);
      if (strcmp(symbol, "tc_malloc") == 0) add_family(&usual, "tc_", TCMALLOC);
      has_mimalloc |= strncmp(symbol, "mi_", 3) == 0 && (strstr(symbol, "_malloc") || strstr(symbol, "_zalloc"));
      if (!may_hide) continue;
      may_hide &= strcmp(symbol, "PyMem_SetAllocator") != 0;  // CPython holds a mimalloc, but uses it only on request
      may_hide &= !strstr(symbol, "mallctl") && strcmp(symbol, "malloc") != 0 && strcmp(symbol, "tc_malloc") != 0;
    }
  }
  if (has_mimalloc) add_mimalloc(&usual);
  usual.hides_one = may_hide && !has_mimalloc && holds_allocator(binary);
  return usual;
}

bool usual_allocators_find(const UsualAllocators *usual, const char *symbol, RawAllocator *allocator) {
  static const char ROLE_LETTERS[RAW_HEAP_ROLES + 1] = "poacs";
  uint64_t row = map_get(&usual->by_symbol, hash_bytes(symbol, strcspn(symbol, "@")));
  if (!row) return false;
  const Entry *entry = (const Entry *)(row & ~(uint64_t)1);  // NOLINT(performance-no-int-to-ptr)
  *allocator = (RawAllocator){.kind = entry->kind, .form = entry->form, .takes_heap = row & 1};
  for (RawHeapRole role = 0; role < RAW_HEAP_ROLES; role++) {
    const char *letter = strchr(entry->roles, ROLE_LETTERS[role]);
    if (letter) allocator->places[role] = (uint8_t)(letter - entry->roles + 1 + allocator->takes_heap);
  }
  return true;
}

void usual_allocators_close(UsualAllocators *usual) { map_free(&usual->by_symbol); }
