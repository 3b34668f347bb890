// Signals. The kernel's mask is the target's own, and actions that are not handlers stay real. Where the target has a
// handler the kernel calls the engine's, which brings the thread to one of the target's instructions and out of the
// cache, with all other signals blocked. The dispatcher then builds the frame that the kernel would have built.
#pragma once

#include "engine/process.h"

enum { SIGNAL_COUNT = 64 };

static inline SignalMask signal_bit(int number) { return (SignalMask)1 << (number - 1); }

// The kernel's struct sigaction.
typedef struct {
  uint64_t handler, flags, restorer;
  SignalMask mask;
} Action;

enum { ACTION_DEFAULT = 0, ACTION_IGNORE = 1, HAS_RESTORER = 0x04000000 };

// signal_actions.c. These need the engine lock.
typedef struct SignalActions SignalActions;
// Those of a program that has just started. The engine's own handlers go in with signal_actions_install.
SignalActions *signal_actions_new(void);
SignalActions *signal_actions_share(SignalActions *actions);
SignalActions *signal_actions_copy(const SignalActions *actions);
void signal_actions_release(SignalActions *actions);
// Catches the signals that the engine always needs, and takes every other action to be what the kernel has.
void signal_actions_install(SignalActions *actions);
Action signal_actions_get(SignalActions *actions, int number);
void signal_actions_reset(SignalActions *actions, int number);
// Lets the kernel act on a signal that the engine always catches, or with `lend` false takes it back.
void signal_actions_lend(SignalActions *actions, int number, bool lend);
// Gives the kernel the target's own actions, for a process that goes on natively.
void signal_actions_hand_over(const SignalActions *actions);
bool signal_is_fault_kind(int number);
// Those too, and the usual ways to end a process, if a measure has work to do first.
bool signal_is_caught_by_default(int number);

// signal_catch.c
void signals_catch(int number, siginfo_t *info, void *data);
// Gives the calling thread its signal stack.
void signals_begin_thread(Thread *thread);
void signals_set_mask(SignalMask mask);
// Blocks all signals and gives the target's mask. Returns false, with nothing changed, if one is pending.
bool signals_block(Thread *thread, SignalMask *mask);

// signal_deliver.c
void signals_deliver(Thread *thread);
// These make a signal pending as the processor would have raised it, at the thread's rip.
void signals_raise_fetch_fault(Thread *thread, int number, TargetAddress address);
void signals_raise_data_fault(Thread *thread, TargetAddress address);
void signals_raise_bad_frame(Thread *thread);
void signals_raise_step(Thread *thread);
// Go around a run of the cache under the target's trap flag.
void signals_start_step(Thread *thread);
void signals_finish_step(Thread *thread);

// signal_frame.c
// Enters the handler. Returns false if the frame cannot be written.
bool signal_frame_push(Thread *thread, const Signal *signal, const Action *action);
// Runs on natively from the thread's registers, so that a pending fatal signal dumps them.
_Noreturn void signal_frame_resume_natively(Thread *thread, SignalMask mask);
// For each Register, its index in a ucontext.
extern const int CONTEXT_INDEX[16];
