// Rebuilds the stack that the kernel made for the engine as the one that it would have made for the program.
#pragma once

#include "base/cpu_level.h"
#include "engine/loader/program.h"

// Copies of what the kernel put on the stack.
typedef struct {
  void *copies;  // holds the strings, until first_stack_write
  char **arguments;
  char **environment;
  Elf64_auxv_t *auxiliary;
  uint8_t random[16];
  char platform[16];
  TargetAddress strings, top;
  TargetAddress vdso;       // or 0
  TargetAddress fixed_rsp;  // or 0
} FirstStack;

// `arguments` is main's argv. The environment loses the launch request and its prefixes.
void first_stack_read(FirstStack *stack, char **arguments);

// Makes the auxiliary vector describe the level's model of a processor.
void first_stack_describe_model(FirstStack *stack, CpuLevel level);

// The most that the program's first stack may take above rsp.
size_t first_stack_size(const FirstStack *stack);
// Has it start at `rsp` in other memory, unless that is 0. Drops the auxiliary values that only some kernels give.
void first_stack_move(FirstStack *stack, TargetAddress rsp);

// Puts the interpreters of the program's scripts before the arguments.
void first_stack_add_scripts(FirstStack *stack, const Program *program, const char *name);

// Overwrites the stack, and tells the kernel what /proc is to show. Returns the program's first rsp.
TargetAddress first_stack_write(const FirstStack *stack, const Program *program, const char *name);
