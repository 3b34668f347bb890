// How a scheduled thread waits: it tries its call in a way that cannot block, and again after each change that could
// let it succeed. Meanwhile others have the turn.
#pragma once

#include "engine/linux/syscall.h"
#include "engine/steady/notes.h"
#include "engine/steady/schedule/runners.h"

typedef struct Wait {
  Syscall *call;
  bool (*attempt)(struct Wait *wait);  // returns false if the call would block, and else sets `result`
  uint64_t deadline_ns;                // or NEVER
  unsigned listens;                    // Change bits
  bool is_for_room;                    // so what follows does not depend on the work that makes it
  enum { MASK_KEPT, MASK_REPLACED, MASK_WIDENED } mask_use;
  SignalMask mask;

  long result;
  bool has_waited;
  unsigned heard;  // Change bits, since the last attempt
} Wait;

typedef enum {
  WAIT_DONE,
  WAIT_TIMED_OUT,
  WAIT_INTERRUPTED,
  WAIT_UNSCHEDULED,  // the call is to be left to waiting_away
} WaitEnd;

WaitEnd waiting_run(Wait *wait);
// The result of a call that was interrupted. `may_restart` is for those that SA_RESTART acts on.
long waiting_interrupted(const Wait *wait, bool may_restart);

// Makes a call that depends on the world outside, without the turn. If it returns, the cause is noted.
long waiting_away(Syscall *call, SyscallHandler *handler, RawVariation cause);
// Makes a call that may block, with the turn. If it does so for too long, another thread takes the turn.
long waiting_with_turn(Syscall *call, SyscallHandler *handler, uint32_t patience_ms);

// These three leave the thread with the turn, or with no runner if the schedule is abandoned.

// Waits for a new turn, if the thread has lost it or has not had one.
void waiting_join(Thread *thread);
// Goes to the back of the queue.
void waiting_yield(Thread *thread);
// Goes on with its turn after those who are called have answered.
void waiting_call_roll(Thread *thread);
