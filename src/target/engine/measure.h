// The one interface by which measures join the engine. The engine names none of them: census-engine's main adds them.
// Every member may be NULL, and each is called with the engine lock held.
#pragma once

#include "engine/port.h"
#include "engine/thread.h"
#include "x86/emit.h"
#include "x86/relocate.h"

// The parts of the engine that call measures define these.
typedef struct Assembler Assembler;
typedef struct CodeSpan CodeSpan;
typedef struct CutExit CutExit;
typedef struct Entry Entry;
typedef struct Point Point;
typedef struct Unit Unit;
struct Emulated;

// How the program came to stop running.
typedef enum { PAUSE_CALLOUT, PAUSE_EXIT, PAUSE_SYSCALL, PAUSE_KINDS } PauseKind;

typedef struct {
  // Events.
  void (*thread_cloned)(Thread *child, Thread *parent);  // for a child that shares memory, before it starts
  void (*thread_started)(Thread *thread);                // before its first instruction
  void (*thread_lost)(Thread *thread);    // in a child of fork, for each other thread: its memory is still the parent's
  void (*thread_forked)(Thread *thread);  // in the child, where it is the only thread
  void (*thread_ended)(Thread *thread);   // perhaps called by its parent, after vfork
  void (*handler_entered)(Thread *thread, TargetAddress interrupted_rsp);  // the registers are the handler's
  void (*handler_returned)(Thread *thread, TargetAddress frame);           // the registers are restored
  void (*cache_flushed)(void);               // for emitting shared routines; also at the start
  void (*cache_caught_up)(Thread *thread);   // any cache address that the thread holds is void
  void (*thread_returning)(Thread *thread);  // to the cache, whose generation has changed since it was last there
  void (*process_ending)(Thread *thread, bool exits);  // or else a signal ends it. Its other threads still run.
  void (*process_execing)(Thread *thread);             // the call may still fail
  // A system call has returned. The thread's registers are still those that it was made with.
  void (*syscall_returned)(Thread *thread, long number, long result);
  // Of the program's own calls, brk among them. A measure has both or neither.
  void (*memory_mapped)(Thread *thread, TargetAddress start, size_t size);
  void (*memory_unmapped)(Thread *thread, TargetAddress start, size_t size);
  // Thread.region has. `at_entry` says that the call that has just been made belongs to the new one.
  void (*region_changed)(Thread *thread, bool at_entry);

  // Code around each instruction that is not emulated. It finds those of the parked registers loaded that the block
  // uses, and may use assembler_scratch.
  void (*emit_before)(Assembler *a, Located instruction);
  void (*emit_after)(Assembler *a, Located instruction);  // unless it transfers control
  // A block was entered, but only its instructions before `offset` have run.
  void (*cut)(Thread *thread, const Unit *unit, const Point *point, uint16_t offset);
  // The instruction at rip is about to be emulated; or, with `runs` -1, it did not complete after all. Told only of
  // those with a note, unless some measure has emit_before.
  void (*emulating)(Thread *thread, const struct Emulated *emulated, int runs);

  // These are for at most one measure, which needs the thread out of the cache at places of its choice.

  // Asked of each instruction as it is read. Unless the answer is 0, a block starts there, and has it as its `note`.
  uint32_t (*note)(const CodeSpan *span, Located instruction);
  void (*left_cache)(Thread *thread, const CutExit *exit);             // by an EXIT_MEASURE
  void (*took_over)(Thread *thread, const struct Emulated *emulated);  // which is now counted, and still at rip

  // These are for at most one measure, which follows calls. It keeps return landings in the ring's stead, and the
  // engine keeps Thread.clock for it.

  // Returns one block from malloc, which comes back as CodeSpan.notes. `descriptor` is -1 for the vDSO.
  void *(*describe_file)(int descriptor, TargetAddress start, uint64_t offset);
  // Told of each call and jump as it is read. For a jump, returns whether emit_leaving must precede it; a direct one
  // then goes to its target's tail port.
  bool (*read_transfer)(const CodeSpan *span, Located transfer);
  void (*emit_leaving)(Emitter *e, Located jump);
  // Does a port's work, with a call's return address in SPARE. Without an entry, does what it can of a call port's.
  void (*emit_port)(Emitter *e, const Entry *entry, Port port, RegisterSet dead);
  // Does the rest of the port's work, for a thread that found it missing and has left the cache for its rip.
  void (*arrived)(Thread *thread, Port port);
  // With the stack known to be readable: pops the return address into TARGET, and puts a landing in SPARE.
  void (*emit_return)(Emitter *e);
  // Runs when that landing was the wrong one, or was not used. Keeps TARGET.
  void (*emit_return_miss)(Emitter *e);
  // Follow an instruction that loads rsp, and precede an indirect jump in the same block.
  void (*emit_stack_switch)(Emitter *e);
  void (*emit_jump_on_new_stack)(Emitter *e);

  // These are for at most one measure too, which keeps time.

  // Called with no lock, perhaps in a callout, whenever census takes over from the program and hands back. The
  // program's system calls are its own.
  void (*pause)(Thread *thread, PauseKind kind);
  void (*resume)(Thread *thread);
  // May insert code before any instruction that is not emulated. It keeps the registers and the flags.
  void (*emit_mark)(Emitter *e, const CodeSpan *span, TargetAddress address);

  // This is for at most one measure, which runs code that is not census's own.

  // Called in the signal handler, with no lock, for an abort or for a fault that stands for none of the program's.
  // Returns true if the thread can go on from `rip`, which it may change.
  bool (*faulted)(Thread *thread, int signal, uint64_t *rip);
} Measure;

enum { MAX_MEASURES = 12 };

// In the order in which they were added, then NULL.
extern const Measure *measures[MAX_MEASURES + 1];
extern const Measure *call_measure, *time_measure, *place_measure, *host_measure;
extern bool measures_follow_memory, measures_await_end, measures_follow_syscalls;
extern bool measures_emit_before, measures_emit_after;

void measure_add(const Measure *measure);

#define MEASURES_TELL(event, ...)                           \
  do {                                                      \
    for (const Measure **each_ = measures; *each_; each_++) \
      if ((*each_)->event) (*each_)->event(__VA_ARGS__);    \
  } while (0)
