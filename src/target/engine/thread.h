// A thread of the target. Each has an area of address space, and GS points to the Thread in it:
//
//   engine stack | signal stack | Thread | vector state | ... counters ... | ... accesses ... | ... call tree ...
//
// So the same translated code reaches every thread's own state, at fixed offsets from GS.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/address.h"
#include "engine/current_thread.h"
#include "engine/heap.h"
#include "engine/layout.h"
#include "raw/format.h"
#include "x86/decode.h"

enum {
  RING_ENTRIES = 256,
  LATEST_CALLS = 256,
  RECENT_ENTRIES = 64,
  SYSCALL_NUMBERS = 512,
  CALL_WORDS = 80,
  REGION_WORDS = 24,
  BUDGET_KINDS = 2,
  MAX_BUDGETS = 6,
  THREAD_COUNTERS = 64 << 10,       // offset from GS
  THREAD_PATH_BLOCKS = 34 << 20,    // offset from GS
  THREAD_ACCESS_MEMORY = 40 << 20,  // offset from GS
  THREAD_CORE = 58 << 20,           // offset from GS
  THREAD_TREE = 64 << 20,           // offset from GS
  THREAD_TREE_TABLES = 322 << 20,   // offset from GS
  THREAD_AREA_BYTES = 512 << 20,
  THREAD_STACKS_BYTES = 320 << 10,
};

enum { FLAG_TRAP = 0x100, FLAG_DIRECTION = 0x400, FLAG_RESUME = 0x10000, FLAG_ALIGNMENT_CHECK = 0x40000 };

typedef uint64_t SignalMask;

typedef struct {
  uint64_t general[16];  // by Register
  uint64_t flags;
  TargetAddress rip;
  uint64_t fs_base, gs_base;
} Registers;

// A signal that the kernel has handed over and the target has not seen yet. Meanwhile all others are blocked.
typedef struct {
  siginfo_t info;
  SignalMask mask;          // the target's own, when it arrived
  SignalMask waiting_mask;  // that of the sigsuspend or the like that it interrupted
  bool interrupted_wait;
  bool is_fault;
  uint64_t error_code, trap_number, fault_address;
} Signal;

// The state of single-stepping: the engine's own, out of inserted code, or the target's.
typedef struct {
  bool by_engine;
  bool by_target;
  bool at_start;  // the target's instruction is about to run
  bool done;      // it has run
  TargetAddress from;
  siginfo_t displaced;  // a second signal that came meanwhile, to be sent again
} Stepping;

typedef struct {
  uint32_t id;
  uint32_t capacity;
  uint32_t tenancy;
  uint32_t log;     // counters_log() when it was made
  uint32_t region;  // that its values belong to
  int64_t offset;   // from the usual place
} Bank;

// Values of Thread.clock: see budget.h.
typedef struct {
  uint64_t least[BUDGET_KINDS];  // for inserted code
  uint64_t counts[MAX_BUDGETS];  // by subscriber
} Budget;

// A ring of indirect calls: see translate/guesses.h.
typedef struct {
  uint32_t next;  // its low byte is an index
  uint32_t tags[LATEST_CALLS];
  TargetAddress targets[LATEST_CALLS];
} LatestCalls;

// For --reproducible: see steady/steady.h.
typedef struct {
  uint64_t random, child_random;  // the states of its stream, and of the next child's
  uint64_t now_ns;                // from the run's start, when its CPU time was cpu_seen_ns
  uint64_t cpu_seen_ns;
  uint64_t cpu_offset_ns;    // its CPU time, less its instructions
  uint64_t process_seen_ns;  // its last reading of the process's CPU time
  uint64_t processors;       // those that it has chosen, as bits
  int own_id, child_id;      // those that were reserved for it and for its next child, or 0: see steady/ids.h
  TargetAddress id_word, child_id_word;  // see steady/id_words.h
  struct Runner *runner;                 // its place in the schedule, or NULL
  bool turn_is_spent;
} SteadyThread;

typedef struct Thread {
  uint64_t null_page[8];  // zero, for inserted code that follows a null offset

  // The target's state while engine code runs, and the context switch's own.
  Registers registers;
  uint64_t engine_rsp;
  CacheAddress resume;
  uint8_t *vector_state;  // in XSAVE's standard form
  HeapReference exit;     // why it left the cache: an ExitReason or a reference
  volatile uint32_t signal_pending;
  uint32_t area_busy;   // cleared when the thread has stopped using its engine stack
  uint32_t in_callout;  // one, and one more for each callout_lock

  // For translated code.
  struct Thread *self;
  uint32_t wanted_port;  // the Port that it found missing
  uint64_t rep_count;    // rcx, when the running REP instruction began
  _Alignas(64) uint64_t spills[16];
  uint64_t parked[2];            // the target's r10 and r11
  TargetAddress return_address;  // of the indirect call under way
  uint64_t clock;                // its instructions, where clock_keep has asked for them
  Budget budget;
  uint64_t call_words[CALL_WORDS];      // see calls/shadow.h
  uint64_t region_words[REGION_WORDS];  // for the measure of regions. Exec keeps the first.
  HeapReference mark;                   // these two are the measure of times'
  void *timers;
  void *access_cursor;  // these two are the measure of accesses'
  struct Stream *accesses;
  void *heap;                       // the measure of the heap's
  struct RowTable *stretches;       // that of blocks per path
  CacheAddress ring[RING_ENTRIES];  // where returns land, by the low bits of rsp
  struct TreeRoom *tree_room;       // or NULL. Like the ring, it passes to the area's next thread.

  LatestCalls latest_calls;

  // The cache's memory is not reused, and the bank grows with the counters, while in_cache is set.
  _Alignas(64) uint32_t in_cache;
  uint32_t generation;  // of the cache, when the thread last caught up with it
  bool awaits_lock;
  HeapReference recent[RECENT_ENTRIES];
  uint32_t syscall_counters[SYSCALL_NUMBERS];  // each is one more than its number, or 0
  Bank bank;
  Bank *parked_banks;  // of other regions, the latest first; or NULL
  uint32_t region;     // see raw/regions.h

  Signal signal;
  Stepping stepping;
  SteadyThread steady;
  CacheAddress interrupted_at;
  stack_t alternate_stack;  // the target's

  struct Process *process;
  RawThread *record;  // NULL if the process is not recorded
  uint32_t id;
  int tid;
  bool strict_seccomp;
  uint16_t forbidden_traits;  // see queries_forbid
  uint64_t clone_flags;
  SignalMask first_mask;  // for a new thread to set
  void *exec_memory;      // left by a vfork child for its parent to free
  struct Thread *next, *previous;
} Thread;

// The thread whose area holds the address.
Thread *thread_at(const void *address);

// The rest needs the engine lock, once there are threads.

// Returns NULL if memory has run out. The caller sets the registers.
Thread *thread_new(struct Process *process);
// An area of address space for some other use, with nothing mapped; or NULL.
uint8_t *thread_take_area(void);
// Puts the area up for reuse, once area_busy is clear.
void thread_release(Thread *thread);
// In a child of fork: forgets every other thread.
void thread_keep_only(Thread *thread);

Thread *thread_first(void);
#define EACH_THREAD(thread) for (Thread * (thread) = thread_first(); (thread); (thread) = (thread)->next)

uint8_t *thread_engine_stack_top(Thread *thread);
stack_t thread_signal_stack(Thread *thread);
