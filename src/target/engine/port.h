// The ways into an address's translation, each with its own convention: see translate/transfers.h.
#pragma once

#include <stdbool.h>

#include "x86/decode.h"

static const Register TARGET = R11, SPARE = R10;

typedef enum {
  PORT_JUMP,
  PORT_CALL,
  PORT_TAIL,  // a jump from another function, where calls are followed
  PORT_LOOKUP,
  PORT_CALL_LOOKUP,
  PORT_COUNT,
} Port;

static inline bool port_is_call(Port port) { return port == PORT_CALL || port == PORT_CALL_LOOKUP; }
