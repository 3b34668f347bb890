// Reads of files: the random devices repeat, and pipes and sockets are noted.
#pragma once

#include "engine/linux/syscall.h"

SyscallHandler files_read, files_splice;
