// Makes the engine write one kind of record or another, by its argument. It starts when its input ends.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static sigjmp_buf after_fault;

static void *do_nothing(void *argument) { return argument; }
static void leave_fault(int signal) { siglongjmp(after_fault, signal); }

static void run_threads(void) {
  for (int i = 0; i < 2; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, do_nothing, NULL);
    pthread_join(thread, NULL);
  }
}

static void run_children(const char *self) {
  if (fork() == 0) _exit(0);
  if (fork() == 0) _exit(execl(self, self, "", NULL));
  while (wait(NULL) > 0) continue;
}

static void run_generated_code_that_faults(void) {
  static const unsigned char code[] = {0x90, 0x90, 0x0f, 0x0b};  // nop; nop; ud2
  void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGILL, leave_fault);
  if (!sigsetjmp(after_fault, 1)) ((void (*)(void))memcpy(page, code, sizeof code))();
}

int main(int count, char **arguments) {
  char byte;
  if (count != 2 || write(STDOUT_FILENO, "\n", 1) != 1 || read(STDIN_FILENO, &byte, 1) != 0) return 1;
  if (strcmp(arguments[1], "threads") == 0) run_threads();
  if (strcmp(arguments[1], "children") == 0) run_children(arguments[0]);
  if (strcmp(arguments[1], "fault") == 0) run_generated_code_that_faults();
  return 0;
}
