// System calls that touch neither errno nor any other state of the C library. All go through one instruction.
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

// Returns the kernel's own result: a negated errno on failure.
long kernel_call(long number, long a, long b, long c, long d, long e, long f);

// The address after that one instruction, as a seccomp filter sees it.
extern const char kernel_call_return[];

#define KERNEL_PADDED(number, a, b, c, d, e, f, ...) \
  kernel_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

// As in KERNEL(SYS_close, descriptor).
#define KERNEL(...) KERNEL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline bool kernel_failed(long result) { return (unsigned long)result > -4096ul; }

// Whether the page that holds the address can be read. Every seccomp filter allows rt_sigprocmask, which reads its set
// before it rejects the operation, and grows a stack as a real access would.
static inline bool kernel_can_read(uint64_t address) {
  enum { WORD = 8, NO_SUCH_OPERATION = -1 };
  return address >= WORD && KERNEL(SYS_rt_sigprocmask, NO_SUCH_OPERATION, address / WORD * WORD, 0, WORD) == -EINVAL;
}
