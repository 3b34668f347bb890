// Seccomp filters for test programs.
#pragma once

#include "helpers.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>

// Gives `listed` for the calls in `numbers`, at most 30, and `otherwise` for the rest. Returns whether it could.
static inline int install_filter(const int *numbers, int count, unsigned listed, unsigned otherwise) {
  struct sock_filter code[33] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  for (int i = 0; i < count; i++)
    code[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, numbers[i], count - i, 0);
  code[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, otherwise);
  code[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
  struct sock_fprog program = {.len = count + 3, .filter = code};
  return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}
