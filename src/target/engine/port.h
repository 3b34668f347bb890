// The ways into an address's translation, each with its own convention: see translate/transfers.h.
#pragma once

#include <stdbool.h>

typedef enum {
  PORT_JUMP,
  PORT_CALL,
  PORT_TAIL,  // a jump from another function, where a measure follows calls
  PORT_LOOKUP,
  PORT_CALL_LOOKUP,
  PORT_COUNT,
} Port;

static inline bool port_is_call(Port port) { return port == PORT_CALL || port == PORT_CALL_LOOKUP; }
