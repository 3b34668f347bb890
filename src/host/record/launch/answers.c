// Opens each binary once for a topic.
#include "launch/answers.h"

#include <string.h>
#include <sys/stat.h>

static bool is_unchanged(const char *path, const RawFileIdentity *file) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return false;
  RawFileIdentity now = raw_file_identity(&status);
  return memcmp(&now, file, sizeof now) == 0;
}

PlanBytes answers_find(Answers *answers, const BinaryOptions *where, const char *path, const RawFileIdentity *file,
                       bool is_program, AnswerMaker *make, void *context) {
  uint64_t key = hash_bytes(file, sizeof *file) + is_program;
  if (!map_get(&answers->known, key)) {
    Error err;
    Binary *binary = is_unchanged(path, file) ? binary_open(path, where, &err) : NULL;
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
