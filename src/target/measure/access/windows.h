// Numbers for the target's instructions. Code is divided into aligned windows, which are numbered as they are met, so
// an instruction's place is its window's number and its offset there. All of this needs the engine lock.
#pragma once

#include <stdbool.h>

#include "base/address.h"

enum { WINDOW_BYTES = 64 };

// 0 stands for none.
typedef uint32_t InstructionNumber;

// `mapping` is the id of the RawMapping that holds the address.
InstructionNumber windows_place(TargetAddress address, uint32_t mapping);
TargetAddress windows_address(InstructionNumber place);
uint32_t windows_mapping(InstructionNumber place);

// Notes that a branch leads to the address, or comes just before it.
void windows_start_block(TargetAddress address);
// Whether no block is known to start after the first of two places, up to and including the second.
bool windows_share_block(InstructionNumber a, InstructionNumber b);
