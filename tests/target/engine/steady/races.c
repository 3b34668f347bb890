// Threads and processes that race. Each scene, named by an argument, prints something that depends on who won.
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 3 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static volatile unsigned long order, laps;
static volatile int go, signals;
static int ends[2];

static void note(unsigned long event) { order = order * 31 + event; }

// Two instructions a lap.
static void work(long count) { __asm__ volatile("1: sub $1, %0; jnz 1b" : "+r"(count)); }

static void run_threads(void *(*body)(void *)) {
  pthread_t threads[WORKERS];
  for (long i = 0; i < WORKERS; i++) pthread_create(&threads[i], NULL, body, (void *)(i + 1));
  go = 1;
  for (int i = 0; i < WORKERS; i++) pthread_join(threads[i], NULL);
}

static pid_t start(void *(*body)(void *), long number) {
  pid_t child = fork();
  if (child) return child;
  body((void *)number);
  _exit((int)number);
}

static void reap_all(void) {
  for (int status; wait(&status) > 0;) note((unsigned)status);
}

static void *take_lock(void *number) {
  while (!go) continue;
  for (int i = 0; i < 50000; i++) {
    pthread_mutex_lock(&lock);
    note((unsigned long)number);
    pthread_mutex_unlock(&lock);
  }
  return NULL;
}

static void locks(void) { run_threads(take_lock); }

static void *share_time_outs(void *number) {
  for (int i = 0; i < 20; i++) {
    struct timespec deadline;
    work(50000 * (long)number);
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_nsec = (deadline.tv_nsec + 200000) % 1000000000;
    pthread_mutex_lock(&lock);
    pthread_cond_broadcast(&changed);
    note((unsigned long)number + (unsigned)pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline));
    pthread_mutex_unlock(&lock);
  }
  return NULL;
}

static void conditions(void) { run_threads(share_time_outs); }

enum { HALF = 150000 };

static void *send_much(void *number) {
  static char bytes[HALF];
  memset(bytes, (int)(long)number, sizeof bytes);
  work(300000 * (long)number);
  assert(writev(ends[1], (struct iovec[]){{bytes, HALF}, {bytes, HALF}}, 2) == 2L * HALF);
  return NULL;
}

static void receive_much(void) {
  for (long i = 1; i <= WORKERS; i++) start(send_much, i);
  close(ends[1]);
  int watcher = epoll_create1(0);
  struct epoll_event event = {EPOLLIN, {0}};
  epoll_ctl(watcher, EPOLL_CTL_ADD, ends[0], &event);
  char bytes[30000];
  long sum = 0;
  for (long size; epoll_wait(watcher, &event, 1, -1) == 1 && (size = read(ends[0], bytes, sizeof bytes)) > 0;) {
    note((unsigned long)(size + bytes[0]));
    while (size) sum += bytes[--size];
  }
  assert(sum == 2L * HALF * (1 + 2 + 3));
  reap_all();
}

static void pipes(void) {
  assert(pipe(ends) == 0);
  receive_much();
}

static void sockets(void) {
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  receive_much();
}

static void connect_by_tcp(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  assert(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
  getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
  ends[1] = socket(AF_INET, SOCK_STREAM, 0);
  assert(connect(ends[1], (struct sockaddr *)&address, sizeof address) == 0);
  ends[0] = accept(listener, NULL, NULL);
}

// TCP would hold the second half of each reply back until the first is acknowledged.
static void *reply_in_halves(void *unused) {
  close(ends[1]);
  for (char byte; read(ends[0], &byte, 1) == 1;) assert(write(ends[0], "a", 1) + write(ends[0], "b", 1) == 2);
  return unused;
}

static void requests(void) {
  connect_by_tcp();
  start(reply_in_halves, 0);
  char reply[2];
  for (int i = 0; i < 30; i++) assert(write(ends[1], "?", 1) + recv(ends[1], reply, 2, MSG_WAITALL) == 3);
  close(ends[1]);
  reap_all();
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  note((unsigned long)now.tv_nsec);
}

static void bulk(void) {
  connect_by_tcp();
  receive_much();
}

// A lock with priority inheritance, made without the C library.
static void *inherit_priority(void *number) {
  static unsigned word;
  unsigned self = (unsigned)gettid();
  for (int i = 0; i < 10; i++) {
    assert(__sync_bool_compare_and_swap(&word, 0, self) || syscall(SYS_futex, &word, FUTEX_LOCK_PI, 0, NULL) == 0);
    work(200000);
    assert((__atomic_load_n(&word, __ATOMIC_SEQ_CST) & FUTEX_TID_MASK) == self);
    note((unsigned long)number);
    assert(__sync_bool_compare_and_swap(&word, self, 0) || syscall(SYS_futex, &word, FUTEX_UNLOCK_PI) == 0);
  }
  return NULL;
}

static void priorities(void) { run_threads(inherit_priority); }

static void *read_one(void *unused) {
  char byte = 0;
  assert(read(ends[0], &byte, 1) == 1 && byte == 'x');
  return unused;
}

// A read goes on with its pipe, though the descriptor has become another file's. Then the pipe has no reader.
static void closes(void) {
  pthread_t reader;
  assert(pipe(ends) == 0);
  pthread_create(&reader, NULL, read_one, NULL);
  usleep(1000);
  close(ends[0]);
  assert(open("/dev/zero", O_RDONLY) == ends[0]);
  usleep(1000);
  assert(write(ends[1], "x", 1) == 1);
  pthread_join(reader, NULL);
  signal(SIGPIPE, SIG_IGN);
  assert(write(ends[1], "x", 1) < 0 && errno == EPIPE);
}

static void *work_after_parent(void *unused) {
  close(ends[1]);
  assert(read(ends[0], &(char){0}, 1) == 0);
  work(100000000);
  return unused;
}

static void straggler(void) {
  assert(pipe(ends) == 0);
  start(work_after_parent, 0);
}

static void on_signal(int number) {
  note(laps + (unsigned)number);
  signals++;
}

static void spin_until_signals(int count) {
  while (signals < count) laps++;
  signals = 0;
}

static void *signal_parent(void *number) {
  work(700000 * (long)number);
  kill(getppid(), SIGRTMIN);
  return NULL;
}

static void *spin_for_ever(void *unused) {
  for (;;) laps++;
  return unused;
}

static void kills(void) {
  signal(SIGRTMIN, on_signal);
  for (long i = 1; i <= WORKERS; i++) start(signal_parent, i);
  spin_until_signals(WORKERS);
  reap_all();
  signal(SIGCHLD, on_signal);
  for (int i = 0; i < 2; i++) {
    pid_t child = start(spin_for_ever, 0);
    usleep(3000);
    kill(child, i ? SIGKILL : SIGTERM);
    spin_until_signals(1);
    reap_all();
  }
}

static void timers(void) {
  signal(SIGALRM, on_signal);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
  spin_until_signals(5);
  alarm(7);
  assert(alarm(0) == 7);
  timer_t timer;
  struct itimerspec setting = {{0, 300000}, {0, 300000}};
  timer_create(CLOCK_MONOTONIC, NULL, &timer);
  timer_settime(timer, 0, &setting, NULL);
  spin_until_signals(5);
  timer_delete(timer);
  int descriptor = timerfd_create(CLOCK_MONOTONIC, 0);
  timerfd_settime(descriptor, 0, &setting, NULL);
  for (unsigned long i = 0, ticks; i < 3 && read(descriptor, &ticks, sizeof ticks) > 0; i++) {
    note(ticks);
    work(500000);
  }
}

// The loop has no jump that goes back.
static void returns(void) {
  signal(SIGALRM, on_signal);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 500}}, NULL);
  __asm__ volatile(
      "lea -128(%%rsp), %%rsp; lea 1f(%%rip), %%rax\n"
      "1: incq %0; cmpl $0, %1; jne 2f; push %%rax; ret\n"
      "2: lea 128(%%rsp), %%rsp"
      : "+m"(laps)
      : "m"(signals)
      : "rax");
  note(laps);
}

// Ten and a half periods pass while the signal is blocked.
static void overruns(void) {
  sigset_t alarms;
  sigemptyset(&alarms);
  sigaddset(&alarms, SIGALRM);
  sigprocmask(SIG_BLOCK, &alarms, NULL);
  timer_t timer;
  timer_create(CLOCK_MONOTONIC, NULL, &timer);
  timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL);
  work(10500000 / 2);
  siginfo_t info;
  sigwaitinfo(&alarms, &info);
  printf("%d %d ", info.si_overrun, timer_getoverrun(timer));
}

// The work goes by each kind of id.
static void *work_by_ids(void *unused) {
  work(1 + (getpid() + gettid() + getppid()) % 1024);
  note((unsigned long)gettid() % 1024);
  return unused;
}

static void ids(void) {
  run_threads(work_by_ids);
  note((unsigned long)start(work_by_ids, 0) % 1024);
  reap_all();
}

typedef struct {
  sem_t free;
  unsigned long order;
} Shared;

// Each maps the memory at an address of its own.
static void *use_shared(void *number) {
  assert(mmap(NULL, 4096 * (size_t)number, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
  Shared *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, ends[0], 0);
  int file = open("lock", O_CREAT | O_RDWR, 0600);
  for (int i = 0; i < 10; i++) {
    i % 2 ? sem_wait(&shared->free) : flock(file, LOCK_EX);
    work(200000);
    shared->order = shared->order * 31 + (unsigned long)number;
    i % 2 ? sem_post(&shared->free) : flock(file, LOCK_UN);
  }
  return NULL;
}

static void memory(void) {
  ends[0] = memfd_create("shared", 0);
  assert(ftruncate(ends[0], sizeof(Shared)) == 0);
  Shared *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, ends[0], 0);
  sem_init(&shared->free, 1, 1);
  for (long i = 1; i <= WORKERS; i++) start(use_shared, i);
  reap_all();
  note(shared->order);
}

static void *spawn_self(void *number) {
  pid_t child;
  posix_spawn(&child, "/proc/self/exe", NULL, NULL, (char *[]){"races", "locks", NULL}, environ);
  waitpid(child, NULL, 0);
  note((unsigned long)number);
  return NULL;
}

static void spawns(void) { run_threads(spawn_self); }

static void *work_apart(void *unused) {
  work(10000000);
  return unused;
}

// One part of the work comes before three that do not wait for each other, and one after them.
static void shares(void) {
  work_apart(NULL);
  run_threads(work_apart);
  work_apart(NULL);
}

// The rest are for what the schedule does not control.

static void *write_fifo(void *unused) {
  usleep(1000);
  assert(write(open("fifo", O_WRONLY), "x", 1) == 1);
  return unused;
}

static void fifo(void) {
  mkfifo("fifo", 0600);
  start(write_fifo, 0);
  assert(read(open("fifo", O_RDONLY), &(char){0}, 1) == 1);
  reap_all();
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal}, NULL);
  ualarm(1000, 0);
  assert(open("fifo", O_RDONLY) < 0 && errno == EINTR);
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  timerfd_settime(timer, 0, &(struct itimerspec){{0, 0}, {0, 1000000}}, NULL);
  static fd_set many[128];
  FD_SET(timer, many);
  assert(select(sizeof many * 8, many, NULL, NULL, NULL) == 1);  // too many for the schedule
}

static void *read_input(void *unused) {
  go = getchar();
  return unused;
}

static void input(void) {
  pthread_t reader;
  pthread_create(&reader, NULL, read_input, NULL);
  usleep(1000);
  puts("waiting");
  fflush(stdout);
  while (!go) laps++;
}

static void *name_self_and_spin(void *unused) {
  dprintf(1, "%ld\n", syscall(SYS_set_tid_address, NULL));  // its real id
  return spin_for_ever(unused);
}

// Something outside the run is to stop or kill the child.
static void victim(void) {
  int status;
  pid_t child = start(name_self_and_spin, 0);
  waitpid(child, &status, WUNTRACED);
  printf("%d\n", WIFSTOPPED(status) ? WSTOPSIG(status) : WTERMSIG(status));
  if (WIFSTOPPED(status)) kill(child, SIGKILL);
  reap_all();
}

#define SCENE(name) \
  { #name, name }

int main(int count, char **arguments) {
  static const struct {
    const char *name;
    void (*play)(void);
  } SCENES[] = {SCENE(locks),    SCENE(conditions), SCENE(pipes),      SCENE(sockets),   SCENE(kills),
                SCENE(timers),   SCENE(memory),     SCENE(spawns),     SCENE(shares),    SCENE(fifo),
                SCENE(input),    SCENE(victim),     SCENE(returns),    SCENE(overruns),  SCENE(ids),
                SCENE(requests), SCENE(bulk),       SCENE(priorities), SCENE(straggler), SCENE(closes)};
  for (size_t i = 0; count > 1 && i < sizeof SCENES / sizeof *SCENES; i++)
    if (strcmp(arguments[1], SCENES[i].name) == 0) SCENES[i].play();
  printf("%lu\n", order);
}
