// Divides a binary's code into functions.
#pragma once

#include "binary/private.h"

// TABLE_FUNCTIONS and TABLE_SYMBOL_NAMES, in the binary's arena.
Record function_table_build(Binary *binary);
