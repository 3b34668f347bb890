// Follows a few descriptors, and cuts what is written to them into lines or records.
#include "engine/scripts/code_logs.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/kernel.h"
#include "base/text.h"
#include "engine/code_map.h"
#include "engine/heap.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/scripts/versions.h"
#include "engine/steady/ids.h"

enum { MAX_STREAMS = 32, MAX_PENDING_BYTES = 64 << 20 };

// From perf's specification of jitdump. The file's header has its size in the place of a record's time.
enum { JIT_CODE_LOAD = 0, JIT_DEBUG_INFO = 2, JIT_MAGIC = 0x4a695444, JIT_DEBUG_ENTRIES = 32 };
typedef struct {
  uint32_t kind, size;
  uint32_t header_size, unused;
} JitRecord;
typedef struct {
  JitRecord record;
  uint32_t pid, tid;
  uint64_t address, code_address, size, index;
} JitLoad;

typedef struct {
  CodeLog kind;  // 0 if it is free
  int descriptor;
  uint64_t device, inode;
  bool is_hidden, is_broken;
  Text pending;  // not yet a whole line or record
  Text lines;    // of the code that a jitdump is about to load
} Stream;

static Stream streams[MAX_STREAMS];
static unsigned hidden_logs;
static bool has_perf_map;

void code_logs_hide(unsigned logs) { hidden_logs = logs; }

static void take_name(const Process *process, NamedRange range) {
  // V8 also names the code in its own file, again for each worker.
  if (!process->record || code_map_is_private_file(range.start) ||
      versions_find(range.start).key == raw_code_key(range))
    return;
  uint32_t version = versions_add(range);
  if (version) code_map_rewritten(range.start, range.end - range.start);
  size_t size = sizeof(RawCodeName) + strlen(range.name) + 1;
  RawCodeName *record = raw_writer_reserve(&raw, RAW_CODE_NAME, size);
  record->start = range.start;
  record->end = range.end;
  record->version = version;
  stpcpy(record->name, range.name);
  raw_writer_publish(&raw, &record->record, size);
}

// This and the next return how many bytes they took: 0 if there are too few.
static size_t take_line(const Process *process, char *bytes, size_t size) {
  char *end = memchr(bytes, '\n', size);
  if (!end) return 0;
  *end = '\0';
  NamedRange range;
  if (raw_parse_perf_line(bytes, &range)) take_name(process, range);
  return (size_t)(end + 1 - bytes);
}

// A jitdump is buffered, so its names come late, and serve only where there is no perf map.
static void take_load(const Process *process, const Stream *stream, char *bytes, size_t size) {
  JitLoad load;
  memcpy(&load, bytes, sizeof load);
  NamedRange range = {load.code_address, load.code_address + load.size, bytes + sizeof load};
  if (!process->record || range.end <= range.start || !*range.name ||
      !memchr(range.name, 0, MIN(size - sizeof load, RAW_MAX_CODE_NAME)))
    return;
  if (!has_perf_map) take_name(process, range);
  if (!stream->lines.count) return;
  RawCodeLines *record = raw_writer_reserve(&raw, RAW_CODE_LINES, sizeof *record + stream->lines.count);
  record->key = raw_code_key(range);
  record->size = stream->lines.count;
  memcpy(record->bytes, stream->lines.items, stream->lines.count);
  raw_writer_publish(&raw, &record->record, sizeof *record + stream->lines.count);
}

static size_t take_record(const Process *process, Stream *stream, char *bytes, size_t size) {
  JitRecord record;
  if (size < sizeof record) return 0;
  memcpy(&record, bytes, sizeof record);
  if (record.kind == JIT_MAGIC) record.size = record.header_size;
  stream->is_broken = record.size < sizeof record;
  if (stream->is_broken || size < record.size) return 0;
  if (record.kind == JIT_CODE_LOAD && record.size > sizeof(JitLoad)) take_load(process, stream, bytes, record.size);
  if (record.kind == JIT_CODE_LOAD || record.kind == JIT_DEBUG_INFO) stream->lines.count = 0;
  if (record.kind == JIT_DEBUG_INFO && record.size > JIT_DEBUG_ENTRIES && record.size <= RAW_MAX_CODE_LINES)
    text_add_bytes(&stream->lines, bytes + JIT_DEBUG_ENTRIES, record.size - JIT_DEBUG_ENTRIES);
  return record.size;
}

static void take_bytes(const Process *process, Stream *stream, TargetAddress bytes, size_t size) {
  Text *pending = &stream->pending;
  stream->is_broken |= size > MAX_PENDING_BYTES - pending->count;
  if (stream->is_broken) return;
  VECTOR_RESERVE(pending, pending->count + size);
  if (user_read(pending->items + pending->count, bytes, size)) pending->count += size;
  size_t done = 0;
  for (size_t taken = 1; taken; done += taken) {
    char *next = pending->items + done;
    taken = stream->kind == LOG_PERF_MAP ? take_line(process, next, pending->count - done)
                                         : take_record(process, stream, next, pending->count - done);
  }
  if (done) memmove(pending->items, pending->items + done, pending->count -= done);
}

// The program may have closed the descriptor, and given its number to another file.
static bool is_open(const Stream *stream) {
  struct stat status;
  return stream->kind && KERNEL(SYS_fstat, stream->descriptor, &status) == 0 && status.st_dev == stream->device &&
         status.st_ino == stream->inode;
}

static void take_vectors(const Syscall *call, Stream *stream, size_t size) {
  struct iovec part;
  for (size_t i = 0; size && user_read(&part, call->arguments[1] + i * sizeof part, sizeof part); i++) {
    take_bytes(call->thread->process, stream, (TargetAddress)part.iov_base, MIN(part.iov_len, size));
    size -= MIN(part.iov_len, size);
  }
}

long code_logs_write(Syscall *call) {
  Stream *stream = streams;
  while (stream < streams + MAX_STREAMS && (stream->descriptor != (int)call->arguments[0] || !is_open(stream)))
    stream++;
  if (stream == streams + MAX_STREAMS) return syscall_forward(call);
  long result = stream->is_hidden && call->number == SYS_write ? (long)call->arguments[2] : syscall_forward(call);
  if (result <= 0 || stream->kind == LOG_V8) return result;
  engine_lock();
  if (call->number == SYS_write) take_bytes(call->thread->process, stream, call->arguments[1], (size_t)result);
  if (call->number == SYS_writev) take_vectors(call, stream, (size_t)result);
  engine_unlock();
  return result;
}

static bool is_named_for_process(const char *name, const char *start, const char *end) {
  if (!starts_with(name, start)) return false;
  char *rest;
  long pid = strtol(name + strlen(start), &rest, 10);
  return strcmp(rest, end) == 0 && pid == ids_shown((int)KERNEL(SYS_getpid));
}

static CodeLog kind_of(const char *path) {
  if (is_named_for_process(path, "/tmp/perf-", ".map")) return LOG_PERF_MAP;
  if (is_named_for_process(basename(path), "jit-", ".dump")) return LOG_JITDUMP;
  return fnmatch("isolate-0x*-v8.log", path, 0) == 0 ? LOG_V8 : 0;
}

// A runtime opens its map and its dump once, so a second opening is the script's own.
static bool is_to_be_hidden(CodeLog kind) {
  for (const Stream *stream = streams; stream < streams + MAX_STREAMS; stream++)
    if (kind != LOG_V8 && stream->kind == kind && is_open(stream)) return false;
  return hidden_logs & kind;
}

static void follow(int descriptor, CodeLog kind, bool is_hidden) {
  struct stat status;
  Stream *stream = streams;
  while (stream < streams + MAX_STREAMS && stream->descriptor != descriptor && is_open(stream)) stream++;
  if (stream == streams + MAX_STREAMS || KERNEL(SYS_fstat, descriptor, &status) != 0) return;
  VECTOR_FREE(&stream->pending);
  VECTOR_FREE(&stream->lines);
  *stream = (Stream){kind, descriptor, status.st_dev, status.st_ino, .is_hidden = is_hidden};
  stream->pending.items = heap_private(1, 1);
  stream->lines.items = heap_private(1, 1);
  has_perf_map |= kind == LOG_PERF_MAP;
}

// A hidden file is one in memory, since V8 needs a regular file that it can map. It stays empty.
long code_logs_open(Syscall *call, const uint64_t *path) {
  uint64_t flags = path[1];
  if ((call->number != SYS_open && call->number != SYS_openat) || (flags & O_ACCMODE) == O_RDONLY)
    return syscall_forward(call);
  engine_lock();
  CodeLog kind = kind_of((const char *)*path);
  bool is_hidden = is_to_be_hidden(kind);
  engine_unlock();
  long result =
      is_hidden ? KERNEL(SYS_memfd_create, "census", flags & O_CLOEXEC ? MFD_CLOEXEC : 0) : syscall_forward(call);
  if (result < 0 || !kind) return result;
  engine_lock();
  follow((int)result, kind, is_hidden);
  engine_unlock();
  return result;
}
