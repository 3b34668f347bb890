// Finds a binary's separate debug files by build id, by the links in it, by name and through debuginfod.
#include <libdeflate.h>
#include <lzma.h>

#include "base/memory.h"
#include "binary/debuginfod.h"
#include "binary/private.h"

// Below this size, and without a separate debug file, reading a binary anew is as quick as the cache.
enum { MIN_CACHED_BYTES = 512 << 10 };
enum { MAX_EMBEDDED_BYTES = 256 << 20 };

typedef struct {
  const char *build_id;  // what the file must have; if "", the checksum decides
  const char *link;      // its name, or ""
  uint32_t checksum;
  const ElfFile *linker;  // the file that refers to it
  ElfFile *found;
} Search;

static bool has_dwarf(const ElfFile *file) {
  return elf_file_contents(file, elf_file_section(file, ".debug_info")).size ||
         elf_file_contents(file, elf_file_section(file, ".zdebug_info")).size;
}

// DWARF 5 puts this section in a supplementary file and in those that use it. Returns the name that the latter give.
static const char *read_supplement(const ElfFile *file, bool is_supplement, char id[BUILD_ID_TEXT_SIZE]) {
  Reader reader = {.rest = elf_file_contents(file, elf_file_section(file, ".debug_sup"))};
  read_bytes(&reader, 2);  // the version
  if (read_unsigned(&reader, 1) != is_supplement) reader = (Reader){0};
  const char *name = read_string(&reader);
  build_id_format(read_bytes(&reader, read_uleb128(&reader)), id);
  return name;
}

static bool is_wanted(const Search *search, const ElfFile *file) {
  if (file->identity == search->linker->identity) return false;
  char id[BUILD_ID_TEXT_SIZE];
  read_supplement(file, true, id);
  if (id[0] && strcmp(search->build_id, id) == 0) return true;
  if (search->build_id[0] && file->build_id[0]) return strcmp(search->build_id, file->build_id) == 0;
  return search->link[0] && libdeflate_crc32(0, file->bytes.start, file->bytes.size) == search->checksum;
}

// Frees the path, which may be NULL. A file with symbols alone is kept until one with DWARF turns up.
static void try_path(const Search *search, char *path) {
  ElfFile file;
  Error ignored;
  if (path && !has_dwarf(search->found) && elf_file_open(&file, path, &ignored)) {
    bool has_symbols = elf_file_section_of_type(&file, SHT_SYMTAB) || elf_file_section(&file, ".debug_str");
    if ((has_dwarf(&file) || (has_symbols && !search->found->path)) && is_wanted(search, &file)) {
      elf_file_close(search->found);
      *search->found = file;
    } else {
      elf_file_close(&file);
    }
  }
  free(path);
}

static void try_build_id(const Binary *binary, const Search *search) {
  const char *id = search->build_id;
  VECTOR_EACH(dir, &binary->debug_dirs) {
    if (id[0]) try_path(search, memory_format("%s/.build-id/%.2s/%s.debug", *dir, id, id + 2));
  }
}

static void try_debuginfod_caches(const Search *search) {
  for (size_t i = 0; i < DEBUGINFOD_CACHES; i++) try_path(search, debuginfod_cached_path(i, search->build_id));
}

// Servers have nothing for a copy of memory.
static void try_debuginfod(const Search *search, bool is_needed) {
  if (!search->build_id[0] || !is_needed) return;
  const ElfFile before = *search->found;
  try_debuginfod_caches(search);
  if (search->found->identity == before.identity && search->linker->identity && debuginfod_fetch(search->build_id))
    try_debuginfod_caches(search);
}

static void try_link(const Binary *binary, const Search *search) {
  const char *link = search->link;
  char *folder = link[0] && search->linker->identity ? realpath(search->linker->path, NULL) : NULL;
  if (!folder) return;
  *strrchr(folder, '/') = '\0';
  try_path(search, link[0] == '/' ? memory_format("%s", link) : memory_format("%s/%s", folder, link));
  try_path(search, memory_format("%s/.debug/%s", folder, link));
  const char *in_dwz = strstr(link, "/.dwz/");
  VECTOR_EACH(dir, &binary->debug_dirs) {
    try_path(search, memory_format("%s%s/%s", *dir, folder, link));
    try_path(search, memory_format("%s/%s", *dir, basename(link)));
    if (in_dwz) try_path(search, memory_format("%s%s", *dir, in_dwz));
  }
  free(folder);
}

static void find_debug_file(Binary *binary) {
  const ElfFile *file = &binary->file;
  Reader reader = {.rest = elf_file_contents(file, elf_file_section(file, ".gnu_debuglink"))};
  Search search = {file->build_id, bytes_string(reader.rest, 0), 0, file, &binary->debug_file};
  read_bytes(&reader, ALIGN_UP(strlen(search.link) + 1, 4));
  search.checksum = (uint32_t)read_unsigned(&reader, 4);
  try_build_id(binary, &search);
  if (!has_dwarf(search.found)) try_link(binary, &search);
  for (size_t i = 0; i + 1 < binary->debug_dirs.count; i++) {  // the user's folders
    try_path(&search, memory_format("%s/%s.debug", binary->debug_dirs.items[i], basename(file->path)));
    try_path(&search, memory_format("%s/%s", binary->debug_dirs.items[i], basename(file->path)));
  }
  try_debuginfod(&search, !has_dwarf(search.found));
}

static void find_shared_debug_file(Binary *binary, const ElfFile *file) {
  Reader reader = {.rest = elf_file_contents(file, elf_file_section(file, ".gnu_debugaltlink"))};
  char build_id[BUILD_ID_TEXT_SIZE];
  Search search = {build_id, read_string(&reader), 0, file, &binary->shared_debug_file};
  build_id_format(reader.rest, build_id);
  if (!search.link[0]) search.link = read_supplement(file, false, build_id);
  try_link(binary, &search);
  try_build_id(binary, &search);
  try_debuginfod(&search, !search.found->path);
  if (search.link[0] && !search.found->path) binary->missing_debug_file = search.link;
}

void binary_find_debug_files(Binary *binary) {
  if (binary->has_looked_for_debug_files) return;
  binary->has_looked_for_debug_files = true;
  const ElfFile *file = &binary->file;
  if (!has_dwarf(file)) find_debug_file(binary);
  const ElfFile *best = binary->debug_file.path ? &binary->debug_file : file;
  binary->dwarf_file = has_dwarf(best) ? best : NULL;
  find_shared_debug_file(binary, best);

  bool is_costly = file->bytes.size >= MIN_CACHED_BYTES || binary->debug_file.path;
  uint64_t identities[] = {file->identity, binary->debug_file.identity, binary->shared_debug_file.identity};
  if (!binary->no_cache && is_costly && file->identity)
    cache_open(&binary->cache, file->build_id, hash_bytes(identities, sizeof identities));
}

// Some distributions keep the symbols that they strip in .gnu_debugdata, as an ELF file that xz has compressed.
static void unpack_embedded_symbols(Binary *binary) {
  Bytes packed = elf_file_contents(&binary->file, elf_file_section(&binary->file, ".gnu_debugdata"));
  lzma_stream stream = {.next_in = packed.start, .avail_in = packed.size};
  if (!packed.size || lzma_stream_decoder(&stream, MAX_EMBEDDED_BYTES, 0) != LZMA_OK) return;
  VECTOR(uint8_t) image = {0};
  lzma_ret result = LZMA_OK;
  for (; result == LZMA_OK && image.count < MAX_EMBEDDED_BYTES; image.count = stream.total_out) {
    stream.avail_out = image.count + 8 * packed.size;
    VECTOR_RESERVE(&image, image.count + stream.avail_out);
    stream.next_out = image.items + image.count;
    result = lzma_code(&stream, LZMA_FINISH);
  }
  if (result == LZMA_STREAM_END)
    elf_file_copy(&binary->embedded_symbols, binary->file.path, (Bytes){image.items, image.count}, &(Error){0});
  lzma_end(&stream);
  VECTOR_FREE(&image);
}

const ElfFile *binary_symbol_file(Binary *binary) {
  binary_find_debug_files(binary);
  Bytes strings;
  if (elf_file_symbols(&binary->debug_file, &strings).size) return &binary->debug_file;
  if (elf_file_symbols(&binary->file, &strings).size) return &binary->file;
  if (!binary->embedded_symbols.path) unpack_embedded_symbols(binary);
  return binary->embedded_symbols.path ? &binary->embedded_symbols : NULL;
}

const ElfFile *binary_dwarf_file(Binary *binary) {
  binary_find_debug_files(binary);
  return binary->dwarf_file;
}
