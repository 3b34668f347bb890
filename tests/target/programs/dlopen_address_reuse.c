// After dlclose, the next library usually lands at the same address and runs its
// own code. The libraries are built in memory and have no section headers.
// flags: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

struct library {
  Elf64_Ehdr header;
  Elf64_Phdr segments[4];
  Elf64_Dyn dynamic[6];
  Elf64_Sym symbols[2];
  Elf64_Word hash[5];
  char strings[16];
  unsigned char code[6] __attribute__((aligned(4096)));
};
#define AT(field) offsetof(struct library, field)

static int make_library(unsigned char answer) {
  struct library image = {
      .header = {{ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                 ET_DYN,
                 EM_X86_64,
                 EV_CURRENT,
                 .e_phoff = AT(segments),
                 .e_ehsize = sizeof(Elf64_Ehdr),
                 .e_phentsize = sizeof(Elf64_Phdr),
                 .e_phnum = 4,
                 .e_shentsize = sizeof(Elf64_Shdr)},
      .segments = {{PT_LOAD, PF_R | PF_W, 0, 0, 0, 4096, 4096, 4096},
                   {PT_LOAD, PF_R | PF_X, AT(code), AT(code), AT(code), 6, 6, 4096},
                   {PT_DYNAMIC, PF_R | PF_W, AT(dynamic), AT(dynamic), AT(dynamic), 96, 96, 8},
                   {PT_GNU_STACK, PF_R | PF_W}},
      .dynamic = {{DT_HASH, {AT(hash)}},
                  {DT_SYMTAB, {AT(symbols)}},
                  {DT_SYMENT, {sizeof(Elf64_Sym)}},
                  {DT_STRTAB, {AT(strings)}},
                  {DT_STRSZ, {16}}},
      .symbols = {{0}, {1, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1, AT(code), 6}},
      .hash = {1, 2, 1, 0, 0},
      .code = {0xb8, answer, 0, 0, 0, 0xc3},  // mov $answer, %eax; ret
  };
  snprintf(image.strings + 1, 15, "answer_%d", answer);
  int fd = memfd_create("library", 0);
  if (write(fd, &image, sizeof image) != sizeof image) exit(2);
  return fd;
}

int main(void) {
  int fresh = 1;
  for (int i = 0; i < 30; i++) {
    char path[32], name[16];
    int fd = make_library(i);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    snprintf(name, sizeof name, "answer_%d", i);
    void *library = dlopen(path, RTLD_NOW);
    close(fd);
    int (*answer)(void) = library ? (int (*)(void))dlsym(library, name) : NULL;
    if (!answer) return 3;
    for (int call = 0; call < 200; call++) fresh &= answer() == i;
    dlclose(library);
  }
  check("30 libraries in turn", fresh);
  return failures != 0;
}
