// The one interface by which measures join the engine. The engine names none of them: census-engine's main adds them.
// Every member may be NULL, and each is called with the engine lock held.
#pragma once

#include "base/map.h"
#include "engine/thread.h"
#include "x86/emit.h"
#include "x86/relocate.h"

// The parts of the engine that call measures define these.
typedef struct Assembler Assembler;
typedef struct CodeSpan CodeSpan;
typedef struct CutExit CutExit;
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
  void (*code_inherited)(uint32_t mapping);  // from an image, perhaps before the first thread has started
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
  // The thread's call tree is about to start a new generation, and has. `moved` gives the new NodeOffset for the old
  // one of each node on the running stack's paths.
  void (*tree_renewing)(Thread *thread);
  void (*tree_renewed)(Thread *thread, const Map *moved);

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

  // These are for at most one measure too, which keeps time.

  // Called with no lock, perhaps in a callout, whenever census takes over from the program and hands back. The
  // program's system calls are its own.
  void (*pause)(Thread *thread, PauseKind kind);
  void (*resume)(Thread *thread);
  // May insert code before any instruction that is not emulated. It keeps the registers and the flags.
  void (*emit_mark)(Emitter *e, const CodeSpan *span, TargetAddress address);

  // These are for at most one measure, which models the processor. Hot units then keep each call and return as it is.

  // As emit_before, but after all other inserted code: only a signal or a fault can now stop the instruction.
  void (*emit_certain)(Assembler *a, Located instruction);
  // Once a return or an indirect branch has its target in TARGET. It may use SPARE.
  void (*emit_target)(Assembler *a);

  // This is for at most one measure, which runs code that is not census's own.

  // Called in the signal handler, with no lock, for an abort or for a fault that stands for none of the program's.
  // Returns true if the thread can go on from `rip`, which it may change.
  bool (*faulted)(Thread *thread, int signal, uint64_t *rip);
} Measure;

enum { MAX_MEASURES = 12 };

// In the order in which they were added, then NULL.
extern const Measure *measures[MAX_MEASURES + 1];
extern const Measure *time_measure, *place_measure, *host_measure, *model_measure;
extern bool measures_follow_memory, measures_await_end, measures_follow_syscalls;
extern bool measures_emit_before, measures_emit_after;

void measure_add(const Measure *measure);

#define MEASURES_TELL(event, ...)                           \
  do {                                                      \
    for (const Measure **each_ = measures; *each_; each_++) \
      if ((*each_)->event) (*each_)->event(__VA_ARGS__);    \
  } while (0)
