// A binary that has probes in this process.
#pragma once

#include "agent/agent.h"
#include "runtime/timers.h"

// A RawSite, with the process's addresses.
typedef struct {
  uint16_t kind, is_main;
  uint32_t function_size;
  const Timeable *timeable;
  TargetAddress function, address, target;
  const Module *module;
} Site;

struct Module {
  Module *next;
  TargetAddress code;  // the segment that is patched
  uint32_t code_size;  // 0 while it is unloaded
  uint32_t mapping;    // its id
  uint8_t *watched;    // a bit for each byte of that: a probe there sees a call begin or end
  const RawProbePlan *plan;
  uint64_t bias;  // an address in the process, less the file's
  uint8_t *stubs;
  FileIdentity file;
  size_t size;  // of the memory that starts with this struct
  bool is_patched, is_rewritten, is_present;
};

static inline bool module_holds(const Module *module, TargetAddress address) {
  return address - module->code < module->code_size;
}

// Whether a probe at the address sees a call begin or end. It is most likely in `module`.
static inline bool modules_watch(const Module *module, TargetAddress address) {
  if (!module_holds(module, address))
    for (module = agent.modules; module && !module_holds(module, address);) module = module->next;
  return module && module->watched[(address - module->code) / 8] >> (address - module->code) % 8 & 1;
}
