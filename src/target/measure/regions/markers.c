// Recognises markers, and turns them into events.
#include "measure/regions/markers.h"

#include <string.h>

#include "base/map.h"
#include "engine/cache/invalidate.h"
#include "engine/linux/user_memory.h"
#include "measure/regions/stand_in.h"

typedef enum {
  NO_MARKER,
  SSC_MARK,
  CLIENT_REQUEST,
  // The last bytes of the NOPs 0F 1F xx.
  MARK_BEGIN = 0xf0,  // rax points at the name
  MARK_END = 0xf1,
  MARK_START = 0xf3,
  MARK_STOP,
  MARK_EMIT,
  MARK_ZERO,
} Marker;

// As in valgrind/callgrind.h and cachegrind.h.
enum { DUMP = 'C' << 24 | 'T' << 16, ZERO, TOGGLE, DUMP_AT, START, STOP };
enum { CACHEGRIND_START = 'C' << 24 | 'G' << 16, CACHEGRIND_STOP };
enum { RUNNING_ON_VALGRIND = 0x1001 };

// A site that makes this many requests of other tools, and can make no others, runs at full speed from then on.
enum { MAX_FOREIGN_REQUESTS = 100, MAY_BE_SERVED };
static Map foreign_requests;  // by address

static const char REQUEST_PREAMBLE[16] = "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33";

static Marker marker_of(const uint8_t *bytes) {
  if (bytes[0] == 0x0f && bytes[1] == 0x1f)
    return bytes[2] == MARK_BEGIN || bytes[2] == MARK_END || (bytes[2] >= MARK_START && bytes[2] <= MARK_ZERO)
               ? bytes[2]
               : NO_MARKER;
  if (bytes[0] == 0x64 && bytes[1] == 0x67 && bytes[2] == 0x90) return SSC_MARK;
  return bytes[0] == 0x48 && bytes[1] == 0x87 && bytes[2] == 0xdb ? CLIENT_REQUEST : NO_MARKER;  // xchg rbx, rbx
}

bool markers_recognize(Located instruction) {
  Marker marker = marker_of(instruction.bytes);
  if (stands_in() && marker != CLIENT_REQUEST) return false;
  if (marker == SSC_MARK)
    return regions_have_trigger(RAW_TRIGGER_SSC, RAW_ROLE_START) ||
           regions_have_trigger(RAW_TRIGGER_SSC, RAW_ROLE_STOP);
  if (marker != CLIENT_REQUEST) return marker != NO_MARKER;
  char before[sizeof REQUEST_PREAMBLE];
  return user_read(before, instruction.address - sizeof before, sizeof before) &&
         memcmp(before, REQUEST_PREAMBLE, sizeof before) == 0 &&
         map_get(&foreign_requests, instruction.address) != MAX_FOREIGN_REQUESTS;
}

// Borrowed until the next call.
static const char *read_name(TargetAddress address) {
  static char name[RAW_MAX_DUMP_NAME + 1];
  long limit = run.plan.as_valgrind ? RAW_MAX_DUMP_NAME : RAW_MAX_REGION_NAME;
  long length = user_string_length(address, (size_t)limit);
  if (length >= 0)
    memcpy(name, (const char *)address, (size_t)length);
  else if (!user_read(name, address, (size_t)(length = limit)))
    return "unreadable name";
  name[length] = 0;
  return name;
}

static bool acts_on_all(void) { return run.plan.all_threads; }

// In a run without triggers, markers only say which region is which.
static bool obeys(RawTriggerKind kind, RawTriggerRole role) {
  return !triggers.count || regions_fire_matching(kind, role, 0);
}

// Each of the two switches has a trigger, and either one makes both count.
static bool obeys_request(RawTriggerKind kind, RawTriggerRole role) {
  if (obeys(kind, role)) return true;
  if (kind == RAW_TRIGGER_TOGGLE) return regions_calls_toggle() || obeys(RAW_TRIGGER_MARKER, role);
  return regions_calls_toggle() || regions_have_trigger(RAW_TRIGGER_TOGGLE, role);
}

static void toggle(Thread *thread) {
  RawTriggerRole role = regions_collects(thread) ? RAW_ROLE_STOP : RAW_ROLE_START;
  if (stands_in())
    region_state(thread)->is_toggled ^= true;
  else if (!region_state(thread)->is_uninstrumented && obeys_request(RAW_TRIGGER_TOGGLE, role))
    regions_toggle(thread, acts_on_all());
}

// Valgrind's macros store their request as a constant just before the site. Bindings for other languages pass every
// request to one function, which has no such store.
static bool makes_only(TargetAddress site, uint32_t request) {
  enum { REACH = 128, MOVE_CONSTANT = 0xc7, LONGEST_OPERAND = 6 };
  uint8_t code[REACH];
  if (!user_read(code, site - sizeof code, sizeof code)) return false;
  const uint8_t *constant = memmem(code + LONGEST_OPERAND + 1, REACH - LONGEST_OPERAND - 1, &request, sizeof request);
  return constant && memchr(constant - LONGEST_OPERAND - 1, MOVE_CONSTANT, LONGEST_OPERAND);
}

static void note_request(TargetAddress site, uint64_t request) {
  uint64_t count = map_get(&foreign_requests, site);
  bool is_served = (request >= DUMP && request <= STOP) || (request == RUNNING_ON_VALGRIND && run.plan.as_valgrind);
  if (!is_served && count >= MAX_FOREIGN_REQUESTS) return;
  if (is_served || (++count == MAX_FOREIGN_REQUESTS && !makes_only(site, (uint32_t)request))) count = MAY_BE_SERVED;
  map_put(&foreign_requests, site, count);
  if (count == MAX_FOREIGN_REQUESTS) invalidate_range(site, site + MARKER_BYTES);
}

// Cachegrind's requests become callgrind's. A stand-in hears only those of its own tool.
static uint64_t request_meant_by(uint64_t code) {
  if (code == CACHEGRIND_START || code == CACHEGRIND_STOP)
    return run.plan.stand_in.tool == VALGRIND_CALLGRIND ? 0 : code == CACHEGRIND_START ? START : STOP;
  return run.plan.stand_in.tool == VALGRIND_CACHEGRIND && code >= DUMP && code <= STOP ? 0 : code;
}

static void instrument(Thread *thread, bool is_on) {
  if (stands_in())
    stand_in_instrument(thread, is_on);
  else if (obeys_request(RAW_TRIGGER_MARKER, is_on ? RAW_ROLE_START : RAW_ROLE_STOP))
    regions_instrument(thread, is_on);
}

// The result is in rdx, where the program has put its default.
static void serve_request(Thread *thread, bool is_counted) {
  uint64_t words[2];
  uint64_t request = user_read(words, thread->registers.general[RAX], sizeof words) ? request_meant_by(words[0]) : 0;
  // A toggle that stops does so before it is counted, and then must not start again.
  RegionState *state = region_state(thread);
  if (!is_counted) {
    state->is_stopping = request == STOP || (request == TOGGLE && regions_collects(thread));
    note_request(thread->registers.rip, request);
  }
  if (is_counted == state->is_stopping) return;
  bool whole_process = !run.plan.stand_in.separates_threads;
  switch (request) {
    case DUMP:
    case DUMP_AT:
      regions_end(thread, whole_process, RAW_END_EMIT, request == DUMP ? "" : read_name(words[1]));
      break;
    case ZERO:
      regions_end(thread, whole_process, RAW_END_ZERO, "");
      break;
    case TOGGLE:
      toggle(thread);
      break;
    case START:
    case STOP:
      instrument(thread, request == START);
      break;
    case RUNNING_ON_VALGRIND:
      if (run.plan.as_valgrind) thread->registers.general[RDX] = 1;
      break;
    default:
      break;
  }
}

static bool is_tagged(const Thread *thread, RawTriggerRole role) {
  return regions_fire_matching(RAW_TRIGGER_SSC, role, (uint32_t)thread->registers.general[RBX]);
}

void markers_before(Thread *thread, const uint8_t *bytes) {
  Marker marker = marker_of(bytes);
  if (marker == CLIENT_REQUEST) serve_request(thread, false);
  if (marker == MARK_END) regions_pop(thread);
  if ((marker == MARK_STOP && obeys(RAW_TRIGGER_MARKER, RAW_ROLE_STOP)) ||
      (marker == SSC_MARK && is_tagged(thread, RAW_ROLE_STOP)))
    regions_stop(thread, acts_on_all());
}

void markers_after(Thread *thread, const uint8_t *bytes) {
  Marker marker = marker_of(bytes);
  if (marker == CLIENT_REQUEST) serve_request(thread, true);
  if (marker == MARK_BEGIN) regions_push(thread, read_name(thread->registers.general[RAX]));
  if (marker == MARK_EMIT || marker == MARK_ZERO)
    regions_end(thread, acts_on_all(), marker == MARK_EMIT ? RAW_END_EMIT : RAW_END_ZERO, "");
  if ((marker == MARK_START && obeys(RAW_TRIGGER_MARKER, RAW_ROLE_START)) ||
      (marker == SSC_MARK && is_tagged(thread, RAW_ROLE_START)))
    regions_start(thread, acts_on_all());
}
