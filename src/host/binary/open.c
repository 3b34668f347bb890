// Opens and closes a Binary.
#include "binary/dwarf/debug_info.h"
#include "binary/dynamic.h"
#include "binary/go/table.h"

#define ADDRESS_LIMIT (UINT64_C(1) << 57)

static bool read_segments(Binary *binary, Error *err) {
  const ElfFile *file = &binary->file;
  if (file->header->e_type != ET_EXEC && file->header->e_type != ET_DYN)
    return error_set(err, "%s is %s, not a program or a shared library", file->path,
                     file->header->e_type == ET_REL ? "an object file" : "a core dump or the like");
  for (size_t i = 0; i < file->segment_count; i++) {
    const Elf64_Phdr *load = &file->segments[i];
    if (load->p_type != PT_LOAD) continue;
    if (load->p_filesz && !bytes_slice(file->bytes, load->p_offset, load->p_filesz).start)
      return error_set(err, "%s is truncated: a segment lies beyond its %zu bytes", file->path, file->bytes.size);
    if (load->p_vaddr >= ADDRESS_LIMIT || load->p_memsz >= ADDRESS_LIMIT)
      return error_set(err, "%s is damaged: a segment lies outside the address space", file->path);
    VECTOR_PUSH(&binary->segments, (Segment){load->p_vaddr, load->p_memsz, load->p_filesz ? load->p_offset : 0,
                                             load->p_filesz, load->p_flags & PF_X, load->p_flags & PF_W});
  }
  return binary->segments.count || error_set(err, "%s is damaged: it has no loadable segment", file->path);
}

static const char *choose_name(const Binary *binary) {
  const char *name = basename(binary->file.path);
  const char *soname = dynamic_read(binary).soname;
  size_t length = strlen(soname);
  return length && strncmp(name, soname, length) == 0 && name[length] == '.' ? soname : name;
}

Binary *binary_adopt(const ElfFile *file, const BinaryOptions *options, Error *err) {
  Binary *binary = memory_zeroed(1, sizeof *binary);
  binary->file = *file;
  if (!read_segments(binary, err)) {
    binary_close(binary);
    return NULL;
  }
  binary->name = choose_name(binary);
  binary->no_cache = options && options->no_cache;
  for (size_t i = 0; options && i < options->debug_dir_count; i++)
    VECTOR_PUSH(&binary->debug_dirs, arena_string(&binary->arena, options->debug_dirs[i]));
  VECTOR_PUSH(&binary->debug_dirs, "/usr/lib/debug");
  return binary;
}

Binary *binary_open(const char *path, const BinaryOptions *options, Error *err) {
  ElfFile file;
  return elf_file_open(&file, path, err) ? binary_adopt(&file, options, err) : NULL;
}

Binary *binary_open_memory(const char *name, const void *bytes, size_t size, const BinaryOptions *options, Error *err) {
  ElfFile file;
  return elf_file_copy(&file, name, (Bytes){bytes, size}, err) ? binary_adopt(&file, options, err) : NULL;
}

void binary_save_cache(Binary *binary) { cache_save(&binary->cache); }

void binary_close(Binary *binary) {
  if (!binary) return;
  cache_close(&binary->cache);
  debug_info_close(binary->debug_info);
  elf_file_close(&binary->embedded_symbols);
  elf_file_close(&binary->shared_debug_file);
  elf_file_close(&binary->debug_file);
  elf_file_close(&binary->file);
  if (binary->go_table) map_free(&binary->go_table->relocations);
  map_free(&binary->resolvers);
  map_free(&binary->names);
  map_free(&binary->units);
  VECTOR_FREE(&binary->segments);
  VECTOR_FREE(&binary->debug_dirs);
  arena_free(&binary->arena);
  free(binary);
}
