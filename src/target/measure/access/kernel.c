// Every one of these calls has its buffer, its vector or its message as its second argument.
#include "measure/access/kernel.h"

#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "engine/linux/user_memory.h"
#include "measure/access/stream.h"

typedef enum { FORM_BUFFER, FORM_VECTOR, FORM_MESSAGE } Form;

static const struct {
  uint8_t kind, form;
} CALLS[] = {
    [SYS_read] = {CENSUS_WRITE, FORM_BUFFER},     [SYS_write] = {CENSUS_READ, FORM_BUFFER},
    [SYS_pread64] = {CENSUS_WRITE, FORM_BUFFER},  [SYS_pwrite64] = {CENSUS_READ, FORM_BUFFER},
    [SYS_recvfrom] = {CENSUS_WRITE, FORM_BUFFER}, [SYS_sendto] = {CENSUS_READ, FORM_BUFFER},
    [SYS_readv] = {CENSUS_WRITE, FORM_VECTOR},    [SYS_writev] = {CENSUS_READ, FORM_VECTOR},
    [SYS_preadv] = {CENSUS_WRITE, FORM_VECTOR},   [SYS_pwritev] = {CENSUS_READ, FORM_VECTOR},
    [SYS_preadv2] = {CENSUS_WRITE, FORM_VECTOR},  [SYS_pwritev2] = {CENSUS_READ, FORM_VECTOR},
    [SYS_recvmsg] = {CENSUS_WRITE, FORM_MESSAGE}, [SYS_sendmsg] = {CENSUS_READ, FORM_MESSAGE},
};

static void append_range(Thread *thread, Shape shape, TargetAddress address, uint64_t size) {
  for (uint64_t at = 0; at < size; at += shape.size) {
    shape.size = (uint16_t)MIN(size - at, MAX_ACCESS_BYTES);
    stream_commit(thread, stream_begin_record(thread, shape, address + at), shape);
  }
}

static void append_vector(Thread *thread, Shape shape, TargetAddress vector, uint64_t count, uint64_t size) {
  struct iovec part;
  for (size_t i = 0; i < count && size && user_read(&part, vector + i * sizeof part, sizeof part); i++) {
    append_range(thread, shape, (TargetAddress)part.iov_base, MIN(part.iov_len, size));
    size -= MIN(part.iov_len, size);
  }
}

void kernel_append_accesses(Thread *thread, long number, long result, Interest interest) {
  if (result <= 0 || (size_t)number >= COUNT_OF(CALLS) || !CALLS[number].kind) return;
  Shape shape = {.kind = CALLS[number].kind, .by_kernel = true};
  shape.consumers = shape.kind == CENSUS_READ ? interest.reads : interest.writes;
  CodeSpan span;
  if (!shape.consumers || code_map_span(thread->registers.rip, &span)) return;
  shape.place = windows_place(thread->registers.rip, span.id);
  uint64_t data = thread->registers.general[RSI], count = thread->registers.general[RDX];
  struct msghdr message;
  if (CALLS[number].form == FORM_BUFFER)
    append_range(thread, shape, data, MIN((uint64_t)result, count));
  else if (CALLS[number].form == FORM_VECTOR)
    append_vector(thread, shape, data, count, (uint64_t)result);
  else if (user_read(&message, data, sizeof message))
    append_vector(thread, shape, (TargetAddress)message.msg_iov, message.msg_iovlen, (uint64_t)result);
}
