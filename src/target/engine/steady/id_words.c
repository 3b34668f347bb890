// glibc has the kernel set and clear the same word. musl names two.
#include "engine/steady/id_words.h"

#include <linux/sched.h>
#include <sys/syscall.h>

#include "engine/linux/user_memory.h"

enum { GLIBC_FLAGS = CLONE_THREAD | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID };

TargetAddress id_words_find(const Syscall *call) {
  struct clone_args asked = {0};
  if (call->number == SYS_clone)
    asked = (struct clone_args){
        .flags = call->arguments[0], .parent_tid = call->arguments[2], .child_tid = call->arguments[3]};
  if (call->number == SYS_clone3 && !user_read(&asked, call->arguments[0], CLONE_ARGS_SIZE_VER0)) return 0;
  return (asked.flags & GLIBC_FLAGS) == GLIBC_FLAGS && asked.parent_tid == asked.child_tid &&
                 asked.child_tid % sizeof(int) == 0
             ? asked.parent_tid
             : 0;
}

static void exchange(TargetAddress word, int old, int new) {
  int held;
  if (user_read(&held, word, sizeof held) && held == old) __sync_bool_compare_and_swap((int *)word, old, new);
}

void id_words_show(const Thread *thread) {
  if (thread->steady.id_word) exchange(thread->steady.id_word, thread->tid, thread->steady.own_id);
}

// A thread with attributes may first wait for its maker to apply them.
void id_words_restore(const Syscall *call) {
  Thread *thread = call->thread;
  if (!thread->steady.id_word || call->number == SYS_futex) return;
  exchange(thread->steady.id_word, thread->steady.own_id, thread->tid);
  thread->steady.id_word = 0;
}
