// Finds out what exec would run for a file: through any #! lines to an ELF program and its interpreter.
#pragma once

#include "engine/loader/elf_image.h"

enum { MAX_SCRIPTS = 5, SCRIPT_LINE_BYTES = 256 };  // the kernel's limits

typedef enum {
  PROGRAM_RUNNABLE,
  PROGRAM_MISSING,
  PROGRAM_REFUSED,    // the kernel would not run it either, unless by binfmt_misc
  PROGRAM_32_BIT,     // it can run, but only natively
  PROGRAM_PROTECTED,  // the same: it gains privileges, or cannot be read
} ProgramVerdict;

typedef struct {
  char line[SCRIPT_LINE_BYTES + 1];
  const char *interpreter;
  const char *argument;  // or NULL
} Script;

// Start with a zeroed one.
typedef struct {
  Script scripts[MAX_SCRIPTS];  // outermost first
  size_t script_count;
  int opened[MAX_SCRIPTS + 1];
  size_t opened_count;
  ElfImage main;
  ElfImage interpreter;  // if main names one
} Program;

// Errors are worded to follow "cannot run NAME: ".

// Opens a file as execveat would find it. The caller closes it.
ProgramVerdict program_open_file(int directory, const char *path, int flags, int *file, Error *err);

// Borrows the file. Whatever the verdict, close the program.
ProgramVerdict program_inspect(Program *program, int file, Error *err);
void program_close(Program *program);
