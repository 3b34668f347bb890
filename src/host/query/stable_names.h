// Names without the parts that a rebuild changes: clone suffixes, hashes and versions.
#pragma once

#include "profile/profile.h"

// `name` and `full_name` lose suffixes such as .cold, .constprop.0 and .llvm.123, and Rust's hashes. Overloads keep
// their parameters in `full_name`. `symbol` only loses the suffixes that tell same-named statics apart. The texts are
// borrowed from `names` or kept in the arena.
ProfileNames stable_function_names(const ProfileNames *names, Arena *arena);

// libz.so.1.2.13 becomes libz.so, and Cargo's bench-0123456789abcdef becomes bench. Kept in the arena.
const char *stable_module_name(const char *name, Arena *arena);

// As f.part.0 and f.cold are of f.
bool stable_is_clone_of(const char *name, const char *function);
