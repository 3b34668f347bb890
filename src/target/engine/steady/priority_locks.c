// Exchanges the id in the lock's word around a call.
#include "engine/steady/priority_locks.h"

#include <linux/futex.h>

#include "engine/linux/user_memory.h"
#include "engine/process.h"
#include "engine/steady/ids.h"
#include "engine/steady/shared_memory.h"
#include "engine/steady/waits.h"

// Where each C library keeps a mutex's type, from its word, and the type's bit for priority inheritance.
enum { GLIBC_TYPE_OFFSET = 16, GLIBC_INHERITS = 32, MUSL_TYPE_OFFSET = -4, MUSL_INHERITS = 8, MAX_TYPE = 1023 };

static bool read_word(const Syscall *call, int offset, uint32_t *word) {
  return call->arguments[0] % sizeof *word == 0 && user_read(word, call->arguments[0] + offset, sizeof *word);
}

static bool has_type(const Syscall *call, int offset, uint32_t bit) {
  uint32_t type;
  return read_word(call, offset, &type) && type <= MAX_TYPE && (type & bit);
}

// A free lock has no id to tell by. In shared memory it may also serve a process outside the run.
bool priority_locks_show_ids(const Syscall *call) {
  uint32_t word;
  if (!read_word(call, 0, &word)) return false;
  int owner = (int)(word & FUTEX_TID_MASK);
  if (owner) return ids_real(owner) != owner;
  return !has_type(call, GLIBC_TYPE_OFFSET, GLIBC_INHERITS) && !has_type(call, MUSL_TYPE_OFFSET, MUSL_INHERITS) &&
         !shared_memory_key(call->arguments[0]);
}

static void exchange_owner(const Syscall *call, int (*exchange)(int id)) {
  uint32_t old;
  if (!read_word(call, 0, &old)) return;
  uint32_t changed = (old & ~(uint32_t)FUTEX_TID_MASK) | (uint32_t)exchange((int)(old & FUTEX_TID_MASK));
  if (changed != old) __sync_bool_compare_and_swap((uint32_t *)call->arguments[0], old, changed);
}

long priority_locks_run(Syscall *call, SyscallHandler *handler, bool shows_ids) {
  if (shows_ids) exchange_owner(call, ids_real);
  long result = handler(call);
  if (shows_ids) exchange_owner(call, ids_shown);
  return result;
}

long priority_locks_futex(Syscall *call) {
  int command = (int)call->arguments[1] & FUTEX_CMD_MASK;
  bool has_owner = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2 || command == FUTEX_TRYLOCK_PI ||
                   command == FUTEX_UNLOCK_PI;
  return priority_locks_run(call, waits_run, has_owner && raw.header->steady.first_id && priority_locks_show_ids(call));
}
