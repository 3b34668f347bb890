// A table says where each call has ids. The program's own structures are never changed on the way in: a copy is.
#include "engine/steady/id_calls.h"

#include <fcntl.h>
#include <linux/ioprio.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "base/kernel.h"
#include "engine/linux/user_memory.h"
#include "engine/steady/clocks.h"
#include "engine/steady/id_files.h"
#include "engine/steady/ids.h"
#include "engine/steady/timer_list.h"

enum { PLACES_PER_CALL = 6 };

typedef enum {
  NOWHERE,
  // Before the call.
  ARGUMENT,
  CPU_CLOCK,
  PATH,
  READ_FIELD,
  SENT_CREDENTIALS,
  // After it.
  RESULT,
  WRITTEN_FIELD,
  WRITTEN_SIGNAL,
  RECEIVED_CREDENTIALS,
  READ_SIGNALS,
} Kind;

typedef struct {
  uint8_t kind, argument;
  uint8_t selector;  // unless it is 0, argument `selector` - 1 must be `command`
  uint32_t command;
  uint8_t offset, size;  // of a field, and of the structure that is read
} Place;

#define WHEN(argument, value) (argument) + 1, value
#define ALWAYS 0, 0
#define FIRST_ARGUMENT \
  {                    \
    { ARGUMENT, 0 }    \
  }

static const Place PLACES[SYSCALL_NUMBERS][PLACES_PER_CALL] = {
    [SYS_getpid] = {{RESULT}},
    [SYS_getppid] = {{RESULT}},
    [SYS_gettid] = {{RESULT}},
    [SYS_getpgrp] = {{RESULT}},
    [SYS_setsid] = {{RESULT}},
    [SYS_clone] = {{RESULT}},
    [SYS_clone3] = {{RESULT}},
    [SYS_fork] = {{RESULT}},
    [SYS_vfork] = {{RESULT}},
    [SYS_getpgid] = {{ARGUMENT, 0}, {RESULT}},
    [SYS_getsid] = {{ARGUMENT, 0}, {RESULT}},
    [SYS_wait4] = {{ARGUMENT, 0}, {RESULT}},
    [SYS_waitid] = {{ARGUMENT, 1}, {WRITTEN_SIGNAL, 2}},
    [SYS_setpgid] = {{ARGUMENT, 0}, {ARGUMENT, 1}},

    [SYS_kill] = FIRST_ARGUMENT,
    [SYS_tkill] = FIRST_ARGUMENT,
    [SYS_rt_sigqueueinfo] = FIRST_ARGUMENT,
    [SYS_tgkill] = {{ARGUMENT, 0}, {ARGUMENT, 1}},
    [SYS_rt_tgsigqueueinfo] = {{ARGUMENT, 0}, {ARGUMENT, 1}},
    [SYS_rt_sigtimedwait] = {{WRITTEN_SIGNAL, 1}},
    [SYS_read] = {{READ_SIGNALS, 1}},

    [SYS_sched_getparam] = FIRST_ARGUMENT,
    [SYS_sched_setparam] = FIRST_ARGUMENT,
    [SYS_sched_getscheduler] = FIRST_ARGUMENT,
    [SYS_sched_setscheduler] = FIRST_ARGUMENT,
    [SYS_sched_getaffinity] = FIRST_ARGUMENT,
    [SYS_sched_setaffinity] = FIRST_ARGUMENT,
    [SYS_sched_getattr] = FIRST_ARGUMENT,
    [SYS_sched_setattr] = FIRST_ARGUMENT,
    [SYS_sched_rr_get_interval] = FIRST_ARGUMENT,
    [SYS_prlimit64] = FIRST_ARGUMENT,
    [SYS_pidfd_open] = FIRST_ARGUMENT,
    [SYS_process_vm_readv] = FIRST_ARGUMENT,
    [SYS_process_vm_writev] = FIRST_ARGUMENT,
    [SYS_migrate_pages] = FIRST_ARGUMENT,
    [SYS_move_pages] = FIRST_ARGUMENT,
    [SYS_get_robust_list] = FIRST_ARGUMENT,
    [SYS_kcmp] = {{ARGUMENT, 0}, {ARGUMENT, 1}},
    [SYS_perf_event_open] = {{ARGUMENT, 1}},
    [SYS_getpriority] = {{ARGUMENT, 1, WHEN(0, PRIO_PROCESS)}, {ARGUMENT, 1, WHEN(0, PRIO_PGRP)}},
    [SYS_setpriority] = {{ARGUMENT, 1, WHEN(0, PRIO_PROCESS)}, {ARGUMENT, 1, WHEN(0, PRIO_PGRP)}},
    [SYS_ioprio_get] = {{ARGUMENT, 1, WHEN(0, IOPRIO_WHO_PROCESS)}, {ARGUMENT, 1, WHEN(0, IOPRIO_WHO_PGRP)}},
    [SYS_ioprio_set] = {{ARGUMENT, 1, WHEN(0, IOPRIO_WHO_PROCESS)}, {ARGUMENT, 1, WHEN(0, IOPRIO_WHO_PGRP)}},
    [SYS_prctl] = {{ARGUMENT, 1, WHEN(0, PR_SET_PTRACER)}},
    [SYS_ptrace] = {{ARGUMENT, 1},
                    {WRITTEN_FIELD, 3, WHEN(0, PTRACE_GETEVENTMSG)},
                    {WRITTEN_SIGNAL, 3, WHEN(0, PTRACE_GETSIGINFO)}},
    [SYS_capget] = {{READ_FIELD, 0, ALWAYS, sizeof(int), 2 * sizeof(int)}},
    [SYS_capset] = {{READ_FIELD, 0, ALWAYS, sizeof(int), 2 * sizeof(int)}},

    [SYS_clock_gettime] = {{CPU_CLOCK, 0}},
    [SYS_clock_getres] = {{CPU_CLOCK, 0}},
    [SYS_clock_nanosleep] = {{CPU_CLOCK, 0}},
    [SYS_timer_create] = {{CPU_CLOCK, 0},
                          {READ_FIELD, 1, ALWAYS, offsetof(struct sigevent, _sigev_un), sizeof(struct sigevent)}},

    [SYS_fcntl] = {{ARGUMENT, 2, WHEN(1, F_SETOWN)},
                   {READ_FIELD, 2, WHEN(1, F_SETOWN_EX), offsetof(struct f_owner_ex, pid), sizeof(struct f_owner_ex)},
                   {RESULT, 0, WHEN(1, F_GETOWN)},
                   {WRITTEN_FIELD, 2, WHEN(1, F_GETOWN_EX), offsetof(struct f_owner_ex, pid)},
                   {WRITTEN_FIELD, 2, WHEN(1, F_GETLK), offsetof(struct flock, l_pid)},
                   {WRITTEN_FIELD, 2, WHEN(1, F_OFD_GETLK), offsetof(struct flock, l_pid)}},
    [SYS_ioctl] = {{READ_FIELD, 2, WHEN(1, TIOCSPGRP), 0, sizeof(int)},
                   {READ_FIELD, 2, WHEN(1, SIOCSPGRP), 0, sizeof(int)},
                   {READ_FIELD, 2, WHEN(1, FIOSETOWN), 0, sizeof(int)},
                   {WRITTEN_FIELD, 2, WHEN(1, TIOCGPGRP)},
                   {WRITTEN_FIELD, 2, WHEN(1, TIOCGSID)},
                   {WRITTEN_FIELD, 2, WHEN(1, SIOCGPGRP)}},
    [SYS_getsockopt] = {{WRITTEN_FIELD, 3, WHEN(2, SO_PEERCRED)}},
    [SYS_sendmsg] = {{SENT_CREDENTIALS, 1}},
    [SYS_recvmsg] = {{RECEIVED_CREDENTIALS, 1}},
    [SYS_semctl] = {{RESULT, 0, WHEN(2, GETPID)}},
    [SYS_shmctl] = {{WRITTEN_FIELD, 2, WHEN(1, IPC_STAT), offsetof(struct shmid_ds, shm_cpid)},
                    {WRITTEN_FIELD, 2, WHEN(1, IPC_STAT), offsetof(struct shmid_ds, shm_lpid)}},
    [SYS_msgctl] = {{WRITTEN_FIELD, 2, WHEN(1, IPC_STAT), offsetof(struct msqid_ds, msg_lspid)},
                    {WRITTEN_FIELD, 2, WHEN(1, IPC_STAT), offsetof(struct msqid_ds, msg_lrpid)}},

    [SYS_open] = {{PATH, 0}},
    [SYS_stat] = {{PATH, 0}},
    [SYS_lstat] = {{PATH, 0}},
    [SYS_access] = {{PATH, 0}},
    [SYS_readlink] = {{PATH, 0}},
    [SYS_chdir] = {{PATH, 0}},
    [SYS_execve] = {{PATH, 0}},
    [SYS_statfs] = {{PATH, 0}},
    [SYS_mount] = {{PATH, 0}},
    [SYS_getxattr] = {{PATH, 0}},
    [SYS_lgetxattr] = {{PATH, 0}},
    [SYS_openat] = {{PATH, 1}},
    [SYS_openat2] = {{PATH, 1}},
    [SYS_newfstatat] = {{PATH, 1}},
    [SYS_statx] = {{PATH, 1}},
    [SYS_faccessat] = {{PATH, 1}},
    [SYS_faccessat2] = {{PATH, 1}},
    [SYS_readlinkat] = {{PATH, 1}},
    [SYS_execveat] = {{PATH, 1}},
    [SYS_linkat] = {{PATH, 1}},
};

// What the kernel gets in the place of the program's memory. No call needs two.
typedef union {
  char bytes[PATH_MAX];
  struct {
    struct msghdr header;
    char control[PATH_MAX - sizeof(struct msghdr)];
  } message;
} Copy;

// Returns whether it has changed.
static bool exchange_field(void *field, int (*exchange)(int id)) {
  int old, new;
  memcpy(&old, field, sizeof old);
  new = exchange(old);
  if (new != old) memcpy(field, &new, sizeof new);
  return new != old;
}

static bool exchange_credentials(struct msghdr *header, int (*exchange)(int id)) {
  bool has_changed = false;
  const char *end = (const char *)header->msg_control + header->msg_controllen;
  for (struct cmsghdr *part = CMSG_FIRSTHDR(header); part; part = CMSG_NXTHDR(header, part))
    if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_CREDENTIALS && (char *)part + CMSG_LEN(4) <= end)
      has_changed |= exchange_field(CMSG_DATA(part), exchange);
  return has_changed;
}

static bool copy_credentials(TargetAddress from, Copy *copy) {
  struct msghdr *header = &copy->message.header;
  if (!user_read(header, from, sizeof *header) || header->msg_controllen > sizeof copy->message.control ||
      !user_read(copy->message.control, (TargetAddress)header->msg_control, header->msg_controllen))
    return false;
  header->msg_control = copy->message.control;
  return exchange_credentials(header, ids_real);
}

static void make_real(Syscall *call, const Place *place, Copy *copy) {
  uint64_t *argument = &call->arguments[place->argument];
  int value = (int)*argument, owner = ~(value >> CPU_CLOCK_BITS);
  if (place->kind == ARGUMENT && ids_real(value) != value) *argument = (uint64_t)ids_real(value);
  if (place->kind == CPU_CLOCK && value < 0) *argument += (uint64_t)(owner - ids_real(owner)) << CPU_CLOCK_BITS;
  if ((place->kind == PATH &&
       id_files_find_real_path(place->argument ? (int)call->arguments[0] : AT_FDCWD, *argument, copy->bytes)) ||
      (place->kind == READ_FIELD && *argument && user_read(copy, *argument, place->size) &&
       exchange_field(copy->bytes + place->offset, ids_real)) ||
      (place->kind == SENT_CREDENTIALS && copy_credentials(*argument, copy)))
    *argument = (uint64_t)copy;
}

void id_calls_show_signal(siginfo_t *info) {
  int code = info->si_code;
  if (code == SI_USER || code == SI_TKILL || code == SI_MESGQ || (info->si_signo == SIGCHLD && code > 0))
    info->si_pid = ids_shown(info->si_pid);
  timers_add_overruns(info);
}

// The bytes are looked at first, since that is cheaper than asking what the descriptor is.
static void show_signals(int descriptor, char *bytes, size_t size) {
  struct signalfd_siginfo signal;
  for (size_t at = 0; size % sizeof signal == 0 && at < size; at += sizeof signal) {
    memcpy(&signal, bytes + at, sizeof signal);
    if (!at && (signal.ssi_signo - 1 >= _NSIG || signal.ssi_errno || !id_files_is_signalfd(descriptor))) return;
    bool is_timer = signal.ssi_code == SI_TIMER;
    siginfo_t info = {.si_signo = (int)signal.ssi_signo, .si_code = signal.ssi_code};
    info.si_pid = (int)(is_timer ? signal.ssi_tid : signal.ssi_pid);  // si_timerid has the same place
    info.si_overrun = (int)signal.ssi_overrun;
    id_calls_show_signal(&info);
    if (!is_timer) signal.ssi_pid = (uint32_t)info.si_pid;
    signal.ssi_overrun = (uint32_t)info.si_overrun;
    memcpy(bytes + at, &signal, sizeof signal);
  }
}

// The kernel has just written to this memory, so it is there.
static long show(const Syscall *call, const Place *place, long result) {
  char *memory = (char *)call->arguments[place->argument];
  if (place->kind == RESULT) return ids_shown((int)result);
  if (!memory || (call->number == SYS_getsockopt && (int)call->arguments[1] != SOL_SOCKET)) return result;
  if (place->kind == WRITTEN_FIELD) exchange_field(memory + place->offset, ids_shown);
  if (place->kind == WRITTEN_SIGNAL) id_calls_show_signal((siginfo_t *)memory);
  if (place->kind == RECEIVED_CREDENTIALS) exchange_credentials((struct msghdr *)memory, ids_shown);
  if (place->kind == READ_SIGNALS) show_signals((int)call->arguments[0], memory, (size_t)result);
  return result;
}

static bool applies(const Syscall *call, const Place *place) {
  return !place->selector || (uint32_t)call->arguments[place->selector - 1] == place->command;
}

long id_calls_run(Syscall *call, SyscallHandler *handler) {
  if (run.plan.parallel || (unsigned long)call->number >= SYSCALL_NUMBERS) return handler(call);
  const Syscall asked = *call;
  const Place *first = PLACES[call->number], *end = first + PLACES_PER_CALL;
  Copy copy;
  for (const Place *place = first; place < end && place->kind; place++)
    if (place->kind < RESULT && applies(&asked, place)) make_real(call, place, &copy);
  long result = id_files_run(call, handler);
  for (const Place *place = first; place < end && place->kind; place++)
    if (place->kind >= RESULT && call->made && !kernel_failed(result) && applies(&asked, place))
      result = show(&asked, place, result);
  return result;
}
