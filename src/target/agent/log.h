// The agent's lock, and what it guards: the process's log in the raw file.
#pragma once

#include "agent/agent.h"

// It may be taken again by its holder, who gets no signal meanwhile. The first to take it after fork calls
// Agent.begin_child.
void lock_take(void);
void lock_release(void);

// Returns 0 or a negated errno.
long log_open(const char *raw_path, RawMappingHook *mapped);
void log_close(void);

// The rest needs the lock.

void log_start_process(RawOrigin origin, uint32_t parent);
// Starts a forked child's log.
void log_forked(void);
// Returns a zeroed record, to be published before the next; NULL if there is no room, and then the agent has stopped.
void *log_reserve(RawType type, size_t size);
void log_publish(RawRecord *record, size_t size);
// The parts of the text are joined. It makes the profile incomplete.
void log_warn(const char *before, const char *name, const char *after);
// As raw_mailbox_ask.
const void *log_ask(RawTopic topic, const char *path, const FileIdentity *file, bool is_program, size_t *size);
// Stops the agent for want of memory.
void log_give_up(void);
