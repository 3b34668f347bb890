// The linker sends every use of kernel_call to a jump in switch.S, which goes on to the original or to a copy of it.
#include "engine/linux/call_site.h"

#include <string.h>
#include <sys/mman.h>

#include "base/kernel.h"
#include "engine/layout.h"

typedef __typeof__(kernel_call) KernelCall;
KernelCall __real_kernel_call;

// Between the engine's zones and the kernel's own choices, and outside the sanitizers' ranges.
static void *const FIXED_PAGE = (void *)0x6ffffffff000;

KernelCall *call_site_routine = __real_kernel_call;

static size_t bytes_before_return(void) { return (size_t)(kernel_call_return - (const char *)__real_kernel_call); }

uint64_t call_site(void) {
  return (uint64_t)__atomic_load_n(&call_site_routine, __ATOMIC_ACQUIRE) + bytes_before_return();
}

void call_site_fix(void) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  if (call_site_is_fixed() || kernel_failed(KERNEL(SYS_mmap, FIXED_PAGE, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0)))
    return;
  memcpy(FIXED_PAGE, (const void *)__real_kernel_call, bytes_before_return() + 1);
  if (KERNEL(SYS_mprotect, FIXED_PAGE, PAGE, PROT_READ | PROT_EXEC) == 0)
    __atomic_store_n(&call_site_routine, FIXED_PAGE, __ATOMIC_RELEASE);
}

bool call_site_is_fixed(void) { return call_site_routine == FIXED_PAGE; }
