// The processes and threads of a run, and how they ended.
#pragma once

#include "import/run.h"
#include "import/warnings.h"
#include "profile/profile.h"
#include "raw/reader.h"

typedef struct {
  uint32_t id, parent, pid, shown_pid, origin, end, status;  // as in RawProcess
  uint64_t offset;                                           // of its record, or 0 if that was lost
  const char *name;
  const char *program;  // the ELF file's path
  const char *arguments;
  uint32_t argument_count;
  uint32_t successor;  // the id of the image that it became by exec, or 0
  bool is_final;       // its counts will not change
  bool is_gone;        // as far as is known
  bool is_absent;      // the system has none with its pid, which says nothing of one in another pid namespace
} Process;

typedef struct {
  uint32_t id, process, tid;
  uint64_t offset;  // of its record, or 0 if that was lost
} Thread;

// Start with a zeroed one, and set the reader. Both maps give an index plus one.
typedef struct {
  RawReader *reader;
  VECTOR(Process) processes;
  VECTOR(Thread) threads;
  VECTOR(uint32_t) unfinished;          // ids of the processes that are not final
  Map process_numbers, thread_numbers;  // by id
  Arena arena;
} Tasks;

void tasks_add_process(Tasks *tasks, uint64_t offset, const RawProcess *raw);
void tasks_add_thread(Tasks *tasks, uint64_t offset, const RawThread *raw);

// NULL when there is none with that id. Valid until a process is added.
const Process *tasks_process(const Tasks *tasks, uint32_t id);
const Process *tasks_process_of_thread(const Tasks *tasks, uint32_t thread);

// Reads again how the processes stand, and returns whether any became final. Their logs must be read after this.
bool tasks_refresh(Tasks *tasks);
// Asks the system which processes still exist. A refresh must follow, in case they have only just ended.
void tasks_find_survivors(Tasks *tasks);
// After those two: whether it is certain that none of its threads will write again.
bool process_is_over(const Process *process);

// Makes up the thread, if its record was lost, so that its counts are not.
void tasks_require_thread(Tasks *tasks, uint32_t id);
// Adds the processes, threads, command and exit status to the profile. From then on, the indexes here are its indexes.
void tasks_export(Tasks *tasks, const ImportRun *run, Profile *profile, Warnings *warnings);
uint32_t tasks_thread_index(const Tasks *tasks, uint32_t id);
void tasks_free(Tasks *tasks);
