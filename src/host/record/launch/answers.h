// Remembers what has been answered about each binary, since every process of a run asks again.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "binary/binary.h"
#include "launch/mailbox.h"

// A zeroed one is empty.
typedef struct {
  Map known;  // by a hash of a file's identity
  Arena arena;
} Answers;

// Returns bytes that live as long as the answers do.
typedef PlanBytes AnswerMaker(void *context, Binary *binary, bool is_program);

// A file that has changed or cannot be read has an empty answer.
PlanBytes answers_find(Answers *answers, const BinaryOptions *where, const char *path, const FileIdentity *file,
                       bool is_program, AnswerMaker *make, void *context);
// The binary that a question is about. NULL if it is gone, changed or no ELF file.
Binary *answers_open(const char *path, const FileIdentity *file, const BinaryOptions *where);
void answers_free(Answers *answers);
