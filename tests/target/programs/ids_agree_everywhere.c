// Every way of learning a process's or thread's id gives the same number, and every call takes it.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static volatile int sender;

static void on_signal(int number, siginfo_t *info, void *context) {
  (void)number, (void)context;
  sender = info->si_pid;
}

static long number_after(const char *path, const char *label) {
  char text[4096] = "";
  int file = open(path, O_RDONLY);
  const char *place = read(file, text, sizeof text - 1) > 0 ? strstr(text, label) : NULL;
  close(file);
  return place ? strtol(place + strlen(label), NULL, 10) : -1;
}

static int is_listed(const char *path, int id) {
  DIR *folder = opendir(path);
  int found = 0;
  for (struct dirent *entry; folder && (entry = readdir(folder));) found += strtol(entry->d_name, NULL, 10) == id;
  if (folder) closedir(folder);
  return found == 1;
}

static void *check_thread(void *unused) {
  char path[64], link[64] = "";
  snprintf(path, sizeof path, "%d/task/%d", getpid(), gettid());
  check("thread-self", readlink("/proc/thread-self", link, sizeof link - 1) > 0 && strcmp(link, path) == 0);
  check("a relative path", faccessat(open("/proc", O_RDONLY), path, F_OK, 0) == 0);
  snprintf(path, sizeof path, "/proc/self/task/%d/status", gettid());
  check("status", number_after(path, "\nPid:") == gettid() && number_after(path, "\nTgid:") == getpid());
  check("listed", is_listed("/proc/self/task", gettid()) && is_listed("/proc", getpid()));
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1, ._sigev_un._tid = gettid()};
  check("a timer for the thread", timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  check("tgkill", tgkill(getpid(), gettid(), SIGUSR1) == 0 && sender == getpid());
  return unused;
}

static void check_credentials(void) {
  int ends[2], on = 1;
  struct ucred peer, own = {getpid(), getuid(), getgid()};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  check("the peer",
        getsockopt(ends[0], SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 && peer.pid == getpid());
  setsockopt(ends[1], SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof own)];
  struct msghdr message = {.msg_iov = &(struct iovec){&on, 1}, 1, control, sizeof control};
  *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof own), SOL_SOCKET, SCM_CREDENTIALS};
  unsigned char *data = CMSG_DATA(CMSG_FIRSTHDR(&message));
  memcpy(data, &own, sizeof own);
  check("sent credentials", sendmsg(ends[0], &message, 0) == 1 && memcmp(data, &own, sizeof own) == 0);
  memset(data, 0, sizeof own);
  check("received credentials", recvmsg(ends[1], &message, 0) == 1 && memcmp(data, &own, sizeof own) == 0);
  struct f_owner_ex owner = {F_OWNER_TID, gettid()}, found;
  check("an owner", fcntl(ends[0], F_SETOWN_EX, &owner) == 0 && fcntl(ends[0], F_GETOWN_EX, &found) == 0 &&
                        found.pid == gettid() && fcntl(ends[0], F_SETOWN, getpid()) == 0 &&
                        fcntl(ends[0], F_GETOWN) == getpid());
}

static void check_child(void) {
  pthread_mutex_t *lock = mmap(NULL, sizeof *lock, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pthread_mutexattr_t robust;
  pthread_mutexattr_init(&robust);
  pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
  pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
  pthread_mutex_init(lock, &robust);
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGUSR2);
  sigaddset(&awaited, SIGCHLD);
  sigprocmask(SIG_BLOCK, &awaited, NULL);
  int file = memfd_create("locked", 0), child = fork();
  struct flock whole = {.l_type = F_WRLCK};
  if (!child) {
    setpgid(0, 0);
    fcntl(file, F_SETLK, &whole);
    pthread_mutex_lock(lock);
    kill(getppid(), SIGUSR2);
    for (;;) pause();
  }
  siginfo_t info;
  char path[64];
  clockid_t clock;
  snprintf(path, sizeof path, "/proc/%d/stat", child);
  check("sigwaitinfo", sigwaitinfo(&awaited, &info) == SIGUSR2 && info.si_pid == child);
  check("stat", number_after(path, "") == child);
  check("its group", getpgid(child) == child && getsid(child) == getsid(0));
  check("its lock", fcntl(file, F_GETLK, &whole) == 0 && whole.l_pid == child);
  check("its clock", clock_getcpuclockid(child, &clock) == 0 && clock_gettime(clock, &(struct timespec){0}) == 0);
  check("its priority", setpriority(PRIO_PROCESS, (id_t)child, 19) == 0 && getpriority(PRIO_PGRP, (id_t)child) == 19);
  check("its limits", prlimit(child, RLIMIT_CORE, NULL, &(struct rlimit){0}) == 0);
  check("a signal to its group", kill(-child, SIGKILL) == 0);
  struct signalfd_siginfo signal;
  check("signalfd", read(signalfd(-1, &awaited, 0), &signal, sizeof signal) > 0 && (int)signal.ssi_pid == child);
  check("waitid", waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT) == 0 && info.si_pid == child);
  check("waitpid", waitpid(-child, NULL, 0) == child && kill(child, 0) == -1 && errno == ESRCH);
  check("its robust mutex", pthread_mutex_lock(lock) == EOWNERDEAD);
}

int main(void) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, NULL);
  check("the first thread", gettid() == getpid() && number_after("/proc/self/status", "\nPPid:") == getppid());
  pthread_t thread;
  pthread_create(&thread, NULL, check_thread, NULL);
  pthread_join(thread, NULL);
  check_credentials();
  check_child();
  return failures != 0;
}
