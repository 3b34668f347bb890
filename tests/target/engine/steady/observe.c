// Prints all that differs between native runs: in the first thread, a second one, a child and the program that it
// execs.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

static const char *who;
static void *volatile kept;

static void show(const char *kind, const char *name, unsigned long value) {
  printf("%s %s %s %lx\n", kind, who, name, value);
}
#define ADDRESS(name, value) show("address", name, (unsigned long)(value))

static void *map(void *hint, size_t size, int flags) {
  return mmap(hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

static void show_addresses(void) {
  pthread_attr_t attributes;
  void *stack, *blocked = map(NULL, 8192, 0);
  size_t size;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &stack, &size);
  ADDRESS("frame", &size);
  ADDRESS("stack", stack);
  ADDRESS("program", show);
  ADDRESS("library", dlsym(dlopen("libm.so.6", RTLD_NOW), "cos"));
  ADDRESS("linker", getauxval(AT_BASE));
  ADDRESS("vdso", getauxval(AT_SYSINFO_EHDR));
  ADDRESS("break", sbrk(0));
  ADDRESS("small", kept = malloc(10));
  ADDRESS("large", kept = malloc(1 << 22));
  ADDRESS("low", map(NULL, 4096, MAP_32BIT));
  ADDRESS("hinted", map(blocked, 4096, 0));
  ADDRESS("moved", mremap(blocked, 4096, 1 << 20, MREMAP_MAYMOVE));
  int segment = shmget(IPC_PRIVATE, 4096, 0600);
  ADDRESS("shared", shmat(segment, NULL, 0));
  shmctl(segment, IPC_RMID, NULL);
}

static void show_random(void) {
  unsigned long long value = 0;
  getrandom(&value, sizeof value, 0);
  show("random", "getrandom", value);
  read(dup(open("/dev/urandom", O_RDONLY)), &value, sizeof value);
  show("random", "urandom", value);
  readv(open("/dev/random", O_RDONLY), (struct iovec[]){{&value, 3}, {(char *)&value + 3, 5}}, 2);
  show("random", "random", value);
  show("random", "rdrand", _rdrand64_step(&value) ? value : 0);
  show("random", "rdseed", _rdseed64_step(&value) ? value : 0);
}

static void show_times(void) {
  static const char *const NAMES[] = {"realtime", "monotonic", "process", "thread", "raw", "coarse", "coarser", "boot"};
  struct timespec now;
  for (clockid_t clock = 0; clock < 8; clock++) {
    clock_gettime(clock, &now);
    show("time", NAMES[clock], now.tv_sec * 1000000000 + now.tv_nsec);
  }
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  show("time", "syscall", now.tv_nsec);
  struct timeval date;
  gettimeofday(&date, NULL);
  show("time", "gettimeofday", date.tv_usec);
  show("time", "time", time(NULL));
  show("time", "times", times(&(struct tms){0}));
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  show("time", "getrusage", usage.ru_utime.tv_usec + usage.ru_stime.tv_usec + usage.ru_minflt);
  unsigned processor;
  show("time", "rdtsc", __rdtsc());
  show("time", "rdtscp", __rdtscp(&processor));
}

static void *show_all(void *name) {
  who = name;
  show_addresses();
  show_random();
  show_times();
  fflush(stdout);
  return NULL;
}

// Each relative starts its work only when its parent has nothing left to do but wait.
static void *show_thread(void *name) {
  usleep(50000);
  return show_all(name);
}

int main(int count, char **arguments) {
  who = count > 1 ? "exec" : "first";
  show("random", "auxv", *(unsigned long *)getauxval(AT_RANDOM));
  ADDRESS("argument", arguments[0]);
  show_all((void *)who);
  if (count > 1) return 0;
  pthread_t thread;
  pthread_create(&thread, NULL, show_thread, "thread");
  pthread_join(thread, NULL);
  if (fork() == 0) {
    show_all("fork");
    execl(arguments[0], arguments[0], "again", NULL);
  }
  wait(NULL);
  show_all("last");
}
