// Calls that wait under a mask of their own. The handler that ends one runs under that mask, not the thread's.
#include <errno.h>
#include <sys/syscall.h>

#include "engine/linux/syscall.h"
#include "engine/linux/user_memory.h"

enum { IO_URING_EXTENDED_ARGUMENT = 1 << 3 };

static TargetAddress mask_address(const Syscall *call) {
  const uint64_t *arguments = call->arguments;
  TargetAddress holder = 0, address = 0;
  switch (call->number) {
    case SYS_rt_sigsuspend:
      return arguments[0];
    case SYS_ppoll:
      return arguments[3];
    case SYS_pselect6:
    case SYS_io_pgetevents:
      holder = arguments[5];
      break;
    case SYS_io_uring_enter:
      if (!(arguments[3] & IO_URING_EXTENDED_ARGUMENT)) return arguments[4];
      holder = arguments[4];
      break;
    default:
      return arguments[4];
  }
  return user_read(&address, holder, sizeof address) ? address : 0;
}

long sys_wait_with_mask(Syscall *call) {
  long result = syscall_forward(call);
  Signal *signal = &call->thread->signal;
  if (call->made && result == -EINTR && call->thread->signal_pending)
    signal->interrupted_wait = user_read(&signal->waiting_mask, mask_address(call), sizeof signal->waiting_mask);
  return result;
}
