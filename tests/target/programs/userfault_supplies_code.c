// Another thread supplies a page of data when it is first touched, and runs new code meanwhile.
#include "helpers.h"

#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

static int faults;
static _Alignas(PAGE) char contents[PAGE];

static void *serve(void *unused) {
  for (struct uffd_msg message; read(faults, &message, sizeof message) > 0;) {
    new_code_runs();
    ioctl(faults, UFFDIO_COPY,
          &(struct uffdio_copy){.dst = message.arg.pagefault.address & -PAGE, .src = (uintptr_t)contents, .len = PAGE});
  }
  return unused;
}

int main(void) {
  faults = (int)syscall(SYS_userfaultfd, 0);
  skip_unless(faults >= 0 && !ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}), "userfaultfd");
  char *pages = map_pages(NULL, 2, RW, 0);
  ioctl(faults, UFFDIO_REGISTER,
        &(struct uffdio_register){.range = {(uintptr_t)pages, 2 * PAGE}, .mode = UFFDIO_REGISTER_MODE_MISSING});
  contents[0] = 5;
  pthread_t thread;
  pthread_create(&thread, NULL, serve, NULL);
  check("data", *(volatile char *)(pages + PAGE) == contents[0]);
  return failures != 0;
}
