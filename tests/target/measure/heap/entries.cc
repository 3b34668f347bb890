// Every way to allocate and to free, each with a size of its own.
// flags: -fsized-deallocation
#include <malloc.h>

#include <cstdint>
#include <cstdlib>
#include <new>

#define FUNCTION extern "C" __attribute__((noinline, noipa))

FUNCTION void by_c() {
  free(malloc(1));
  free(calloc(2, 1));
  free(realloc(realloc(nullptr, 3), 4));
  free(reallocarray(reallocarray(nullptr, 5, 1), 2, 3));
  free(memalign(64, 7));
  free(aligned_alloc(8, 8));
  void *block = nullptr;
  if (posix_memalign(&block, 128, 9) == 0) free(block);
  free(valloc(10));
}

FUNCTION void by_operators() {
  const auto wide = std::align_val_t(64);
  operator delete(operator new(11));
  operator delete[](operator new[](12));
  operator delete(operator new(13), 13);
  operator delete[](operator new[](14), 14);
  operator delete(operator new(15, std::nothrow), std::nothrow);
  operator delete[](operator new[](16, std::nothrow), std::nothrow);
  operator delete(operator new(17, wide), wide);
  operator delete[](operator new[](18, wide), wide);
  operator delete(operator new(19, wide), 19, wide);
  operator delete[](operator new[](20, wide), 20, wide);
  operator delete(operator new(21, wide, std::nothrow), wide, std::nothrow);
  operator delete[](operator new[](22, wide, std::nothrow), wide, std::nothrow);
}

FUNCTION void by_failures() {
  volatile size_t vast = SIZE_MAX / 2;
  void *block = nullptr;
  if (malloc(vast) || calloc(vast, 4) || posix_memalign(&block, 3, 8) == 0) abort();
  if (operator new(vast, std::nothrow)) abort();
  try {
    operator delete(operator new(vast));
    abort();
  } catch (const std::bad_alloc &) {
    block = malloc(23);
  }
  if (realloc(block, vast)) abort();
  free(block);
  free(nullptr);
}

int main() {
  for (volatile int i = 0; i < 3; i = i + 1) {
    by_c();
    by_operators();
    by_failures();
  }
}
