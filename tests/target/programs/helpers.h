// What the behaviour programs share: handlers, children and generated code. Include it first.
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "check.h"

enum { PAGE = 4096, RW = PROT_READ | PROT_WRITE, RX = PROT_READ | PROT_EXEC, RWX = RW | PROT_EXEC };

// Ends the process where the kernel, the processor or the user's rights do not allow the rest.
static inline void skip_unless(int allowed, const char *what) {
  if (allowed) return;
  printf("%s: not available\n", what);
  exit(failures != 0);
}

static inline void handle(int sig, void (*handler)(int, siginfo_t *, void *), int flags) {
  sigaction(sig, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags}, NULL);
}

static inline greg_t *registers_of(void *context) { return ((ucontext_t *)context)->uc_mcontext.gregs; }

static inline sigset_t change_mask(int how, int sig) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, sig);
  pthread_sigmask(how, &set, NULL);
  return set;
}

static inline int is_blocked(int sig) {
  sigset_t set;
  pthread_sigmask(SIG_BLOCK, NULL, &set);
  return sigismember(&set, sig);
}

// As a shell reports it: 128+N after signal N.
static inline int status_of(pid_t child) {
  int status;
  if (waitpid(child, &status, __WALL) != child) return -1;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

// The status of a child that runs `body` and leaves no core file.
static inline int in_child(void (*body)(void)) {
  pid_t child = fork();
  if (child) return status_of(child);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  body();
  _exit(failures != 0);
}

static inline char *map_pages(void *address, size_t pages, int protection, int flags) {
  return mmap(address, pages * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

enum { CONSTANT_FUNCTION_BYTES = 6 };

// Writes `mov $value, %eax; ret`.
static inline void write_constant_function(char *code, int value) {
  code[0] = '\xb8';
  memcpy(code + 1, &value, 4);
  code[5] = '\xc3';
}

static inline int call(const void *code) {
  __asm__ volatile("" ::: "memory");
  return ((int (*)(void))code)();
}

// Whether all of many calls give `value`: enough of them for a translator to treat the code as hot.
static inline int always_returns(const void *code, int value) {
  int same = 1;
  for (int i = 0; i < 5000; i++) same &= call(code) == value;
  return same;
}

// Runs much code of the C library that start-up does not.
static inline int new_code_runs(void) {
  char text[64];
  snprintf(text, sizeof text, "%.3e %a", strtod("1234.5", NULL), strtod("0x1.8p1", NULL));
  return !strcmp(text, "1.234e+03 0x1.8p+1");
}
