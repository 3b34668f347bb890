// The memory that an instruction reads and writes: where it is, how large, and what decides that at run time.
#pragma once

#include "x86/relocate.h"

enum { ACCESS_READ = 1, ACCESS_WRITE = 2, MAX_MEMORY_OPERANDS = 2 };

typedef enum { SEGMENT_FLAT, SEGMENT_FS, SEGMENT_GS } AccessSegment;

// In terms of the registers before the instruction. With no base and no index, the displacement is a whole address.
typedef struct {
  Memory memory;
  uint16_t size;
  uint8_t kinds;    // ACCESS_READ and ACCESS_WRITE
  uint8_t segment;  // AccessSegment
  bool is_narrow;   // the sum is cut to 32 bits
} MemoryOperand;

typedef enum {
  REACH_WHOLE,      // each operand as it stands
  REACH_REPEATED,   // a REP string instruction: each operand is one element
  REACH_MASKED,     // the elements that the mask chooses
  REACH_PACKED,     // as many elements as the mask chooses, from the first on
  REACH_SCATTERED,  // one element for each lane that the mask chooses, at that lane's index
  REACH_BIT,        // the word that holds the bit that a register names
  REACH_TABLE,      // xlat: al is the index
  REACH_STATE,      // the xsave family: eax names the components
  REACH_PACKED_STATE,
  REACH_RESTORED_STATE,  // in either form, as its header says
} Reach;

// An opmask register has a bit for each lane. In the others, each lane's top bit counts.
typedef enum { BANK_OPMASK, BANK_MMX, BANK_XMM, BANK_YMM, BANK_ZMM } RegisterBank;

typedef struct {
  uint8_t bank;  // RegisterBank
  uint8_t number;
} VectorRegister;

typedef struct {
  MemoryOperand operands[MAX_MEMORY_OPERANDS];
  uint8_t count;
  uint8_t reach;  // Reach

  // Where there is a mask. A broadcast has more lanes than its operand has elements.
  uint8_t lanes, element_bytes;
  VectorRegister mask;
  VectorRegister indexes;
  uint8_t index_bytes;
  uint8_t bit_register;  // Register

  bool is_atomic, sets_fs;
  // The general registers that it may change, but for one to which it only adds a constant.
  uint16_t changes;
  uint8_t stepped;  // Register
  int32_t step;
  uint16_t mnemonic;
} Accesses;

// The instruction must be valid.
void accesses_of(Located source, Accesses *accesses);
// In lower case.
const char *accesses_mnemonic(const Accesses *accesses);
