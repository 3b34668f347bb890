// The recorder's part in a run with probes: the program runs natively, with the agent in it.
#pragma once

#include "base/arena.h"
#include "launch/mailbox.h"
#include "launch/recorder_state.h"

// Forks the program, and returns its pid once it has its agent or has failed to start; or else sets err and returns -1.
pid_t probed_launch(const RunFile *file, const RecorderSettings *settings, const Inheritance *inheritance, Error *err);
// A MailboxAnswerer for RAW_TOPIC_EXEC, whose context is the Recorder.
PlanBytes probed_follow_exec(void *context, const char *path, const FileIdentity *file, bool is_program);

// Stays attached until the time is up, a signal asks to stop, or the process ends.
void probed_stay_attached(Recorder *recorder);

// The arguments of a running process, ended by NULL. They are kept in the arena.
char **probed_command_of(pid_t pid, const char *program, bool keeps_all, Arena *arena);
