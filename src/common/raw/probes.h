// What census and its agent share. The agent is the code that lives in a probed process: see src/agent.
#pragma once

#include "raw/mailbox.h"

#define RAW_AGENT_MAGIC "CENSUSAGENT0001"
// An agent's process has a mapping with one of these names, followed by the agent's address in hexadecimal. A guest is
// there until `record --pid` detaches.
#define RAW_AGENT_MARKER "census-agent@"
#define RAW_GUEST_MARKER "census-guest@"

// The plan for one binary. Its addresses are the ELF file's, and `at` is an offset in its stubs.

typedef enum {
  RAW_SITE_ENTER,
  RAW_SITE_RETURN,
  RAW_SITE_JUMP,  // a tail call, if the stack is as it was on entry and the target is another function
  RAW_SITE_LAND,
  RAW_SITE_MARK,
  RAW_SITE_LOADER,   // the dynamic linker has changed its list of libraries
  RAW_SITE_EXEC,     // the C library's execve
  RAW_SITE_EXEC_AT,  // its execveat
  RAW_SITE_EXEC_FD,  // its fexecve
  RAW_SITE_EXIT,     // its _exit
  RAW_SITE_CONTROL,  // and its prctl
  RAW_SITE_PROGRAM,  // a rewritten program starts
  RAW_SITE_LIBRARY,  // or a rewritten library
} RawSiteKind;

// A call of the agent's hook. The stub steps over the red zone, pushes a jump's target and rdi, and calls with the
// site's index in edi. The code at the start of the stubs pushes rsi, points it to the RawLink, and jumps to the hook.
typedef struct {
  uint16_t kind;     // RawSiteKind
  uint16_t is_main;  // whose call lasts through any jump
  uint32_t timeable;
  uint32_t function, function_size;
  uint32_t address;  // of the instruction
  uint32_t target;   // of a direct jump, or 0
} RawSite;

enum { RAW_RED_ZONE = 128, RAW_HOOK_JUMP_AT = 8 };

// On the page after the stubs. Their counters start on the page after that.
typedef struct {
  TargetAddress hook;
  TargetAddress sites;        // the agent's own
  uint32_t payload_distance;  // in a rewritten file: how far before this its RawPayload is
  uint32_t is_locked;
} RawLink;

typedef enum { RAW_PATCH_JUMP, RAW_PATCH_HOP, RAW_PATCH_TRAP } RawPatchKind;

enum { RAW_MAX_PATCH_BYTES = 5 };

typedef struct {
  uint32_t address;
  uint32_t to;   // an offset in the stubs; for a hop, an address
  uint8_t kind;  // RawPatchKind
  uint8_t original[RAW_MAX_PATCH_BYTES];
} RawPatch;

static inline unsigned raw_patch_size(const RawPatch *patch) {
  return patch->kind == RAW_PATCH_JUMP ? RAW_MAX_PATCH_BYTES : patch->kind == RAW_PATCH_HOP ? 2 : 1;
}

// Writes the patch's bytes. `stubs` is where those are, as an address of the binary.
static inline void raw_patch_encode(const RawPatch *patch, uint64_t stubs, uint8_t *bytes) {
  unsigned size = raw_patch_size(patch);
  uint64_t distance = (patch->kind == RAW_PATCH_JUMP ? stubs : 0) + patch->to - patch->address - size;
  bytes[0] = patch->kind == RAW_PATCH_JUMP ? 0xe9 : patch->kind == RAW_PATCH_HOP ? 0xeb : 0xcc;
  for (unsigned i = 1; i < size; i++, distance >>= 8) bytes[i] = (uint8_t)distance;
}

// A moved instruction. At the start of its probes and of its copy, a thread is as it would be at `address`.
typedef struct {
  uint32_t address;
  uint32_t probes_at, copy_at;
  uint32_t is_door;  // a patch at the address leads to it
} RawPoint;

// A block that is counted. One that ends in a conditional branch may have a second counter, for when that is taken.
typedef struct {
  uint32_t address;
  uint16_t size;
  uint16_t counter_count;
} RawCountedBlock;

typedef enum {
  RAW_PART_TIMING,   // a RawPlan
  RAW_PART_SITES,    // RawSite
  RAW_PART_PATCHES,  // RawPatch, by address
  RAW_PART_BLOCKS,   // RawCountedBlock
  RAW_PART_BYTES,    // of those, one after another
  RAW_PART_STUBS,    // code. A rewritten file's plan ends before this part.
  RAW_PART_FIXUPS,   // uint32_t: the `at` of each displacement that takes the stubs to be at the binary's address 0
  RAW_PART_POINTS,   // RawPoint
  RAW_PART_COUNT,
} RawPart;

// No bytes at all stand for an empty plan.
typedef struct {
  uint32_t size;
  uint32_t lowest_address;                        // of the binary
  uint32_t code_address, code_size, code_offset;  // of the one segment that is patched
  uint32_t is_code_writable;
  uint32_t counter_count;
  uint32_t start_at;  // the stub of a RAW_SITE_PROGRAM or RAW_SITE_LIBRARY, or 0
  struct {
    uint32_t offset, size;  // in bytes, from the plan's start; the first is a multiple of 8
  } parts[RAW_PART_COUNT];
} RawProbePlan;

#define RAW_PLAN_PART(plan, part, Type) ((const Type *)((const uint8_t *)(plan) + (plan)->parts[part].offset))
#define RAW_PLAN_COUNT(plan, part, Type) ((plan)->parts[part].size / sizeof(Type))

static inline uint64_t raw_whole_pages(uint64_t size) { return (size + RAW_PAGE - 1) / RAW_PAGE * RAW_PAGE; }
static inline uint64_t raw_link_offset(const RawProbePlan *plan) {
  return raw_whole_pages(plan->parts[RAW_PART_STUBS].size);
}
// Of the stubs, the link and the counters.
static inline uint64_t raw_stub_area_size(const RawProbePlan *plan) {
  return raw_link_offset(plan) + RAW_PAGE + raw_whole_pages(plan->counter_count * sizeof(uint64_t));
}

// Writes the stubs' code to `bytes`. `stubs` is where it will run, as an address of the binary.
static inline void raw_stubs_place(const RawProbePlan *plan, uint64_t stubs, uint8_t *bytes) {
  __builtin_memcpy(bytes, RAW_PLAN_PART(plan, RAW_PART_STUBS, uint8_t), plan->parts[RAW_PART_STUBS].size);
  for (size_t i = 0; i < RAW_PLAN_COUNT(plan, RAW_PART_FIXUPS, uint32_t); i++) {
    uint8_t *at = bytes + RAW_PLAN_PART(plan, RAW_PART_FIXUPS, uint32_t)[i];
    uint32_t displacement;
    __builtin_memcpy(&displacement, at, sizeof displacement);
    displacement -= (uint32_t)stubs;
    __builtin_memcpy(at, &displacement, sizeof displacement);
  }
}

// The agent's image starts with this. It can run at any address, and the numbers are offsets in it.
typedef struct {
  char magic[16];
  uint32_t code_size;    // whole pages; the rest is writable, and zero at first
  uint32_t memory_size;  // whole pages
  uint32_t serve;   // carries out the RawRequest at rsp, calls getpid with the result in rdi, and resumes the thread
  uint32_t served;  // the address after that system call
  uint32_t first_hook;  // a rewritten file's stubs jump here
  uint32_t adopt;       // the agent's own
} RawAgent;

typedef enum {
  RAW_REQUEST_LAUNCH,  // open the raw file, and patch all that has a plan
  RAW_REQUEST_ATTACH,  // the same, as a guest
  // Put the original code back. Unless a thread is still in the agent or a stub, which gives EAGAIN, unmap all but the
  // image.
  RAW_REQUEST_DETACH,
} RawRequestKind;

enum { RAW_AGENT_STACK_BYTES = 64 << 10, RAW_MAX_PLACES = 1 << 16 };

// It lies above the agent's memory and its stack. The result is 0 or a negated errno.
typedef struct {
  // How the thread resumes.
  uint64_t signal_mask;
  uint64_t registers[16];  // in the order of their encodings
  uint64_t rip, cs, flags, rsp, ss;

  uint32_t kind;            // RawRequestKind
  uint32_t origin, parent;  // as in RawProcess
  uint32_t place_count;
  char raw_path[RAW_PATH_MAX];
  // Where the other threads and the interrupted code will go on. The agent moves those that its patches would break.
  TargetAddress places[RAW_MAX_PLACES];
} RawRequest;

static inline uint64_t raw_request_offset(const RawAgent *agent) { return agent->memory_size + RAW_AGENT_STACK_BYTES; }
static inline uint64_t raw_agent_size(const RawAgent *agent) {
  return raw_request_offset(agent) + raw_whole_pages(sizeof(RawRequest));
}

// A question of the topic RAW_TOPIC_EXEC has this in place of a file's identity. It is answered once the thread is
// traced.
typedef struct {
  uint64_t tid, pid_namespace;
  uint64_t origin, parent;  // for the new RawProcess
} RawExec;

// In the segment that `census instrument` adds.
typedef struct {
  uint64_t address;  // of this struct, in the ELF file
  RecordingPlan recording;
  uint32_t agent, plan;  // offsets from this struct
} RawPayload;
