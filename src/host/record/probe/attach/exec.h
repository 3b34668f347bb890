// Gives a program its agent as exec starts it, before its first instruction. It is traced only for that moment.
#pragma once

#include "base/vector.h"
#include "probe/image.h"

// For a child that has yet to call exec: first trace it, then let it go on, then await the call. If the child ends
// instead, that is no error.
bool exec_trace_child(pid_t child, Error *err);
bool exec_await_child(pid_t child, const AgentImage *image, const char *raw_path, Error *err);

// The processes that follow the later calls of exec in a run. A zeroed one has none.
typedef VECTOR(pid_t) Followers;

// Returns once the thread is traced, or cannot be.
bool exec_follow(Followers *followers, const RawExec *exec, const AgentImage *image, const char *raw_path);
