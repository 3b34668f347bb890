// Checks every offset and size before mapping anything.
#include "engine/loader/elf_image.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/layout.h"

static const uint64_t ADDRESS_LIMIT = (uint64_t)1 << 47;

static bool read_at(int file, void *to, size_t size, uint64_t offset) {
  return KERNEL(SYS_pread64, file, to, size, offset) == (long)size;
}

static bool truncated(Error *err) { return error_set(err, "it is truncated or damaged; build or copy it again"); }

static bool add_load(ElfImage *image, const Elf64_Phdr *segment, uint64_t file_size, Error *err) {
  if (segment->p_filesz && (segment->p_offset > file_size || segment->p_filesz > file_size - segment->p_offset))
    return truncated(err);
  if (segment->p_filesz > segment->p_memsz || segment->p_vaddr > ADDRESS_LIMIT || segment->p_memsz > ADDRESS_LIMIT ||
      (segment->p_filesz && (segment->p_vaddr - segment->p_offset) % PAGE))
    return error_set(err, "it has a segment that cannot be mapped");
  if (ALIGN_DOWN(segment->p_vaddr, PAGE) < image->low) image->low = ALIGN_DOWN(segment->p_vaddr, PAGE);
  ElfAddress end = ALIGN_UP(segment->p_vaddr + segment->p_memsz, PAGE);
  if (end > image->high) image->high = end;
  bool is_power_of_two = (segment->p_align & (segment->p_align - 1)) == 0;
  if (is_power_of_two && segment->p_align > image->alignment && segment->p_align < ADDRESS_LIMIT)
    image->alignment = segment->p_align;
  return true;
}

static bool read_interpreter(ElfImage *image, const Elf64_Phdr *segment, Error *err) {
  size_t size = segment->p_filesz;
  bool valid = size >= 2 && size <= sizeof image->interpreter &&
               read_at(image->file, image->interpreter, size, segment->p_offset) && image->interpreter[size - 1] == 0;
  return valid || truncated(err);
}

static bool read_segments(ElfImage *image, Error *err) {
  const Elf64_Ehdr *header = &image->header;
  struct stat status;
  if (header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phnum < 1 || header->e_phnum > MAX_SEGMENTS ||
      !read_at(image->file, image->segments, header->e_phnum * sizeof(Elf64_Phdr), header->e_phoff) ||
      KERNEL(SYS_fstat, image->file, &status) != 0)
    return truncated(err);
  image->low = UINT64_MAX;
  image->high = image->bias = 0;
  image->alignment = PAGE;
  image->interpreter[0] = 0;
  image->executable_stack = false;
  for (const Elf64_Phdr *segment = image->segments; segment < image->segments + header->e_phnum; segment++) {
    if (segment->p_type == PT_LOAD && !add_load(image, segment, (uint64_t)status.st_size, err)) return false;
    if (segment->p_type == PT_INTERP && !image->interpreter[0] && !read_interpreter(image, segment, err)) return false;
    if (segment->p_type == PT_GNU_STACK) image->executable_stack = segment->p_flags & PF_X;
  }
  return image->low < image->high || error_set(err, "it has nothing to load");
}

static bool check_header(const Elf64_Ehdr *header, long size, Error *err) {
  if (size < SELFMAG || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
    return error_set(err, "it is neither an ELF program nor a script that starts with #!");
  if (size < (long)sizeof *header) return truncated(err);
  if (header->e_machine != EM_X86_64)
    return error_set(err, "it is for another processor (ELF machine %u), and census runs x86-64 programs",
                     header->e_machine);
  return header->e_type == ET_EXEC || header->e_type == ET_DYN ||
         error_set(err, "it is an object or core file, not a linked program");
}

ElfVerdict elf_image_read(ElfImage *image, int file, Error *err) {
  Elf64_Ehdr *header = &image->header;
  *header = (Elf64_Ehdr){0};
  image->file = file;
  long size = KERNEL(SYS_pread64, file, header, sizeof *header, 0);
  bool is_x86 = header->e_machine == EM_386 || header->e_machine == EM_X86_64;
  if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS32 && is_x86) {
    error_set(err, "it is a 32-bit program, and census runs x86-64 programs");
    return ELF_32_BIT;
  }
  return check_header(header, size, err) && read_segments(image, err) ? ELF_LOADABLE : ELF_INVALID;
}

static bool cannot_map(long result, Error *err) {
  return error_set(err, "it cannot be mapped: %s",
                   result == -EEXIST ? "its addresses are in use" : strerrordesc_np((int)-result));
}

static bool reserve(ElfImage *image, TargetAddress hint, Error *err) {
  size_t size = image->high - image->low, slack = image->alignment - PAGE;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  if (image->header.e_type == ET_EXEC) {
    long result = KERNEL(SYS_mmap, image->low, size, PROT_NONE, flags | MAP_FIXED_NOREPLACE, -1, 0);
    return !kernel_failed(result) || cannot_map(result, err);
  }
  long result = KERNEL(SYS_mmap, hint, size + slack, PROT_NONE, flags, -1, 0);
  if (kernel_failed(result)) return cannot_map(result, err);
  TargetAddress start = (TargetAddress)result, aligned = start + ((uint64_t)image->low - start) % image->alignment;
  if (aligned > start) KERNEL(SYS_munmap, start, aligned - start);
  if (aligned < start + slack) KERNEL(SYS_munmap, aligned + size, start + slack - aligned);
  image->bias = aligned - (uint64_t)image->low;
  return true;
}

static bool map_range(TargetAddress start, TargetAddress end, int protection, int file, uint64_t offset,
                      ElfMapped *mapped, Error *err) {
  if (end <= start) return true;
  int flags = MAP_PRIVATE | MAP_FIXED | (file < 0 ? MAP_ANONYMOUS : 0);
  long result = KERNEL(SYS_mmap, start, end - start, protection, flags, file, offset);
  if (kernel_failed(result)) return cannot_map(result, err);
  mapped(start, end - start, protection, file, offset);
  return true;
}

static bool map_segment(const ElfImage *image, const Elf64_Phdr *segment, ElfMapped *mapped, Error *err) {
  int protection = (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                   (segment->p_flags & PF_X ? PROT_EXEC : 0);
  TargetAddress start = image->bias + segment->p_vaddr, file_end = start + segment->p_filesz;
  TargetAddress zeros = segment->p_filesz ? ALIGN_UP(file_end, PAGE) : ALIGN_DOWN(start, PAGE);
  if (!map_range(ALIGN_DOWN(start, PAGE), zeros, protection, image->file, ALIGN_DOWN(segment->p_offset, PAGE), mapped,
                 err))
    return false;
  if (segment->p_memsz == segment->p_filesz) return true;
  if ((protection & PROT_WRITE) && zeros > file_end) memset((void *)file_end, 0, zeros - file_end);
  return map_range(zeros, ALIGN_UP(start + segment->p_memsz, PAGE), PROT_READ | PROT_WRITE | (protection & PROT_EXEC),
                   -1, 0, mapped, err);
}

bool elf_image_map(ElfImage *image, TargetAddress hint, ElfMapped *mapped, Error *err) {
  if (!reserve(image, hint, err)) return false;
  ElfAddress reached = image->low;
  for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->header.e_phnum; segment++) {
    if (segment->p_type != PT_LOAD) continue;
    ElfAddress start = ALIGN_DOWN(segment->p_vaddr, PAGE), end = ALIGN_UP(segment->p_vaddr + segment->p_memsz, PAGE);
    if (start > reached) KERNEL(SYS_munmap, image->bias + reached, start - reached);
    if (end > reached) reached = end;
    if (!map_segment(image, segment, mapped, err)) return false;
  }
  return true;
}

TargetAddress elf_image_headers_address(const ElfImage *image) {
  uint64_t offset = image->header.e_phoff;
  for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->header.e_phnum; segment++)
    if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
      return image->bias + segment->p_vaddr + (offset - segment->p_offset);
  return image->bias;
}
