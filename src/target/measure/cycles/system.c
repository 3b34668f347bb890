// Sorts system calls into a few kinds.
#include "measure/cycles/system.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "measure/cycles/accounts.h"
#include "measure/cycles/hierarchy.h"
#include "measure/cycles/pages.h"

enum { COPIED_LINE_BYTES = 64, POPULATED_PAGES_PER_FAULT = 3 };

typedef enum {
  CALL_PLAIN,
  CALL_COPIES,  // its result is a number of bytes
  CALL_FILLS,   // the same, into the buffer that is its second argument
  CALL_SLOW,    // it walks a path, changes mappings or goes through the scheduler
  CALL_SPAWNS,
} CallKind;

static const uint8_t KINDS[] = {
    [SYS_read] = CALL_FILLS,       [SYS_pread64] = CALL_FILLS,        [SYS_recvfrom] = CALL_FILLS,
    [SYS_getdents64] = CALL_FILLS, [SYS_write] = CALL_COPIES,         [SYS_pwrite64] = CALL_COPIES,
    [SYS_readv] = CALL_COPIES,     [SYS_writev] = CALL_COPIES,        [SYS_preadv] = CALL_COPIES,
    [SYS_pwritev] = CALL_COPIES,   [SYS_preadv2] = CALL_COPIES,       [SYS_pwritev2] = CALL_COPIES,
    [SYS_sendto] = CALL_COPIES,    [SYS_sendmsg] = CALL_COPIES,       [SYS_recvmsg] = CALL_COPIES,
    [SYS_sendfile] = CALL_COPIES,  [SYS_getrandom] = CALL_COPIES,     [SYS_copy_file_range] = CALL_COPIES,
    [SYS_open] = CALL_SLOW,        [SYS_openat] = CALL_SLOW,          [SYS_creat] = CALL_SLOW,
    [SYS_stat] = CALL_SLOW,        [SYS_lstat] = CALL_SLOW,           [SYS_newfstatat] = CALL_SLOW,
    [SYS_statx] = CALL_SLOW,       [SYS_access] = CALL_SLOW,          [SYS_faccessat] = CALL_SLOW,
    [SYS_readlink] = CALL_SLOW,    [SYS_readlinkat] = CALL_SLOW,      [SYS_unlink] = CALL_SLOW,
    [SYS_unlinkat] = CALL_SLOW,    [SYS_rename] = CALL_SLOW,          [SYS_renameat] = CALL_SLOW,
    [SYS_mkdir] = CALL_SLOW,       [SYS_mkdirat] = CALL_SLOW,         [SYS_rmdir] = CALL_SLOW,
    [SYS_pipe] = CALL_SLOW,        [SYS_pipe2] = CALL_SLOW,           [SYS_socket] = CALL_SLOW,
    [SYS_connect] = CALL_SLOW,     [SYS_accept] = CALL_SLOW,          [SYS_accept4] = CALL_SLOW,
    [SYS_mmap] = CALL_SLOW,        [SYS_munmap] = CALL_SLOW,          [SYS_mprotect] = CALL_SLOW,
    [SYS_mremap] = CALL_SLOW,      [SYS_madvise] = CALL_SLOW,         [SYS_brk] = CALL_SLOW,
    [SYS_nanosleep] = CALL_SLOW,   [SYS_clock_nanosleep] = CALL_SLOW, [SYS_rt_sigreturn] = CALL_SLOW,
    [SYS_fork] = CALL_SPAWNS,      [SYS_vfork] = CALL_SPAWNS,         [SYS_clone] = CALL_SPAWNS,
    [SYS_clone3] = CALL_SPAWNS,    [SYS_execve] = CALL_SPAWNS,        [SYS_execveat] = CALL_SPAWNS,
};

static CallKind kind_of(uint64_t number) { return number < COUNT_OF(KINDS) ? KINDS[number] : CALL_PLAIN; }

// It is charged first, since it may never return. One that was put off has paid when it starts again.
void system_begin_call(Thread *thread, const Site *site, int runs) {
  Core *core = core_of(thread);
  bool has_paid = core->postponed_call == site->address;
  if (runs < 0 || has_paid) {
    core->postponed_call = runs < 0 ? site->address : 0;
    return;
  }
  CallKind kind = kind_of(thread->registers.general[RAX]);
  Events events = 1 << EVENT_SYSCALL | (kind == CALL_SLOW) << EVENT_SLOW_SYSCALL | (kind == CALL_SPAWNS) << EVENT_SPAWN;
  accounts_charge(thread, site, events, 1);
}

static void charge(Thread *thread, const Site *site, Event event, uint64_t amount) {
  if (amount) accounts_charge(thread, site, 1U << event, amount);
}

static void fill(Thread *thread, const Site *site, TargetAddress start, size_t size) {
  uint64_t faults = 0;
  for (TargetAddress page = ALIGN_DOWN(start, PAGE); page < start + size; page += PAGE)
    faults += pages_touch(thread, page, false);
  charge(thread, site, EVENT_PAGE_FAULT, faults);
}

static void follow_mmap(Thread *thread, const Site *site, TargetAddress start, size_t size, uint64_t flags) {
  pages_change(start, size, flags & MAP_ANONYMOUS ? PAGES_ANONYMOUS : PAGES_OF_FILE);
  if (!(flags & MAP_POPULATE)) return;
  pages_change(start, size, PAGES_POPULATED);
  if (flags & MAP_ANONYMOUS) charge(thread, site, EVENT_PAGE_FAULT, size / PAGE / POPULATED_PAGES_PER_FAULT);
}

static void follow_break(TargetAddress now) {
  static TargetAddress before;
  if (now < before) pages_change(now, before - now, PAGES_ANONYMOUS);
  before = now;
}

void system_end_call(Thread *thread, const Site *site, long number, long result) {
  if (result < 0) return;
  const uint64_t *registers = thread->registers.general;
  CallKind kind = kind_of((uint64_t)number);
  if (kind == CALL_COPIES || kind == CALL_FILLS)
    charge(thread, site, EVENT_COPIED_LINE, (uint64_t)result / COPIED_LINE_BYTES);
  if (kind == CALL_FILLS && result) fill(thread, site, registers[RSI], MIN((size_t)result, registers[RDX]));
  if (number == SYS_mmap) follow_mmap(thread, site, (TargetAddress)result, registers[RSI], registers[R10]);
  if (number == SYS_munmap) pages_change(registers[RDI], registers[RSI], PAGES_ANONYMOUS);
  if (number == SYS_mremap) pages_move(registers[RDI], registers[RSI], (TargetAddress)result, registers[RDX]);
  if (number == SYS_brk) follow_break((TargetAddress)result);
  if (number == SYS_madvise && (int)registers[RDX] == MADV_DONTNEED)
    pages_change(registers[RDI], registers[RSI], PAGES_EMPTIED);
  hierarchy_drop_pages(core_of(thread));
}
