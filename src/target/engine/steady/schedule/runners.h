// The table of the run's threads, which all its processes map.
//
// It has no lock, since a process could be killed or stopped while holding one. It belongs to the thread that has the
// turn. Others write only where this file says so, and each field makes sense by itself, so a thread that goes on after
// losing the turn can change the order but cannot break it.
#pragma once

#include "engine/process.h"

enum { MAX_RUNNERS = 4096, PID_BITS = 1 << 15 };
static const uint64_t NEVER = UINT64_MAX;

typedef enum {
  RUNNER_FREE,
  RUNNER_READY,
  RUNNER_WAITING,  // for its deadline, or a change that it listens for
  RUNNER_VFORKED,  // until its child execs or ends
  RUNNER_AWAY,     // stopped, or waiting in the kernel. It makes itself ready again.
  RUNNER_DYING,
} RunnerState;

// Reasons for a waiting thread to try again.
typedef enum {
  CHANGE_FILES = 1 << 0,      // a call was made that may have changed a descriptor or a lock
  CHANGE_PROCESSES = 1 << 1,  // one has ended or stopped, or a signal was sent
  CHANGE_THREADS = 1 << 2,    // one has ended, and the kernel has woken its futexes
  CHANGE_OUTSIDE = 1 << 3,    // time has passed, in which something outside the run may have acted
  CHANGE_STALL = 1 << 4,      // for a long time nothing has run, and nothing is due
  CHANGE_DIRECT = 1 << 5,     // this thread was woken or signalled
} Change;

// What a read, a write or the like is waiting on.
typedef struct {
  bool is_under_way;
  int descriptors[2];         // from and to. A thread that closes one puts a copy here.
  uint64_t pipe, pipe_chain;  // the inode of the one that it reads, and the chain of the first to write to that
} Awaited;

typedef struct Runner {
  uint32_t bell;   // the futex on which it sleeps
  uint8_t state;   // RunnerState
  bool is_called;  // it gets the turn next, only to show that it is alive and has taken any signal
  bool is_poked;   // set by itself: a signal has come while it waits
  bool has_begun, has_vforked, is_execing;
  uint8_t listens, heard;  // Change bits
  uint64_t ticket;         // the lowest goes first
  uint64_t deadline_ns;
  uint64_t timer_ns;  // when the next of its process's timers is due
  uint64_t futex;     // the key of the one that it waits for, or 0
  uint32_t futex_bits;
  Awaited transfer;

  int pid, tid, parent_pid;
  uint16_t vfork_parent;  // its number
  uint32_t turns, pauses, wakes;
  uint64_t turn_end_ns;

  // For those who watch it.
  uint32_t calls;
  uint32_t patience_ms;  // for which it may sleep in the kernel with the turn

  // Lengths of chains of work, in instructions: see chains.h.
  uint64_t chain, chain_clock, offered_chain, children_chain;
} Runner;

typedef struct {
  uint64_t turn;   // the holder's number in the low 16 bits, and above them how often it has been given
  uint32_t count;  // of the slots that may be in use
  uint32_t address_spaces;
  uint16_t caller;  // the number of the one that goes on after all who are called
  uint8_t changes;  // Change bits that the waiters have not heard yet
  bool has_dying, is_abandoned;
  uint64_t changes_chain;
  uint64_t tickets;
  uint64_t next_look_ns;   // for CHANGE_OUTSIDE
  uint64_t idle_since_ns;  // in real time, or 0
  uint8_t pids[PID_BITS / 8];
  uint32_t ids_made;
  int32_t real_ids[RAW_IDS];  // see steady/ids.h
  Runner runners[MAX_RUNNERS];
} Schedule;

// NULL until the run has a second thread or a timer.
extern Schedule *schedule;

// The first makes the table, and the second finds it again after exec. Both need the engine lock.
bool runners_make_table(void);
bool runners_find_table(void);

// Returns a ready one, or NULL if there are too many.
Runner *runners_add(void);
void runners_remove(Runner *runner);
// Gives it the calling thread's ids.
void runner_identify(Runner *runner);
// Whether a process of the run has had this pid. In a very large run it may say so wrongly.
bool runners_had_pid(int pid);

// Numbers start at 1, and 0 stands for NULL.
static inline uint16_t runner_number(const Runner *runner) {
  return runner ? (uint16_t)(runner - schedule->runners + 1) : 0;
}
static inline Runner *runner_of(uint16_t number) {
  return number ? &schedule->runners[(number - 1) % MAX_RUNNERS] : NULL;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `runner` is being declared
#define EACH_RUNNER(runner)                                                                                    \
  for (Runner *runner = schedule->runners; (runner) < schedule->runners + schedule->count % (MAX_RUNNERS + 1); \
       (runner)++)                                                                                             \
    if ((runner)->state != RUNNER_FREE)
// NOLINTEND(bugprone-macro-parentheses)

// Whether it will answer when it is given the turn.
static inline bool runner_is_present(const Runner *runner) {
  return runner->state == RUNNER_READY || runner->state == RUNNER_WAITING;
}

// Calls a process's threads that are present, or with 0 all.
void runners_call(int pid);
// Makes the parent of a child of vfork ready, if there is one.
void runner_release_parent(Runner *runner);

void runner_ring(Runner *runner);
// Returns true if all the time has passed. `bell` is the value from before the caller looked at the turn.
bool runner_nap(Runner *runner, uint32_t bell, uint64_t span_ns);
