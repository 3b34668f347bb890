// Follows the kernel's rules in fs/exec.c and fs/binfmt_script.c.
#include "engine/loader/program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/kernel.h"

static ProgramVerdict verdict_with(ProgramVerdict verdict, Error *err, const char *text) {
  error_set(err, "%s", text);
  return verdict;
}

ProgramVerdict program_open_file(int directory, const char *path, int flags, int *file, Error *err) {
  struct stat status;
  long result = KERNEL(SYS_newfstatat, directory, path, &status, flags);
  if (result)
    return verdict_with(result == -ENOENT ? PROGRAM_MISSING : PROGRAM_REFUSED, err, strerrordesc_np((int)-result));
  if (!S_ISREG(status.st_mode))
    return verdict_with(PROGRAM_REFUSED, err,
                        S_ISDIR(status.st_mode) ? "it is a directory" : "it is not a regular file");
  if (KERNEL(SYS_faccessat2, directory, path, X_OK, flags | AT_EACCESS) == -EACCES)
    return verdict_with(PROGRAM_REFUSED, err, "it is not executable (Permission denied); see chmod +x");
  char link[64];
  snprintf(link, sizeof link, "/proc/thread-self/fd/%d", directory);  // the descriptor itself may be O_PATH
  result = KERNEL(SYS_openat, directory, *path ? path : link, O_RDONLY | O_CLOEXEC);
  if (result < 0) {
    error_set(err, "it cannot be read (%s)", strerrordesc_np((int)-result));
    return PROGRAM_PROTECTED;
  }
  *file = (int)result;
  return PROGRAM_RUNNABLE;
}

static bool gains_privileges(int file) {
  struct stat status;
  struct statfs system;
  if (KERNEL(SYS_fstat, file, &status) != 0) return false;
  long user = KERNEL(SYS_geteuid);
  bool gains = ((status.st_mode & S_ISUID) && status.st_uid != user) ||
               ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) && status.st_gid != KERNEL(SYS_getegid)) ||
               (user != 0 && KERNEL(SYS_fgetxattr, file, "security.capability", 0, 0) > 0);
  return gains && KERNEL(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 1 &&
         !(KERNEL(SYS_fstatfs, file, &system) == 0 && (system.f_flags & ST_NOSUID));
}

// Splits the line into the interpreter and at most one argument.
static bool parse_script(Script *script, Error *err) {
  char *line = script->line, *end = strchr(line, '\n');
  bool is_cut = !end;
  if (is_cut) end = line + strnlen(line, SCRIPT_LINE_BYTES - 1);
  char *name = line + 2 + strspn(line + 2, " \t");
  if (is_cut && name + strcspn(name, " \t") >= line + SCRIPT_LINE_BYTES)
    return error_set(err, "its #! line is too long");
  while (end > name && (end[-1] == ' ' || end[-1] == '\t')) end--;
  *end = 0;
  if (name >= end) return error_set(err, "its #! line names no interpreter");
  char *rest = name + strcspn(name, " \t");
  script->interpreter = name;
  script->argument = *rest ? rest + strspn(rest, " \t") : NULL;
  *rest = 0;
  return true;
}

static ProgramVerdict about_interpreter(ProgramVerdict verdict, const char *path, Error *err) {
  if (verdict == PROGRAM_RUNNABLE) return verdict;
  size_t length = strcspn(path, "\r\n");
  if (path[length] == '\r')
    error_set(err, "its #! line ends in a carriage return; save it with Unix line endings");
  else
    error_prefix(err, "its interpreter %.*s", (int)length, path);
  return verdict == PROGRAM_MISSING ? PROGRAM_REFUSED : verdict;
}

static ProgramVerdict open_interpreter(Program *program, const char *path, int *file, Error *err) {
  ProgramVerdict verdict = program_open_file(AT_FDCWD, path, 0, file, err);
  if (verdict == PROGRAM_RUNNABLE) program->opened[program->opened_count++] = *file;
  return about_interpreter(verdict, path, err);
}

static ProgramVerdict inspect_elf(Program *program, int file, Error *err) {
  ElfVerdict verdict = elf_image_read(&program->main, file, err);
  if (verdict != ELF_LOADABLE) return verdict == ELF_32_BIT ? PROGRAM_32_BIT : PROGRAM_REFUSED;
  const char *path = program->main.interpreter;
  if (*path) {
    int interpreter = -1;
    ProgramVerdict opened = open_interpreter(program, path, &interpreter, err);
    if (opened != PROGRAM_RUNNABLE) return opened;
    if (elf_image_read(&program->interpreter, interpreter, err) != ELF_LOADABLE)
      return about_interpreter(PROGRAM_REFUSED, path, err);
  }
  if (gains_privileges(file))
    return verdict_with(PROGRAM_PROTECTED, err, "it is setuid or setgid, or has capabilities");
  return PROGRAM_RUNNABLE;
}

ProgramVerdict program_inspect(Program *program, int file, Error *err) {
  const char *interpreter = NULL;
  for (;;) {
    char line[SCRIPT_LINE_BYTES + 1] = "";
    KERNEL(SYS_pread64, file, line, SCRIPT_LINE_BYTES, 0);
    if (line[0] != '#' || line[1] != '!') break;
    if (program->script_count == MAX_SCRIPTS) return verdict_with(PROGRAM_REFUSED, err, "its #! lines nest too deeply");
    Script *script = &program->scripts[program->script_count++];
    memcpy(script->line, line, sizeof line);
    if (!parse_script(script, err)) return PROGRAM_REFUSED;
    interpreter = script->interpreter;
    ProgramVerdict verdict = open_interpreter(program, interpreter, &file, err);
    if (verdict != PROGRAM_RUNNABLE) return verdict;
  }
  ProgramVerdict verdict = inspect_elf(program, file, err);
  return interpreter ? about_interpreter(verdict, interpreter, err) : verdict;
}

void program_close(Program *program) {
  while (program->opened_count) KERNEL(SYS_close, program->opened[--program->opened_count]);
}
