// mlockall succeeds for a small program, without making hundreds of megabytes resident.
#include "helpers.h"

static long resident_bytes(void) {
  char text[128] = "";
  return read(open("/proc/self/statm", O_RDONLY), text, sizeof text - 1) > 0
             ? strtol(strchr(text, ' '), NULL, 10) * PAGE
             : -1;
}

static void work(void) { check("new code", new_code_runs()); }

int main(void) {
  skip_unless(!mlockall(MCL_CURRENT | MCL_FUTURE), "mlockall");
  unsigned char resident = 0;
  work();
  check("new pages are resident", !mincore(map_pages(NULL, 1, RW, 0), PAGE, &resident) && resident & 1);
  check("child", in_child(work) == 0);
  check("modest size", resident_bytes() < 256 << 20);
  check("unlock", !munlockall());
  return failures != 0;
}
