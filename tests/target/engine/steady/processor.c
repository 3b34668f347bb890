// Prints what the processor says of itself.
#include <cpuid.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#define FEATURE(name) printf(name " %d\n", !!__builtin_cpu_supports(name))

int main(void) {
  unsigned a, b, c, d, xcr0 = 0;
  __cpuid(1, a, b, c, d);
  printf("hwcap2 %lu\n", getauxval(AT_HWCAP2));
  if (c & bit_OSXSAVE) __asm__("xgetbv" : "=a"(xcr0) : "c"(0) : "rdx");
  printf("xcr0 %u\nintel %d\n", xcr0, !!__builtin_cpu_is("intel"));
#ifndef __clang__  // only the linter reads this with clang, which lacks these names
  FEATURE("x86-64-v2");
  FEATURE("x86-64-v3");
  FEATURE("x86-64-v4");
#endif
  FEATURE("aes");
  printf("l1 %ld\nl2 %ld\nl3 %ld\nline %ld\n", sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE),
         sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL1_DCACHE_LINESIZE));
}
