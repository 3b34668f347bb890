// A block is held by binding a name in the abstract space of sockets, which leaves nothing behind. Nothing listens.
#include "launch/id_block.h"

#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "launch/rank.h"
#include "raw/steady.h"

int id_block_claim(const RecordingPlan *plan, uint32_t *first_id) {
  // Children that run natively, and the other ranks of a job, know the run's processes by their real ids.
  if (plan->parallel || plan->no_children || rank_of_this_process().is_launched) return -1;
  int claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  for (uint32_t block = 0; claim >= 0 && block < RAW_ID_BLOCKS; block++) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    int length = snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "census-ids-%u", block);
    if (bind(claim, (struct sockaddr *)&name, offsetof(struct sockaddr_un, sun_path) + 1 + length) != 0) continue;
    *first_id = RAW_FIRST_ID + block * RAW_IDS;
    return claim;
  }
  if (claim >= 0) close(claim);
  return -1;
}
