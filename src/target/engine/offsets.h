// Where assembly finds the fields of a Thread. thread.c checks these against the struct.
#pragma once

#define THREAD_REGISTERS 0x40
#define THREAD_FLAGS 0xc0
#define THREAD_FS_BASE 0xd0
#define THREAD_ENGINE_RSP 0xe0
#define THREAD_RESUME 0xe8
#define THREAD_VECTOR_STATE 0xf0
#define THREAD_EXIT 0xf8
#define THREAD_SIGNAL_PENDING 0xfc
#define THREAD_AREA_BUSY 0x100
#define THREAD_IN_CALLOUT 0x104
#define THREAD_SELF 0x108
