// The state of the agent: the code that lives in a probed process. It has no C library, uses no vector register, and
// keeps no descriptor. A hook may run at any time: in a signal handler, in another hook, or first thing after fork.
#pragma once

#include <string.h>

#include "base/kernel.h"
#include "raw/probes.h"

#pragma GCC visibility push(hidden)

typedef struct Thread Thread;
typedef struct Module Module;

enum { THREAD_SLOT_BITS = 10 };

// A forked child finds this zeroed.
typedef struct {
  Thread *slots[1 << THREAD_SLOT_BITS];  // by a hash of the FS base
  uint32_t lock_owner, lock_depth;
  uint64_t signal_mask;  // that the owner had
  bool is_known;         // `process` is this one
} Unforked;

typedef struct {
  bool is_stopped;    // probes do nothing
  bool is_guest;      // see RAW_GUEST_MARKER
  bool is_rehearsal;  // nothing goes to the raw file
  bool sees_exit;     // the C library's _exit has a probe
  bool holds_exit;    // or has one in a rewritten static program, whose exec calls have none
  Unforked *unforked;
  Module *modules;  // the newest first
  uint64_t hook_ticks;
  RawWriter writer;
  RecordingPlan recording;
  RawProcess *process;
  uint32_t process_id, pid;
  void *marker;
  void (*begin_child)(void);  // called with the lock, once in each child of fork
} Agent;

extern Agent agent;

// In entry.S.
extern const RawAgent agent_image;
void agent_hook(void);
void agent_no_hook(void);
void agent_at_exit(void);
void agent_return_from_signal(void);
void agent_try_hook(uint32_t index, const RawLink *link);
// Goes back to the program from any depth, given the registers that the hook saved.
_Noreturn void agent_leave_hook(uint64_t *registers);

// The slots of those.
enum { SLOT_RDX = 2, SLOT_RSP = 4, SLOT_RSI = 6, SLOT_RDI = 7 };

// Called from there.
void hook_run(uint32_t index, const RawLink *link, uint64_t *registers, TargetAddress target);
long serve(RawRequest *request);
void boot(RawLink *link);
void agent_adopt(RawLink *link);
TargetAddress notice_at_exit(int status);

// Makes the agent ready to record into a raw file. Returns 0 or a negated errno.
long agent_start(const char *raw_path, RawOrigin origin, uint32_t parent, RawMappingHook *mapped);

#pragma GCC visibility pop
