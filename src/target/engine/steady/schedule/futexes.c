// A wake goes to the kernel first, which checks it and wakes any waiter that the schedule does not know.
#include "engine/steady/schedule/futexes.h"

#include <errno.h>
#include <linux/futex.h>

#include "engine/linux/user_memory.h"
#include "engine/steady/priority_locks.h"
#include "engine/steady/random.h"
#include "engine/steady/schedule/chains.h"
#include "engine/steady/schedule/waiting.h"
#include "engine/steady/schedule/watch.h"
#include "engine/steady/shared_memory.h"
#include "engine/steady/waits.h"

// Or a thread that takes a lock again as soon as it has left it could keep it for ever.
enum { WAKES_PER_YIELD = 16 };

static uint64_t address_space = (uint64_t)1 << 63;  // so that no key is 0

void futexes_begin_address_space(void) {
  address_space = random_mix(__atomic_add_fetch(&schedule->address_spaces, 1, __ATOMIC_RELAXED));
}

static uint64_t shared_key(const Syscall *call, TargetAddress address) {
  return call->arguments[1] & FUTEX_PRIVATE_FLAG ? 0 : shared_memory_key(address);
}

static uint64_t key_of(const Syscall *call, TargetAddress address) {
  uint64_t shared = shared_key(call, address);
  return shared ? shared : address_space + address;
}

typedef struct {
  Wait wait;
  uint64_t key;
} FutexWait;

// A change of the word stands for the wakes that come from the kernel, or from outside the run.
static bool is_woken(Wait *wait) {
  const Syscall *call = wait->call;
  uint64_t awaited = call->thread->steady.runner->futex;
  wait->result = 0;
  if (!awaited) return true;
  if (wait->has_waited && (!(wait->heard & wait->listens) || awaited != ((FutexWait *)wait)->key)) return false;
  uint32_t word;
  bool is_read = user_read(&word, call->arguments[0], sizeof word);
  wait->result = wait->has_waited ? 0 : is_read ? -EAGAIN : -EFAULT;
  return !is_read || word != (uint32_t)call->arguments[2];
}

static long wait_for_wake(Syscall *call, uint32_t bits) {
  Runner *self = call->thread->steady.runner;
  TargetAddress address = call->arguments[0];
  FutexWait futex = {{call, is_woken, .listens = 0}, key_of(call, address)};
  if (address % sizeof(uint32_t) || !bits || !waits_find_deadline(call, &futex.wait.deadline_ns))
    return syscall_usual(call);
  if (!(call->arguments[1] & FUTEX_PRIVATE_FLAG))
    futex.wait.listens = CHANGE_THREADS | (shared_key(call, address) ? CHANGE_OUTSIDE : 0);
  self->futex_bits = bits;
  __atomic_store_n(&self->futex, futex.key, __ATOMIC_SEQ_CST);
  WaitEnd end = waiting_run(&futex.wait);
  bool is_unchanged = __atomic_exchange_n(&self->futex, 0, __ATOMIC_SEQ_CST) == futex.key;
  if (end == WAIT_INTERRUPTED) return waiting_interrupted(&futex.wait, futex.wait.deadline_ns == NEVER);
  if (end == WAIT_UNSCHEDULED) return is_unchanged ? waits_run(call) : 0;
  return end == WAIT_DONE ? futex.wait.result : -ETIMEDOUT;
}

static bool waits_on(const Runner *runner, uint64_t key, uint32_t bits) {
  return runner->futex == key && (runner->futex_bits & bits);
}

// With `new_key` 0 it wakes.
static void move_waiter(const Thread *thread, Runner *runner, uint64_t new_key) {
  runner->futex = new_key;
  if (new_key) return;
  runner->heard |= CHANGE_DIRECT;
  runner->offered_chain = chain_update(thread);
}

// Moves those that have waited longest, and returns how many.
static long move_waiters(Thread *thread, uint64_t key, uint32_t bits, long most, uint64_t new_key) {
  long found = 0;
  EACH_RUNNER(runner) found += waits_on(runner, key, bits);
  if (found <= most) {
    EACH_RUNNER(runner) {
      if (waits_on(runner, key, bits)) move_waiter(thread, runner, new_key);
    }
  }
  for (long moved = 0; found > most && moved < most; moved++) {
    Runner *first = NULL;
    EACH_RUNNER(runner) {
      if (waits_on(runner, key, bits) && (!first || runner->ticket < first->ticket)) first = runner;
    }
    if (first) move_waiter(thread, first, new_key);
  }
  found = MAX(MIN(found, most), 0);
  if (found && ++thread->steady.runner->wakes % WAKES_PER_YIELD == 0) thread->steady.turn_is_spent = true;
  return found;
}

static long wake(Syscall *call, uint32_t bits) {
  long woken = syscall_usual(call), most = MAX((int)call->arguments[2], 1);
  return woken < 0 ? woken
                   : woken + move_waiters(call->thread, key_of(call, call->arguments[0]), bits, most - woken, 0);
}

static long requeue(Syscall *call) {
  const uint64_t *arguments = call->arguments;
  long count = syscall_usual(call);
  if (count < 0) return count;
  uint64_t key = key_of(call, arguments[0]);
  count += move_waiters(call->thread, key, FUTEX_BITSET_MATCH_ANY, (int)arguments[2], 0);
  return count + move_waiters(call->thread, key, FUTEX_BITSET_MATCH_ANY, (int)arguments[3], key_of(call, arguments[4]));
}

static bool compares_true(uint32_t operation, int32_t old) {
  int32_t operand = (int32_t)(operation << 20) >> 20;
  const bool outcomes[] = {
      [FUTEX_OP_CMP_EQ] = old == operand,
      [FUTEX_OP_CMP_NE] = old != operand,
      [FUTEX_OP_CMP_LT] = old<operand, [FUTEX_OP_CMP_LE] = old <= operand, [FUTEX_OP_CMP_GT] = old> operand,
      [FUTEX_OP_CMP_GE] = old >= operand};
  return outcomes[MIN(operation >> 24 & 15, FUTEX_OP_CMP_GE)];
}

static long wake_and_operate(Syscall *call) {
  const uint64_t *arguments = call->arguments;
  int32_t old = 0;
  user_read(&old, arguments[4], sizeof old);
  long count = wake(call, FUTEX_BITSET_MATCH_ANY);
  if (count < 0 || !compares_true((uint32_t)arguments[5], old)) return count;
  return count +
         move_waiters(call->thread, key_of(call, arguments[4]), FUTEX_BITSET_MATCH_ANY, MAX((int)arguments[3], 1), 0);
}

typedef struct {
  Wait wait;
  bool shows_ids;
} PriorityLock;

// A try that fails marks the word, so the owner unlocks it through the kernel.
static bool try_lock(Wait *wait) {
  Syscall trial = *wait->call;
  trial.arguments[1] = FUTEX_TRYLOCK_PI | (trial.arguments[1] & FUTEX_PRIVATE_FLAG);
  wait->result = priority_locks_run(&trial, syscall_usual, ((PriorityLock *)wait)->shows_ids);
  return trial.made && wait->result != -EAGAIN;
}

static long lock_with_priority(Syscall *call) {
  PriorityLock lock = {{call, try_lock, .listens = CHANGE_FILES | CHANGE_OUTSIDE | CHANGE_STALL},
                       priority_locks_show_ids(call)};
  if (!waits_find_deadline(call, &lock.wait.deadline_ns)) return syscall_usual(call);
  WaitEnd end = waiting_run(&lock.wait);
  if (end == WAIT_UNSCHEDULED) return waiting_away(call, priority_locks_futex, RAW_VARIES_WAITS);
  return end == WAIT_DONE ? lock.wait.result : end == WAIT_TIMED_OUT ? -ETIMEDOUT : syscall_postpone(call);
}

long futexes_call(Syscall *call) {
  uint32_t bits = (uint32_t)call->arguments[5];
  switch ((int)call->arguments[1] & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      return wait_for_wake(call, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAIT_BITSET:
      return wait_for_wake(call, bits);
    case FUTEX_WAKE:
      return wake(call, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAKE_BITSET:
      return wake(call, bits);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
      return requeue(call);
    case FUTEX_WAKE_OP:
      return wake_and_operate(call);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
      return lock_with_priority(call);
    case FUTEX_TRYLOCK_PI:
    case FUTEX_UNLOCK_PI:
      chain_announce(CHANGE_FILES, chain_update(call->thread));
      return priority_locks_run(call, syscall_usual, priority_locks_show_ids(call));
    default:
      chain_announce(CHANGE_FILES, chain_update(call->thread));
      return waiting_with_turn(call, waits_run, CALL_PATIENCE_MS);
  }
}
