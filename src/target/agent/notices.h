// The probes that the agent has for its own ends: to see libraries come and go, and the process exec or exit.
#pragma once

#include "agent/agent.h"

void notice(RawSiteKind kind, uint64_t *registers);
