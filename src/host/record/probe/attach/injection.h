// Borrows a thread that ptrace has stopped, to make system calls and run the agent in its process.
#pragma once

#include <sys/user.h>

#include "probe/image.h"

enum { SYSCALL_STOP = 0x85 };  // SIGTRAP, with PTRACE_O_TRACESYSGOOD

typedef struct {
  pid_t tid;
  struct user_regs_struct registers;  // to be given back
  uint64_t signal_mask;
  TargetAddress system_call;  // such an instruction
} Injection;

// The thread gets no signal until injection_end, which must follow a success.
bool injection_begin(Injection *injection, pid_t tid, Error *err);
void injection_end(const Injection *injection);

// Returns where the image is, or 0.
TargetAddress injection_map_agent(const Injection *injection, const AgentImage *image, Error *err);
void injection_unmap_agent(const Injection *injection, TargetAddress address, const RawAgent *agent);

// Sets the thread to carry out the request and then go on by itself, in place of injection_end. Fills in how it goes
// on.
bool injection_hand_over(const Injection *injection, TargetAddress address, const RawAgent *agent, RawRequest *request);
// Waits for the result instead, and reads the places back.
long injection_serve(const Injection *injection, TargetAddress address, const RawAgent *agent, RawRequest *request);

// Both return how many bytes they copied.
size_t tracee_read(pid_t tid, TargetAddress address, void *bytes, size_t size);
size_t tracee_write(pid_t tid, TargetAddress address, const void *bytes, size_t size);
// Waits for a stop of the thread, or with -1 of any. Returns its tid; 0 if it has ended, which is left for its parent
// to see.
pid_t tracee_wait(pid_t tid, int *status);
// The signal that a thread with this status was about to get, or 0.
int tracee_signal(int status);
