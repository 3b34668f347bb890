// Attaches to a running process, and detaches again.
//
// A process of its own, the keeper, does both. It outlives census, so the code is put back even if census is killed.
// Between the two nothing is traced.
#pragma once

#include "probe/image.h"

typedef struct {
  pid_t keeper;
  int socket;  // it can be read once the process has ended
} Attachment;

// Finds what can be wrong without touching the process.
bool attach_check(pid_t pid, Error *err);

// No thread may have been started yet. The mailbox must be served from now on.
bool attach_start(Attachment *attachment, pid_t pid, const AgentImage *image, const char *raw_path, Error *err);
// Waits until the probes are in. After a failure the process is as it was, and there is nothing to end.
bool attach_await(Attachment *attachment, Error *err);
// Returns false if some of census is left in the process.
bool attach_end(Attachment *attachment, Error *err);
