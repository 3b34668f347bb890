// The processors that the program sees. It can choose among them, which changes nothing in the kernel.
#pragma once

#include "engine/linux/syscall.h"

// 0 if it sees the real ones.
unsigned processors_count(void);
uint64_t processors_all(void);

SyscallHandler processors_get_affinity, processors_set_affinity, processors_getcpu;
