// Waits 20 ms in every way, and prints how many microseconds each took by the program's clock.
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MS = 20, US = MS * 1000, NS = US * 1000 };

static long microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static struct timespec *deadline(clockid_t clock) {
  static struct timespec time;
  clock_gettime(clock, &time);
  time.tv_sec += (time.tv_nsec + NS) / 1000000000;
  time.tv_nsec = (time.tv_nsec + NS) % 1000000000;
  return &time;
}

static void wait_for_descriptor(clockid_t clock) {
  int timer = timerfd_create(clock, 0);
  timerfd_settime(timer, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = *deadline(clock)}, NULL);
  poll(&(struct pollfd){timer, POLLIN, 0}, 1, -1);
}

static void wait_for_signal(const sigset_t *alarm, int by_timer) {
  timer_t timer;
  timer_create(CLOCK_REALTIME, NULL, &timer);
  if (by_timer)
    timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){.it_value = *deadline(CLOCK_REALTIME)}, NULL);
  else
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, US}}, NULL);
  sigwaitinfo(alarm, NULL);
}

static void wait_on_socket(void) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, US}, sizeof(struct timeval));
  read(ends[0], &(char){0}, 1);
}

static void wait_for_child(void) {
  if (fork() == 0) _exit(usleep(US));
  wait(NULL);
}

#define TIMED(name, ...)                              \
  do {                                                \
    long start = microseconds();                      \
    __VA_ARGS__;                                      \
    printf("%s %ld\n", name, microseconds() - start); \
  } while (0)

int main(void) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  sem_t semaphore;
  sigset_t alarm;
  sem_init(&semaphore, 0, 0);
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  sigprocmask(SIG_BLOCK, &alarm, NULL);
  pthread_mutex_lock(&mutex);
  TIMED("usleep", usleep(US));
  TIMED("until-uptime", clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, deadline(CLOCK_MONOTONIC), NULL));
  TIMED("until-date", clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, deadline(CLOCK_REALTIME), NULL));
  TIMED("condition", pthread_cond_timedwait(&condition, &mutex, deadline(CLOCK_REALTIME)));
  TIMED("semaphore", sem_clockwait(&semaphore, CLOCK_MONOTONIC, deadline(CLOCK_MONOTONIC)));
  TIMED("poll", poll(NULL, 0, MS));
  TIMED("ppoll", ppoll(NULL, 0, &(struct timespec){0, NS}, NULL));
  TIMED("select", select(0, NULL, NULL, NULL, &(struct timeval){0, US}));
  TIMED("epoll", epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, MS));
  TIMED("sigtimedwait", sigtimedwait(&alarm, NULL, &(struct timespec){0, NS}));
  TIMED("timerfd-uptime", wait_for_descriptor(CLOCK_MONOTONIC));
  TIMED("timerfd-date", wait_for_descriptor(CLOCK_REALTIME));
  TIMED("timer", wait_for_signal(&alarm, 1));
  TIMED("itimer", wait_for_signal(&alarm, 0));
  TIMED("socket", wait_on_socket());
  TIMED("child", wait_for_child());
  TIMED("spin", while (microseconds() < start + US) continue);
}
