// The keeper, and census's side of the talk with it. It sends an Error, empty for success, after each of its two jobs.
#include "probe/attach/attach.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe/attach/proc.h"
#include "probe/attach/standstill.h"

enum { PATIENCE_SECONDS = 30, DETACH_ROUNDS = 100, PAUSE_STEP_US = 500, SECCOMP_STRICT = 1, MAX_GUESTS = 64 };

typedef struct {
  pid_t pid;
  const AgentImage *image;
  const char *raw_path;
  RawRequest *request;
  Standstill standstill;
} Keeper;

// The agents in a process.
typedef struct {
  TargetAddress guests[MAX_GUESTS];
  size_t guest_count;
  bool has_resident;
} Agents;

static Agents find_agents(pid_t tid) {
  static const char guest[] = "/memfd:" RAW_GUEST_MARKER, resident[] = "/memfd:" RAW_AGENT_MARKER;
  Agents agents = {0};
  for (ProcMapping mapping = proc_mappings(tid); proc_next_mapping(&mapping);) {
    agents.has_resident |= strncmp(mapping.path, resident, sizeof resident - 1) == 0;
    if (strncmp(mapping.path, guest, sizeof guest - 1) == 0 && agents.guest_count < MAX_GUESTS)
      agents.guests[agents.guest_count++] = strtoull(mapping.path + sizeof guest - 1, NULL, 16);
  }
  return agents;
}

static bool check_program(pid_t pid, Error *err) {
  char link[32], program[RAW_PATH_MAX] = "";
  (void)snprintf(link, sizeof link, "/proc/%d/exe", pid);
  if (readlink(link, program, sizeof program - 1) > 0 && strcmp(basename(program), "census-engine") == 0)
    return error_set(err, "`census record` is running it; see `census snapshot`");
  Elf64_Ehdr header;
  int file = open(link, O_RDONLY | O_CLOEXEC);
  bool is_foreign = read(file, &header, sizeof header) == sizeof header &&
                    (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64);
  if (file >= 0) close(file);
  return !is_foreign || error_set(err, "it is not an x86-64 process");
}

bool attach_check(pid_t pid, Error *err) {
  long leader = proc_status(pid, "Tgid");
  if (leader < 0) return error_set(err, "there is no such process");
  if (leader != pid) return error_set(err, "that is a thread of process %ld; name the process", leader);
  if (pid == getpid()) return error_set(err, "that is census itself");
  if (proc_status(pid, "State") == 'Z' && proc_status(pid, "Threads") <= 1) return error_set(err, "it has ended");
  if (proc_status(pid, "Kthread") == 1) return error_set(err, "it is a thread of the kernel");
  if (proc_status(pid, "Seccomp") == SECCOMP_STRICT) return error_set(err, "it is in strict seccomp mode");
  if (find_agents(pid).has_resident)
    return error_set(err, "it has probes already, from `census record --probe` or `census instrument`");
  return check_program(pid, err);
}

static bool stop(Keeper *keeper, Error *err) {
  alarm(PATIENCE_SECONDS);
  bool is_stopped = standstill_begin(&keeper->standstill, keeper->pid, err);
  alarm(0);
  return is_stopped;
}

static pid_t any_thread(const Keeper *keeper) { return keeper->standstill.threads.items[0]; }

// With an `address` of 0 it maps a new agent. One that is of no more use is unmapped. Returns 0 or a negated errno.
static long ask(Keeper *keeper, RawRequestKind kind, TargetAddress address, Error *err) {
  const RawAgent *agent = keeper->image->agent;
  Injection injection;
  if (!injection_begin(&injection, any_thread(keeper), err)) return -ESRCH;
  if (!address) address = injection_map_agent(&injection, keeper->image, err);
  keeper->request->kind = kind;
  standstill_list_places(&keeper->standstill, keeper->request);
  long result = address ? injection_serve(&injection, address, agent, keeper->request) : -ESRCH;
  if (result != -ESRCH && (kind == RAW_REQUEST_DETACH) == !result) injection_unmap_agent(&injection, address, agent);
  injection_end(&injection);
  standstill_move_places(&keeper->standstill, keeper->request);
  return result;
}

// A census holds the lock on its raw file for as long as it lives.
static bool is_attended(const Keeper *keeper, TargetAddress guest) {
  char path[RAW_PATH_MAX] = "";
  tracee_read(any_thread(keeper), guest + raw_request_offset(keeper->image->agent) + offsetof(RawRequest, raw_path),
              path, sizeof path - 1);
  int file = strcmp(path, keeper->raw_path) == 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  bool is_locked = file >= 0 && flock(file, LOCK_SH | LOCK_NB) != 0;
  if (file >= 0) close(file);
  return is_locked;
}

// Asks every guest to leave, those of a census that was killed too. Sets `staying` to the number that could not yet.
static bool dismiss_guests(Keeper *keeper, size_t *staying, Error *err) {
  Agents agents = find_agents(any_thread(keeper));
  *staying = 0;
  for (const TargetAddress *guest = agents.guests; guest < agents.guests + agents.guest_count; guest++) {
    RawAgent header;
    if (tracee_read(any_thread(keeper), *guest, &header, sizeof header) != sizeof header ||
        memcmp(&header, keeper->image->agent, sizeof header) != 0)
      return error_set(err, "another version of census has left probes in it");
    if (is_attended(keeper, *guest)) return error_set(err, "another census is attached to it");
    *staying += ask(keeper, RAW_REQUEST_DETACH, *guest, err) != 0;
  }
  return true;
}

// The process opens the raw file itself.
static bool attach(Keeper *keeper, Error *err) {
  size_t staying;
  if (!stop(keeper, err) || !dismiss_guests(keeper, &staying, err)) return false;
  long user = proc_status(keeper->pid, "Uid");
  if (user != geteuid()) (void)!chown(keeper->raw_path, (uid_t)user, -1);
  *err = (Error){""};
  long result = ask(keeper, RAW_REQUEST_ATTACH, 0, err);
  if (user != geteuid()) (void)!chown(keeper->raw_path, geteuid(), -1);
  if (!result || err->text[0]) return !result;
  if (result == -ESRCH) return error_set(err, "it ended, or its seccomp filter stopped census");
  return error_set(err, "it cannot open and map %s: %s; set TMPDIR to a folder that it can reach", keeper->raw_path,
                   strerror((int)-result));
}

// The first round puts the code back. Threads that are inside a probe then need a moment to leave it.
static void detach(Keeper *keeper, int process, Error *err) {
  for (unsigned round = 0; round < DETACH_ROUNDS; round++) {
    size_t staying = 0;
    bool has_asked = stop(keeper, err) && dismiss_guests(keeper, &staying, err);
    standstill_end(&keeper->standstill);
    if ((has_asked && !staying) || poll(&(struct pollfd){process, POLLIN, 0}, 1, 0) > 0) {
      *err = (Error){""};
      return;
    }
    if (has_asked)
      error_set(err, "a thread stayed inside a probe, so census's idle code is left in memory until the next attach");
    else
      error_prefix(err, "its probes are still in place");
    usleep(round * PAUSE_STEP_US);
  }
}

static void wake(int signal) { (void)signal; }

static _Noreturn void keep(Keeper *keeper, int socket) {
  setsid();
  prctl(PR_SET_NAME, "probe-keeper");
  dup2(socket, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  sigset_t alarms;
  sigemptyset(&alarms);
  sigaddset(&alarms, SIGALRM);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = wake}, NULL);
  sigprocmask(SIG_UNBLOCK, &alarms, NULL);
  keeper->request = memory_zeroed(1, sizeof *keeper->request);
  (void)snprintf(keeper->request->raw_path, sizeof keeper->request->raw_path, "%s", keeper->raw_path);

  Error err = {""};
  int process = (int)syscall(SYS_pidfd_open, keeper->pid, 0);
  bool is_attached = attach(keeper, &err);
  standstill_end(&keeper->standstill);
  send(STDIN_FILENO, &err, sizeof err, MSG_NOSIGNAL);
  if (!is_attached) _exit(0);
  struct pollfd events[] = {{STDIN_FILENO, POLLIN, 0}, {process, POLLIN, 0}};
  while (poll(events, COUNT_OF(events), -1) < 0) continue;
  if (!events[1].revents) detach(keeper, process, &err);
  send(STDIN_FILENO, &err, sizeof err, MSG_NOSIGNAL);
  _exit(0);
}

bool attach_start(Attachment *attachment, pid_t pid, const AgentImage *image, const char *raw_path, Error *err) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0) return error_set(err, "%s", strerror(errno));
  *attachment = (Attachment){fork(), sockets[0]};
  if (!attachment->keeper) keep(&(Keeper){pid, image, .raw_path = raw_path}, sockets[1]);
  if (attachment->keeper < 0) error_set(err, "cannot start a process: %s", strerror(errno));
  close(sockets[1]);
  return attachment->keeper > 0;
}

static bool receive(const Attachment *attachment, Error *err) {
  Error message;
  if (recv(attachment->socket, &message, sizeof message, 0) != sizeof message)
    return error_set(err, "census's own probe-keeper was killed, so probes may be left in it until the next attach");
  return !message.text[0] || error_set(err, "%s", message.text);
}

static void release(const Attachment *attachment) {
  close(attachment->socket);
  waitpid(attachment->keeper, NULL, 0);
}

bool attach_await(Attachment *attachment, Error *err) {
  if (receive(attachment, err)) return true;
  release(attachment);
  return false;
}

bool attach_end(Attachment *attachment, Error *err) {
  shutdown(attachment->socket, SHUT_WR);
  bool is_clean = receive(attachment, err);
  release(attachment);
  return is_clean;
}
