// Inspects and maps any file as the engine's loader would, and checks that the loader stays within what it reserved.
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/layout.h"
#include "engine/loader/program.h"

static TargetAddress reserved_start, reserved_end;
static int open_files;

static bool is_reserved(TargetAddress start, size_t size) {
  return start >= reserved_start && start <= reserved_end && size <= reserved_end - start;
}

// Takes the place of the one in src/common/base, to watch the loader's system calls.
long kernel_call(long number, long a, long b, long c, long d, long e, long f) {
  bool replaces_memory = number == SYS_munmap || (number == SYS_mmap && (d & MAP_FIXED));
  assert(!replaces_memory || is_reserved((TargetAddress)a, (size_t)b));
  long result = syscall(number, a, b, c, d, e, f);
  if (result == -1) return -errno;
  open_files += (number == SYS_openat) - (number == SYS_close);
  if (number == SYS_mmap && !replaces_memory) {
    reserved_start = (TargetAddress)result;
    reserved_end = reserved_start + (size_t)b;
  }
  return result;
}

static void check_range(TargetAddress start, size_t size, int protection, int file, uint64_t offset) {
  assert(size && start % PAGE == 0 && size % PAGE == 0 && is_reserved(start, size));
  assert(file < 0 || offset % PAGE == 0);
  // A page wholly beyond the end of the file would raise SIGBUS.
  if (protection & PROT_READ) (void)*(volatile const char *)(start + size - 1);
}

static void map_and_release(ElfImage *image) {
  Error err = {0};
  reserved_start = reserved_end = 0;
  if (elf_image_map(image, 0, check_range, &err)) {
    assert(is_reserved(image->bias + image->low, image->high - image->low));
    assert(image->bias % image->alignment == 0);
    TargetAddress headers = elf_image_headers_address(image);
    assert(headers == image->bias || is_reserved(headers, 1));
  } else {
    assert(err.text[0]);
  }
  if (reserved_end) munmap((void *)reserved_start, reserved_end - reserved_start);
}

static void check_scripts(const Program *program) {
  for (const Script *script = program->scripts; script < program->scripts + program->script_count; script++) {
    assert(*script->interpreter && !strpbrk(script->interpreter, " \t\n"));
    assert(!script->argument || !strchr(script->argument, '\n'));
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  int file = memfd_create("program", 0);
  ssize_t written = write(file, data, size);
  assert(written == (ssize_t)size);
  Program *program = memory_zeroed(1, sizeof *program);
  Error err = {0};
  if (program_inspect(program, file, &err) == PROGRAM_RUNNABLE) {
    check_scripts(program);
    map_and_release(&program->main);
    if (program->main.interpreter[0]) map_and_release(&program->interpreter);
  } else {
    assert(err.text[0] && !strchr(err.text, '\n'));
  }
  program_close(program);
  assert(open_files == 0);
  free(program);
  close(file);
  return 0;
}
