// Rebuilds the stack that the kernel made for the engine as the one that it would have made for the program.
#pragma once

#include "engine/loader/program.h"

// Copies of what the kernel put on the stack.
typedef struct {
  char **arguments;
  char **environment;
  Elf64_auxv_t *auxiliary;
  uint8_t random[16];
  char platform[16];
  TargetAddress strings, top;
} FirstStack;

// `arguments` is main's argv. The environment loses the launch request and its prefixes.
void first_stack_read(FirstStack *stack, char **arguments);

// Puts the interpreters of the program's scripts before the arguments.
void first_stack_add_scripts(FirstStack *stack, const Program *program, const char *name);

// Overwrites the stack, and tells the kernel what /proc is to show. Returns the program's first rsp.
TargetAddress first_stack_write(const FirstStack *stack, const Program *program, const char *name);
