// A futex lock that spins briefly first.
#include "engine/lock.h"

#include <linux/futex.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/current_thread.h"
#include "engine/process.h"

enum { FREE, HELD, CONTENDED };
enum { SPINS = 200 };

static int state;
static const void *holder;

static bool try_lock(void) {
  int expected = FREE;
  return __atomic_compare_exchange_n(&state, &expected, HELD, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static void acquire(void) {
  for (int i = 0; i < SPINS; i++) {
    if (__atomic_load_n(&state, __ATOMIC_RELAXED) == FREE && try_lock()) return;
    __builtin_ia32_pause();
  }
  __atomic_store_n(&thread_current()->awaits_lock, true, __ATOMIC_RELEASE);
  while (__atomic_exchange_n(&state, CONTENDED, __ATOMIC_ACQUIRE) != FREE)
    KERNEL(SYS_futex, &state, FUTEX_WAIT_PRIVATE, CONTENDED);
  __atomic_store_n(&thread_current()->awaits_lock, false, __ATOMIC_RELAXED);
}

void engine_lock(void) {
  acquire();
  holder = thread_current();
}

void engine_unlock(void) {
  holder = NULL;
  if (__atomic_exchange_n(&state, FREE, __ATOMIC_RELEASE) == CONTENDED)
    KERNEL(SYS_futex, &state, FUTEX_WAKE_PRIVATE, 1);
}

void engine_unlock_if_held_by(const void *thread) {
  if (__atomic_load_n(&holder, __ATOMIC_ACQUIRE) == thread) engine_unlock();
}

void engine_die(const char *format, ...) {
  char line[512] = "census: ";
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line + strlen(line), sizeof line - sizeof "census: \n", format, arguments);
  va_end(arguments);
  int status = process_fail(line + strlen("census: "));
  size_t length = strlen(line);
  line[length] = '\n';
  KERNEL(SYS_write, 2, line, length + 1);
  for (;;) KERNEL(SYS_exit_group, status);
}

void memory_exhausted(void) { engine_die("out of memory; see ulimit -v"); }
