// What a function's name tells of Rust code.
#pragma once

#include "profile/profile.h"

// Whether it is mangled in either of Rust's schemes.
bool rust_is_symbol(const char *symbol);

// Whether it is the standard library's, or of a crate that comes with that. Those crates have no debug data.
bool rust_is_toolchain(const ProfileNames *names);
