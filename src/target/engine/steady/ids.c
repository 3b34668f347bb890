// The table of real ids. Its first entries are in the raw file's header, since a lone thread has no schedule.
#include "engine/steady/ids.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/kernel.h"
#include "engine/steady/schedule/runners.h"

static int first_id(void) { return (int)raw.header->steady.first_id; }

static unsigned count_in_use(void) { return MIN(RAW_FIRST_IDS + (schedule ? schedule->ids_made : 0), RAW_IDS); }

static int32_t *entry(unsigned index) {
  return index < RAW_FIRST_IDS ? &raw.header->steady.real_ids[index] : &schedule->real_ids[index];
}

static int with_sign_of(int id, int value) { return id < 0 ? -value : value; }

int ids_real(int id) {
  uint64_t index = (uint64_t)(labs(id) - first_id());
  return first_id() && index < count_in_use() && *entry(index) ? with_sign_of(id, *entry(index)) : id;
}

// Programs know what 1 means, so it has no other id.
int ids_shown(int real) {
  for (unsigned i = first_id() && labs(real) > 1 ? count_in_use() : 0; i-- > 0;)
    if (*entry(i) == labs(real)) return with_sign_of(real, first_id() + (int)i);
  return real;
}

void ids_start(void) {
  const long real[RAW_FIRST_IDS] = {KERNEL(SYS_getsid, 0), KERNEL(SYS_getpgid, 0), KERNEL(SYS_getppid),
                                    KERNEL(SYS_getpid)};
  for (unsigned i = 0; i < RAW_FIRST_IDS; i++) *entry(i) = (int32_t)real[i];
}

int ids_first_process(void) { return *entry(RAW_FIRST_IDS - 1); }

static bool is_in_use(int real) {
  return real && (KERNEL(SYS_kill, real, 0) != -ESRCH || KERNEL(SYS_kill, -real, 0) != -ESRCH);
}

int ids_reserve(void) {
  for (unsigned tries = 0; first_id() && schedule && !schedule->is_abandoned && tries < RAW_IDS; tries++) {
    unsigned index = RAW_FIRST_IDS + schedule->ids_made++ % (RAW_IDS - RAW_FIRST_IDS);
    if (is_in_use(*entry(index))) continue;
    *entry(index) = 0;
    return first_id() + (int)index;
  }
  return 0;
}

void ids_assign(int id, int real) {
  if (!id) return;
  int32_t *own = entry((unsigned)(id - first_id()));
  for (unsigned i = count_in_use(); i-- > 0;)
    if (*entry(i) == real && entry(i) != own) *entry(i) = 0;  // the kernel has given it out again
  *own = real;
}

// In a new pid namespace it is 1, and only the parent knows the other.
void ids_assign_to_self(int id) {
  long real = KERNEL(SYS_gettid);
  if (real > 1) ids_assign(id, (int)real);
}
