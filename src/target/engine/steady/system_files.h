// The files of /proc and /sys that a reproducible run holds still: its mappings and ids, the processors and memory in
// use.
#pragma once

#include "engine/linux/syscall.h"

SyscallHandler system_files_open;
