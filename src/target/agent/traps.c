// Traps that are not census's get the action that the program had.
#include "agent/traps.h"

#include <signal.h>
#include <ucontext.h>

#include "agent/patches.h"

enum { HAS_RESTORER = 0x04000000 };

// As the kernel has it.
typedef struct {
  void (*handler)(int, siginfo_t *, void *);
  uint64_t flags;
  void (*restorer)(void);
  uint64_t mask;
} Action;

static Action previous;

static void set_action(const Action *action, Action *old) {
  KERNEL(SYS_rt_sigaction, SIGTRAP, action, old, sizeof old->mask);
}

static void on_trap(int signal, siginfo_t *info, void *context) {
  greg_t *rip = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  for (const Module *module = agent.modules; module && info->si_code == SI_KERNEL; module = module->next) {
    const RawPatch *patch = patches_find(module, *rip - 1);
    if (!patch || patch->kind != RAW_PATCH_TRAP) continue;
    *rip = (greg_t)(module->stubs + patch->to);
    return;
  }
  if ((uintptr_t)previous.handler > (uintptr_t)SIG_IGN) {
    previous.handler(signal, info, context);
  } else if (!previous.handler || info->si_code > 0) {
    set_action(&(Action){0}, NULL);
    KERNEL(SYS_tkill, KERNEL(SYS_gettid), SIGTRAP);
  }
}

static bool is_installed(void) {
  Action now = {0};
  set_action(NULL, &now);
  return now.handler == on_trap;
}

void traps_prepare(const Module *module) {
  const RawPatch *patches = RAW_PLAN_PART(module->plan, RAW_PART_PATCHES, RawPatch);
  size_t count = RAW_PLAN_COUNT(module->plan, RAW_PART_PATCHES, RawPatch);
  while (count && patches[count - 1].kind != RAW_PATCH_TRAP) count--;
  if (!count || is_installed()) return;
  set_action(&(Action){on_trap, SA_SIGINFO | SA_NODEFER | SA_RESTART | HAS_RESTORER, agent_return_from_signal, 0},
             &previous);
}

void traps_end(void) {
  if (is_installed()) set_action(&previous, NULL);
}
