// The files that differ in every run: the random devices, and a process's own list of mappings.
#pragma once

#include "engine/linux/syscall.h"

SyscallHandler files_open, files_read, files_splice;
