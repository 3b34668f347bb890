// Handlers nest as SA_NODEFER says, SA_RESETHAND is spent at delivery, and SS_AUTODISARM frees the alternate stack
// for the handler's duration.
#include "helpers.h"

#define AUTODISARM ((int)(1u << 31))
static volatile int calls, depth, deepest, seen;
static char alternate[1 << 16];

static void recurse(int sig, siginfo_t *info, void *context) {
  if (++depth > deepest) deepest = depth;
  if (++calls < 40) raise(sig);
  depth--;
}

static int nesting(int flags) {
  calls = deepest = 0;
  handle(SIGUSR1, recurse, flags);
  raise(SIGUSR1);
  return calls == 40 ? deepest : -1;
}

static void once(int sig, siginfo_t *info, void *context) {
  struct sigaction now;
  sigaction(sig, NULL, &now);
  if (now.sa_handler != SIG_DFL || seen++) _exit(1);
}

static void raise_twice(void) {
  handle(SIGUSR2, once, SA_RESETHAND);
  raise(SIGUSR2);
  if (seen) raise(SIGUSR2);
}

static void inspect_stack(int sig, siginfo_t *info, void *context) {
  stack_t now;
  sigaltstack(NULL, &now);
  seen = now.ss_flags;
  check("  runs there", (size_t)((char *)&now - alternate) < sizeof alternate);
  check("  saved in the frame", ((ucontext_t *)context)->uc_stack.ss_sp == alternate);
  if (seen == SS_ONSTACK)
    check("  cannot be changed", sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) && errno == EPERM);
}

static int flags_in_handler(int flags) {
  stack_t stack = {.ss_sp = alternate, .ss_size = sizeof alternate, .ss_flags = flags};
  sigaltstack(&stack, NULL);
  handle(SIGHUP, inspect_stack, SA_ONSTACK);
  raise(SIGHUP);
  check("  armed afterwards", !sigaltstack(NULL, &stack) && stack.ss_sp == alternate && stack.ss_flags == flags);
  return seen;
}

int main(void) {
  check("deferred", nesting(0) == 1);
  check("SA_NODEFER", nesting(SA_NODEFER) == 40);
  check("SA_RESETHAND", in_child(raise_twice) == 128 + SIGUSR2);
  check("alternate stack", flags_in_handler(0) == SS_ONSTACK);
  check("SS_AUTODISARM", flags_in_handler(AUTODISARM) == SS_DISABLE);
  return failures != 0;
}
