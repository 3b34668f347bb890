// One warning for each place, and few for a process: a program may try many bytes on purpose.
#include "engine/undecoded.h"

#include <stdio.h>

#include "base/memory.h"
#include "engine/code_map.h"
#include "engine/cpu.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/process.h"

enum { MAX_PLACES = 8 };

static bool is_new(TargetAddress address) {
  static TargetAddress places[MAX_PLACES];
  size_t i = 0;
  while (i < MAX_PLACES && places[i] && places[i] != address) i++;
  if (i == MAX_PLACES || places[i]) return false;
  places[i] = address;
  return true;
}

static void warn(const Process *process, TargetAddress address) {
  char text[3 * MAX_INSTRUCTION_BYTES + 1] = "";
  uint8_t byte;
  uint32_t rights = cpu_swap_key_rights(0);
  for (size_t i = 0; i < MAX_INSTRUCTION_BYTES && user_read(&byte, address + i, 1); i++)
    snprintf(text + 3 * i, sizeof text - 3 * i, " %02x", byte);
  cpu_swap_key_rights(rights);
  CodeFile file;
  bool in_file = code_map_file(address, &file);
  process_warn(process, RAW_GAP_NONE,
               "the program got SIGILL for the bytes%s, at %#lx in %s: they begin no instruction that census knows. If "
               "this processor runs them, build the program without that extension, or census with a newer Zydis",
               text, (unsigned long)(in_file ? address - file.bias : address), in_file ? file.path : "generated code");
}

void undecoded_warn(Thread *thread) {
  engine_lock();
  if (is_new(thread->registers.rip)) warn(thread->process, thread->registers.rip);
  engine_unlock();
}
