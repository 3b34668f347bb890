// Memory, files and text, from system calls alone.
#include "agent/system.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/kernel.h"

enum { FIRST_ROOM_BYTES = 64 << 10 };

void *system_map(size_t size) {
  long result = KERNEL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return kernel_failed(result) ? NULL : (void *)result;
}

void system_unmap(const void *address, size_t size) {
  if (address) KERNEL(SYS_munmap, address, size);
}

uint64_t system_set_mask(uint64_t signals) {
  uint64_t before = 0;
  KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &signals, &before, sizeof signals);
  return before;
}

Contents system_read(const char *path) {
  long file = KERNEL(SYS_open, path, O_RDONLY | O_CLOEXEC);
  char *text = file < 0 ? NULL : system_map(FIRST_ROOM_BYTES);
  Contents contents = text ? (Contents){text, 0, FIRST_ROOM_BYTES} : (Contents){"", 0, 0};
  for (long got; text && (got = KERNEL(SYS_read, file, text + contents.size, contents.room - contents.size - 1)) > 0;) {
    contents.size += got;
    if (contents.size + 1 < contents.room) continue;
    long larger = KERNEL(SYS_mremap, text, contents.room, 2 * contents.room, MREMAP_MAYMOVE);
    if (kernel_failed(larger)) break;
    text = contents.text = (char *)larger;
    contents.room *= 2;
  }
  if (file >= 0) KERNEL(SYS_close, file);
  return contents;
}

void contents_free(Contents *contents) {
  if (contents->room) system_unmap(contents->text, contents->room);
}

static const char *next_field(const char *text) {
  while (*text && *text != ' ') text++;
  while (*text == ' ') text++;
  return text;
}

bool mapping_next(Mapping *mapping) {
  const char *field = mapping->rest;
  while (*mapping->rest && *mapping->rest != '\n') mapping->rest++;
  if (!*mapping->rest) return false;
  *mapping->rest++ = '\0';
  mapping->start = text_take_number(&field, 16);
  field++;
  mapping->end = text_take_number(&field, 16);
  field = next_field(field);
  mapping->is_executable = field[2] == 'x';
  field = next_field(field);
  mapping->offset = text_take_number(&field, 16);
  field = next_field(next_field(field));
  mapping->inode = text_take_number(&field, 10);
  mapping->path = next_field(field);
  return true;
}

uint64_t text_take_number(const char **text, unsigned base) {
  for (uint64_t number = 0;; ++*text) {
    unsigned digit = **text >= 'a' ? **text - 'a' + 10U : **text <= '9' ? (unsigned)(**text - '0') : base;
    if (digit >= base) return number;
    number = number * base + digit;
  }
}

const char *text_after(const char *text, const char *prefix) {
  for (; *prefix; prefix++)
    if (*text++ != *prefix) return NULL;
  return text;
}

bool text_equal(const char *left, const char *right) { return (left = text_after(left, right)) && !*left; }

char *text_put(char *to, const char *text) {
  while ((*to = *text++)) to++;
  return to;
}

char *text_put_number(char *to, uint64_t number, unsigned base) {
  if (number >= base) to = text_put_number(to, number / base, base);
  return text_put(to, (char[]){"0123456789abcdef"[number % base], 0});
}
