// The streams are SplitMix64.
#include "engine/steady/random.h"

#include <string.h>
#include <sys/param.h>

uint64_t random_mix(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

uint64_t random_next(Thread *thread) { return random_mix(thread->steady.random += 0x9e3779b97f4a7c15); }

void random_fill(Thread *thread, void *bytes, size_t size) {
  for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
    uint64_t value = random_next(thread);
    memcpy((uint8_t *)bytes + done, &value, MIN(sizeof value, size - done));
  }
}

// The kernel checks the flags and the buffer.
long random_getrandom(Syscall *call) {
  long result = syscall_usual(call);
  if (result > 0) random_fill(call->thread, (void *)call->arguments[0], (size_t)result);
  return result;
}
