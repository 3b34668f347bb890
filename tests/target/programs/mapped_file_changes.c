// Code in a shared mapping follows writes to its file, by this process or a child. Past the file's end, loads and
// calls raise SIGBUS.
#include "helpers.h"

static int file;
static char *code;

static void write_version(int value) {
  char bytes[CONSTANT_FUNCTION_BYTES];
  write_constant_function(bytes, value);
  if (pwrite(file, bytes, sizeof bytes, 0) < 0) _exit(2);
}

static void on_bus_error(int sig, siginfo_t *info, void *context) { _exit(info->si_addr == code + PAGE ? 40 : 1); }
static void write_third(void) { write_version(3); }
static void load_past_end(void) { _exit(((volatile char *)code)[PAGE]); }
static void call_past_end(void) { call(code + PAGE); }

int main(void) {
  file = memfd_create("code", 0);
  code = mmap(NULL, 2L * PAGE, RX, MAP_SHARED, file, 0);
  for (int version = 1; version < 3; version++) {
    write_version(version);
    check("written here", always_returns(code, version));
  }
  check("written by a child", in_child(write_third) == 0 && always_returns(code, 3));
  check("call without a handler", in_child(call_past_end) == 128 + SIGBUS);
  handle(SIGBUS, on_bus_error, 0);
  check("load", in_child(load_past_end) == 40);
  check("call", in_child(call_past_end) == 40);
  return failures != 0;
}
