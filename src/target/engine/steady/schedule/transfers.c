// A descriptor of the run's own is made non-blocking for the length of each attempt, which no other thread can see.
// One that is shared with the outside is never changed. Input from it is awaited without the turn. Output to it keeps
// the turn, so that the order does not depend on how fast it is read.
#include "engine/steady/schedule/transfers.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/uio.h>

#include "base/kernel.h"
#include "engine/linux/user_memory.h"
#include "engine/steady/clocks.h"
#include "engine/steady/files.h"
#include "engine/steady/schedule/chains.h"
#include "engine/steady/schedule/firing.h"
#include "engine/steady/schedule/waiting.h"
#include "engine/steady/schedule/watch.h"

enum { INHERITED_DESCRIPTORS = 64, PARTS = 32, NONE = -1, FIRST_COPY = 512 };

typedef enum { WHOLE, BUFFER, VECTORS, MESSAGE, FILE_PART } Form;

// Places among the arguments.
typedef struct {
  int8_t from, to, flags;
  Form form;  // of what remains after a part has gone
} Shape;

static Shape shape_of(long number) {
  switch (number) {
    case SYS_write:
      return (Shape){NONE, 0, NONE, BUFFER};
    case SYS_writev:
    case SYS_pwritev2:
      return (Shape){NONE, 0, NONE, VECTORS};
    case SYS_sendto:
      return (Shape){NONE, 0, 3, BUFFER};
    case SYS_sendmsg:
      return (Shape){NONE, 0, 2, MESSAGE};
    case SYS_sendmmsg:
      return (Shape){NONE, 0, 3, WHOLE};
    case SYS_connect:
      return (Shape){NONE, 0, NONE, WHOLE};
    case SYS_recvfrom:
      return (Shape){0, NONE, 3, BUFFER};
    case SYS_recvmsg:
      return (Shape){0, NONE, 2, MESSAGE};
    case SYS_sendfile:
      return (Shape){1, 0, NONE, FILE_PART};
    case SYS_splice:
      return (Shape){0, 2, NONE, WHOLE};
    case SYS_tee:
      return (Shape){0, 1, NONE, WHOLE};
    default:
      return (Shape){0, NONE, NONE, WHOLE};
  }
}

void transfers_note_inherited(void) {
  struct pollfd all[INHERITED_DESCRIPTORS];
  for (int i = 0; i < INHERITED_DESCRIPTORS; i++) all[i] = (struct pollfd){i, 0, 0};
  KERNEL(SYS_poll, all, INHERITED_DESCRIPTORS, 0);
  size_t count = 0;
  for (int i = 0; i < INHERITED_DESCRIPTORS && count < RAW_MAX_INHERITED; i++) {
    struct stat status;
    if (!(all[i].revents & POLLNVAL) && KERNEL(SYS_fstat, i, &status) == 0 &&
        (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
      raw.header->steady.inherited[count++] = status.st_ino;
  }
}

typedef enum { END_FILE, END_OWN, END_OUTSIDE } EndKind;

typedef struct {
  int descriptor;
  EndKind kind;
  mode_t mode;
  bool blocks;    // and is the run's own
  uint64_t pipe;  // its inode, or 0
} End;

static int socket_option(int descriptor, int level, int name) {
  int value = NONE;
  KERNEL(SYS_getsockopt, descriptor, level, name, &value, &(socklen_t){sizeof value});
  return value;
}

// A socket's credentials start with its peer's pid.
static void note_source(const End *end) {
  struct statfs system;
  if (S_ISFIFO(end->mode) && !steady_is_noted(RAW_VARIES_PIPES) &&
      (end->kind == END_OUTSIDE || KERNEL(SYS_fstatfs, end->descriptor, &system) != 0 || system.f_type != PIPEFS_MAGIC))
    steady_note(RAW_VARIES_PIPES);
  if (S_ISSOCK(end->mode) && !steady_is_noted(RAW_VARIES_SOCKETS) &&
      !runners_had_pid(socket_option(end->descriptor, SOL_SOCKET, SO_PEERCRED)))
    steady_note(RAW_VARIES_SOCKETS);
}

static End end_of(const Syscall *call, int place) {
  End end = {place == NONE ? NONE : (int)call->arguments[place], END_FILE, 0, false, 0};
  struct stat status;
  if (place == NONE || KERNEL(SYS_fstat, end.descriptor, &status) != 0) return end;
  end.mode = status.st_mode;
  if (S_ISFIFO(end.mode)) end.pipe = status.st_ino;
  if (S_ISREG(end.mode) || S_ISDIR(end.mode) || S_ISBLK(end.mode)) return end;
  end.kind = S_ISCHR(end.mode) ? END_OUTSIDE : END_OWN;
  for (size_t i = 0; i < RAW_MAX_INHERITED && (S_ISFIFO(end.mode) || S_ISSOCK(end.mode)); i++)
    if (raw.header->steady.inherited[i] == status.st_ino) end.kind = END_OUTSIDE;
  end.blocks = end.kind == END_OWN && !(KERNEL(SYS_fcntl, end.descriptor, F_GETFL) & O_NONBLOCK);
  return end;
}

// TCP holds a small write back until the last is acknowledged, which takes real time. Turning that rule off sends it.
// What is still unsent then goes when the kernel's windows allow.
static void send_now(const End *to, uint64_t flags) {
  bool may_hold = to->kind == END_OWN && S_ISSOCK(to->mode) && !(flags & MSG_MORE);
  int unsent = 0, no_delay = may_hold ? socket_option(to->descriptor, IPPROTO_TCP, TCP_NODELAY) : NONE;
  if (no_delay == NONE || KERNEL(SYS_ioctl, to->descriptor, SIOCOUTQNSD, &unsent) != 0 || !unsent ||
      socket_option(to->descriptor, IPPROTO_TCP, TCP_CORK))
    return;
  KERNEL(SYS_setsockopt, to->descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  KERNEL(SYS_setsockopt, to->descriptor, IPPROTO_TCP, TCP_NODELAY, &no_delay, sizeof no_delay);
  KERNEL(SYS_ioctl, to->descriptor, SIOCOUTQNSD, &unsent);
  if (unsent) steady_note(RAW_VARIES_TCP);
}

// Reading only makes room, which passes no chain on.
static void announce(const Thread *thread, const End *to) {
  uint64_t chain = to->descriptor == NONE ? 0 : chain_update(thread);
  chain_announce(CHANGE_FILES, chain);
  if (!to->pipe) return;
  EACH_RUNNER(runner) {
    if (runner->transfer.pipe == to->pipe && !runner->transfer.pipe_chain) runner->transfer.pipe_chain = chain;
  }
}

typedef struct {
  Wait wait;
  Runner *runner;
  Shape shape;
  End ends[2];  // from and to
  uint64_t flags;
  bool takes_all;
  size_t done;

  Syscall rest;
  struct iovec parts[PARTS];
  struct msghdr message;
} Transfer;

static size_t take_parts(Transfer *transfer, TargetAddress vectors, size_t count) {
  size_t skipped = transfer->done, taken = 0;
  struct iovec part;
  for (size_t i = 0; i < count && taken < PARTS && user_read(&part, vectors + i * sizeof part, sizeof part); i++) {
    size_t gone = MIN(skipped, part.iov_len);
    skipped -= gone;
    if (gone < part.iov_len)
      transfer->parts[taken++] = (struct iovec){(char *)part.iov_base + gone, part.iov_len - gone};
  }
  return taken;
}

// Makes `rest` the call for what remains. False if nothing does.
static bool find_rest(Transfer *transfer) {
  transfer->rest = *transfer->wait.call;
  uint64_t *arguments = transfer->rest.arguments;
  struct msghdr whole = {0};
  switch (transfer->shape.form) {
    case BUFFER:
      arguments[1] += transfer->done;
      return (arguments[2] -= MIN(arguments[2], transfer->done)) > 0;
    case FILE_PART:
      return (arguments[3] -= MIN(arguments[3], transfer->done)) > 0;
    case VECTORS:
      arguments[2] = take_parts(transfer, arguments[1], (unsigned)arguments[2]);
      arguments[1] = (uint64_t)transfer->parts;
      return arguments[2];
    case MESSAGE:
      user_read(&whole, arguments[1], sizeof whole);
      transfer->message = (struct msghdr){.msg_iov = transfer->parts};
      transfer->message.msg_iovlen = take_parts(transfer, (TargetAddress)whole.msg_iov, whole.msg_iovlen);
      arguments[1] = (uint64_t)&transfer->message;
      return transfer->message.msg_iovlen;
    default:
      return false;
  }
}

// The kernel keeps a file open for a call that waits on it, whatever becomes of the descriptor.
long transfers_close(Syscall *call) {
  int closed = (int)call->arguments[call->number != SYS_close];
  EACH_RUNNER(runner) {
    if (!runner->transfer.is_under_way || runner->pid != call->thread->steady.runner->pid) continue;
    for (int *used = runner->transfer.descriptors; used < runner->transfer.descriptors + 2; used++) {
      long copy = *used == closed ? KERNEL(SYS_fcntl, closed, F_DUPFD_CLOEXEC, FIRST_COPY) : NONE;
      if (copy >= 0) *used = (int)copy;
    }
  }
  return firing_close(call);
}

static int place_of(const Transfer *transfer, size_t end) { return end ? transfer->shape.to : transfer->shape.from; }

static Syscall *rest_with_copies(Transfer *transfer) {
  for (size_t i = 0; i < 2; i++) {
    transfer->ends[i].descriptor = transfer->runner->transfer.descriptors[i];
    if (place_of(transfer, i) != NONE)
      transfer->rest.arguments[place_of(transfer, i)] = (uint64_t)transfer->ends[i].descriptor;
  }
  return &transfer->rest;
}

static void close_copies(const Transfer *transfer) {
  for (size_t i = 0; i < 2; i++) {
    int place = place_of(transfer, i), used = transfer->runner->transfer.descriptors[i];
    if (place == NONE || used == (int)transfer->wait.call->arguments[place]) continue;
    KERNEL(SYS_close, used);
    chain_announce(CHANGE_FILES, 0);
  }
}

static void set_blocking(const Transfer *transfer, bool blocks) {
  for (const End *end = transfer->ends; end < transfer->ends + 2; end++)
    if (end->blocks) KERNEL(SYS_ioctl, end->descriptor, FIONBIO, &(int){!blocks});
}

// Counts what a call has moved. Returns true if there is more to move.
static bool advance(Transfer *transfer, long result) {
  if (result > 0 && transfer->takes_all) transfer->done += (size_t)result;
  transfer->wait.result = transfer->done ? (long)transfer->done : result;
  return result > 0 && transfer->takes_all && transfer->done < INT_MAX - PAGE && find_rest(transfer);
}

// A write to a closed pipe is fatal, so the descriptor could be left changed. But then nobody else can use it either.
static bool try_transfer(Wait *wait) {
  Transfer *transfer = (Transfer *)wait;
  for (;;) {
    Syscall trial = *rest_with_copies(transfer);
    set_blocking(transfer, false);
    long result = syscall_usual(&trial);
    set_blocking(transfer, true);
    bool is_connecting = trial.number == SYS_connect && (result == -EINPROGRESS || result == -EALREADY);
    if (!trial.made || result == -EAGAIN || is_connecting) return false;
    if (result > 0) send_now(&transfer->ends[1], transfer->flags);
    if (result > 0 && transfer->ends[0].pipe) transfer->runner->offered_chain = transfer->runner->transfer.pipe_chain;
    announce(trial.thread, &transfer->ends[1]);
    if (!advance(transfer, result)) return true;
  }
}

static uint64_t socket_deadline(Thread *thread, const End *end, int name) {
  struct timeval limit = {0};
  uint64_t span_ns = 0;
  if (S_ISSOCK(end->mode))
    KERNEL(SYS_getsockopt, end->descriptor, SOL_SOCKET, name, &limit, &(socklen_t){sizeof limit});
  return clocks_join(limit.tv_sec, limit.tv_usec, NS_PER_US, &span_ns) && span_ns ? clocks_now(thread) + span_ns
                                                                                  : NEVER;
}

static long finish_unscheduled(Transfer *transfer) {
  while (advance(transfer, syscall_usual(rest_with_copies(transfer)))) continue;
  return transfer->done || transfer->rest.made ? transfer->wait.result : syscall_postpone(transfer->wait.call);
}

static long transfer_inside(Transfer *transfer) {
  Wait *wait = &transfer->wait;
  const End *from = &transfer->ends[0], *to = &transfer->ends[1];
  transfer->rest = *wait->call;
  transfer->takes_all = to->blocks ? transfer->shape.form != WHOLE
                                   : (transfer->flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
                                         socket_option(from->descriptor, SOL_SOCKET, SO_TYPE) == SOCK_STREAM;
  wait->is_for_room = !from->blocks;
  wait->deadline_ns =
      socket_deadline(wait->call->thread, to->blocks ? to : from, to->blocks ? SO_SNDTIMEO : SO_RCVTIMEO);
  WaitEnd end = waiting_run(wait);
  if (end == WAIT_UNSCHEDULED) return finish_unscheduled(transfer);
  if (end == WAIT_DONE || transfer->done) return wait->result;
  if (end == WAIT_INTERRUPTED) return waiting_interrupted(wait, wait->deadline_ns == NEVER);
  return wait->call->number == SYS_connect ? -EINPROGRESS : -EAGAIN;
}

static bool would_block(int descriptor) {
  return KERNEL(SYS_poll, &((struct pollfd){descriptor, POLLIN, 0}), 1, 0) != 1 &&
         !(KERNEL(SYS_fcntl, descriptor, F_GETFL) & O_NONBLOCK);
}

static bool never_blocks(const Syscall *call, uint64_t flags) {
  if (call->number == SYS_splice || call->number == SYS_tee)
    return call->arguments[call->number == SYS_tee ? 3 : 5] & SPLICE_F_NONBLOCK;
  if (call->number == SYS_preadv2 || call->number == SYS_pwritev2) return call->arguments[5] & RWF_NOWAIT;
  return flags & (MSG_DONTWAIT | MSG_ERRQUEUE) || (flags & MSG_OOB && shape_of(call->number).to == NONE);
}

long transfers_call(Syscall *call) {
  Shape shape = shape_of(call->number);
  End from = end_of(call, shape.from), to = end_of(call, shape.to);
  uint64_t flags = shape.flags == NONE ? 0 : call->arguments[shape.flags];
  SyscallHandler *usual = syscall_usual;
  if (S_ISCHR(from.mode) && shape.flags == NONE) usual = shape.to == NONE ? files_read : files_splice;
  if (from.kind != END_FILE) note_source(&from);
  bool may_block = !never_blocks(call, flags);
  if (may_block && from.kind == END_OUTSIDE && would_block(from.descriptor))
    return waiting_away(call, usual, RAW_VARIES_OUTSIDE);
  if (may_block && (from.blocks || to.blocks) && usual == syscall_usual) {
    Runner *self = call->thread->steady.runner;
    Transfer transfer = {
        {call, try_transfer, .listens = CHANGE_FILES | CHANGE_OUTSIDE}, self, shape, {from, to}, .flags = flags};
    self->transfer = (Awaited){true, {from.descriptor, to.descriptor}, from.pipe, 0};
    long result = transfer_inside(&transfer);
    close_copies(&transfer);
    self->transfer = (Awaited){0};
    return result;
  }
  long result = to.kind == END_OUTSIDE ? waiting_with_turn(call, usual, OUTPUT_PATIENCE_MS) : usual(call);
  if (result > 0) send_now(&to, flags);
  if (result >= 0 && (shape.to != NONE || from.kind == END_OWN) && call->thread->steady.runner)
    announce(call->thread, &to);
  return result;
}
