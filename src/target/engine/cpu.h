// What the host processor offers, and the target's vector state.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  size_t vector_state_bytes;  // at least what XSAVE writes
  uint64_t vector_features;   // XCR0
  uint32_t first_key_rights;  // those that a program or a signal handler starts with
  bool has_bmi2;
  bool has_protection_keys;
  bool has_fast_loop;  // `loop` costs no more than any branch
} Cpu;

extern Cpu cpu;

enum {
  VECTOR_X87_CONTROL = 0,  // offsets in an XSAVE area
  VECTOR_MXCSR = 24,
  VECTOR_SOFTWARE_BYTES = 464,
  VECTOR_HEADER = 512,
  VECTOR_HEADER_BYTES = 64,
  FEATURE_PKRU = 1 << 9,
};

// Returns the name of a missing feature that the engine needs, or NULL.
const char *cpu_detect(void);

// Sets an XSAVE area to the state that a program or a signal handler starts with.
void cpu_reset_vector_state(uint8_t *state);

// Sets the rights to protection keys, and returns the previous ones. Does nothing without them.
uint32_t cpu_swap_key_rights(uint32_t rights);

// Whether xbegin is a valid instruction.
bool cpu_has_transactions(void);

// The features and size of the XSAVE area in a signal frame, which holds matrix tiles only if they are in use.
uint64_t cpu_frame_features(const uint8_t *state, uint32_t *size);
