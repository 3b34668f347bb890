// The word in which glibc keeps a thread's id. It must hold the real one, for locks. But from 2.39 a new thread begins
// by printing it, at a cost that goes by its digits. So until its first system call, the word holds the id that is
// shown.
#pragma once

#include "engine/linux/syscall.h"

// That of the thread which a call of the clone family makes, if it does so as glibc does; else 0.
TargetAddress id_words_find(const Syscall *call);
// As a thread gets the turn.
void id_words_show(const Thread *thread);
// Before each of its system calls.
void id_words_restore(const Syscall *call);
