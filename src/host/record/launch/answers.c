// Opens each binary once for a topic.
#include "launch/answers.h"

#include <string.h>

#include "binary/held_files.h"

Binary *answers_open(const char *path, const FileIdentity *file, const BinaryOptions *where) {
  FileIdentity now;
  if (file_identify(path, &now) && memcmp(&now, file, sizeof now) == 0) return binary_open(path, where, &(Error){0});
  return held_files_open(file, path, where);
}

PlanBytes answers_find(Answers *answers, const BinaryOptions *where, const char *path, const FileIdentity *file,
                       bool is_program, AnswerMaker *make, void *context) {
  uint64_t key = hash_bytes(file, sizeof *file) + is_program;
  if (!map_get(&answers->known, key)) {
    Binary *binary = answers_open(path, file, where);
    PlanBytes answer = binary ? make(context, binary, is_program) : (PlanBytes){"", 0};
    binary_close(binary);
    map_put(&answers->known, key, (uintptr_t)arena_copy(&answers->arena, &answer, sizeof answer));
  }
  return *(const PlanBytes *)map_get_pointer(&answers->known, key);
}

void answers_free(Answers *answers) {
  map_free(&answers->known);
  arena_free(&answers->arena);
}
