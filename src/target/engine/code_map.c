// A sorted array of mappings, split and joined as the kernel would.
#include "engine/code_map.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/kernel.h"
#include "base/map.h"
#include "base/search.h"
#include "base/vector.h"
#include "engine/cache/invalidate.h"
#include "engine/calls/bounds.h"
#include "engine/cpu.h"
#include "engine/displaced.h"
#include "engine/linux/user_memory.h"
#include "engine/linux/vanishing_files.h"
#include "engine/measure.h"
#include "engine/process.h"
#include "engine/reuse/kept.h"
#include "engine/scripts/versions.h"

enum { PROTECTIONS = PROT_READ | PROT_WRITE | PROT_EXEC };

struct Backing {
  size_t references;
  RawMappingKind kind;
  bool shared;   // others can write to it
  bool altered;  // its pages may differ from the file's
  bool is_elf;
  uint32_t id;  // 0 until it is recorded
  TargetAddress start, end;
  uint64_t offset;
  struct stat status;
  void *notes;
  struct Answers {
    uint64_t hashes[RAW_TOPIC_COUNT];  // 0 if it was not asked
    bool is_program, is_disowned;
  } answers;
  char path[];
};

KEPT static VECTOR(Mapping) mappings;
// Where the code in an adopted image came from, until something executable is mapped there in this process too.
KEPT static VECTOR(Mapping) earlier;
KEPT static uint32_t last_id, changed_files;
static Map anonymous_ids;  // by version

static size_t first_ending_after(TargetAddress address) {
  return SEARCH(i, 0, mappings.count, mappings.items[i].end <= address);
}

const Mapping *code_map_find(TargetAddress address) {
  size_t i = first_ending_after(address);
  return i < mappings.count && mappings.items[i].start <= address ? &mappings.items[i] : NULL;
}

const void *code_map_notes(const Mapping *mapping) { return mapping->backing ? mapping->backing->notes : NULL; }

static void insert(size_t index, Mapping mapping) {
  VECTOR_RESERVE(&mappings, mappings.count + 1);
  memmove(mappings.items + index + 1, mappings.items + index, (mappings.count++ - index) * sizeof mapping);
  mappings.items[index] = mapping;
  if (mapping.backing) mapping.backing->references++;
}

static void erase(size_t index) {
  Backing *backing = mappings.items[index].backing;
  if (backing && --backing->references == 0) {
    free(backing->notes);
    free(backing);
  }
  memmove(mappings.items + index, mappings.items + index + 1, (--mappings.count - index) * sizeof(Mapping));
}

// Returns the index of the first mapping at or after the address.
static size_t split_at(TargetAddress address) {
  size_t i = first_ending_after(address);
  if (i == mappings.count || mappings.items[i].start >= address) return i;
  insert(i, mappings.items[i]);
  mappings.items[i].end = mappings.items[i + 1].start = address;
  return i + 1;
}

// Joins equal neighbours and drops what need not be listed, from the mapping before `start` to the one after `end`.
static void tidy(TargetAddress start, TargetAddress end) {
  for (size_t i = first_ending_after(start ? start - 1 : 0); i < mappings.count && mappings.items[i].start <= end;) {
    Mapping *this = &mappings.items[i], *before = i ? this - 1 : NULL;
    bool joins = before && before->end == this->start && before->backing == this->backing &&
                 before->protection == this->protection && before->keyed == this->keyed;
    if (joins) before->end = this->end;
    if (joins || (!this->backing && !(this->protection & PROT_EXEC)))
      erase(i);
    else
      i++;
  }
}

bool code_map_file(TargetAddress address, CodeFile *file) {
  const Mapping *mapping = code_map_find(address);
  const Backing *backing = mapping ? mapping->backing : NULL;
  if (!backing || backing->kind != RAW_MAPPING_FILE) return false;
  *file = (CodeFile){backing->path, file_identity(&backing->status), backing->start - backing->offset};
  return true;
}

static const void *ask(Backing *backing, RawTopic topic, size_t *size) {
  FileIdentity identity = file_identity(&backing->status);
  *size = 0;
  const void *answer = raw_mailbox_ask(&raw, topic, backing->path, &identity, backing->answers.is_program, size);
  backing->answers.hashes[topic] = answer ? hash_bytes(answer, *size) | 1 : 0;
  backing->answers.is_disowned |= !answer;
  return answer;
}

const void *code_map_ask(TargetAddress address, RawTopic topic, size_t *size) {
  Backing *backing = code_map_find(address)->backing;
  backing->answers.is_program = strcmp(backing->path, process_program_path()) == 0;
  return ask(backing, topic, size);
}

void code_map_disown(TargetAddress address) { code_map_find(address)->backing->answers.is_disowned = true; }

bool code_map_is_private_file(TargetAddress address) {
  CodeFile file;
  return code_map_file(address, &file) && !code_map_find(address)->backing->shared;
}

// With an id of 0, it gets a new one.
static uint32_t record_mapping(const Backing *backing, uint32_t id) {
  const void *data = backing->kind == RAW_MAPPING_VDSO ? (const void *)backing->start : backing->path;
  size_t data_size = backing->kind == RAW_MAPPING_VDSO   ? backing->end - backing->start
                     : backing->kind == RAW_MAPPING_FILE ? strlen(backing->path) + 1
                                                         : 0;
  RawMapping *record = raw_writer_reserve(&raw, RAW_MAPPING, sizeof *record + data_size);
  record->is_inherited = id != 0;
  bool lasts = backing->kind == RAW_MAPPING_FILE && !backing->shared && !backing->altered;
  record->id = id = id ? id : ++last_id << 1 | (lasts ? RAW_MAPPING_LASTS : 0);
  record->kind = backing->kind;
  record->start = backing->start;
  record->end = backing->end;
  record->file_offset = backing->offset;
  record->device = backing->status.st_dev;
  record->inode = backing->status.st_ino;
  record->file_size = (uint64_t)backing->status.st_size;
  record->mtime_ns = file_identity(&backing->status).mtime_ns;
  memcpy(record->data, data, data_size);
  raw_writer_publish(&raw, &record->record, sizeof *record + data_size);
  return id;
}

// All generated code of one version shares one record, since its addresses are its only identity.
static uint32_t anonymous_id(uint32_t version) {
  if (!map_get(&anonymous_ids, version))
    map_put(&anonymous_ids, version,
            record_mapping(&(Backing){.kind = RAW_MAPPING_ANONYMOUS, .end = UINT64_MAX, .offset = version}, 0));
  return (uint32_t)map_get(&anonymous_ids, version);
}

static uint32_t id_of(Backing *backing) {
  if (backing && backing->kind != RAW_MAPPING_ANONYMOUS)
    return backing->id ? backing->id : (backing->id = record_mapping(backing, 0));
  return anonymous_id(0);
}

static Backing *new_backing(RawMappingKind kind, TargetAddress start, TargetAddress end, const char *path) {
  Backing *backing = memory_zeroed(1, sizeof *backing + strlen(path) + 1);
  *backing = (Backing){.kind = kind, .start = start, .end = end};
  memcpy(backing->path, path, strlen(path) + 1);
  return backing;
}

static bool is_elf(int descriptor, const struct stat *status) {
  char magic[SELFMAG];
  return status->st_size && KERNEL(SYS_pread64, descriptor, magic, sizeof magic, 0) == sizeof magic &&
         memcmp(magic, ELFMAG, sizeof magic) == 0;
}

static Backing *file_backing(TargetAddress start, TargetAddress end, int descriptor, uint64_t offset, bool is_code) {
  static struct stat last_status;
  static char last_path[RAW_PATH_MAX];
  static bool last_is_elf;
  struct stat status;
  if (KERNEL(SYS_fstat, descriptor, &status) != 0 || !S_ISREG(status.st_mode))
    return new_backing(RAW_MAPPING_ANONYMOUS, start, end, "");
  status.st_atim = last_status.st_atim;
  if (memcmp(&status, &last_status, sizeof status) != 0) {
    last_status = status;
    last_is_elf = is_elf(descriptor, &status);
    *last_path = 0;
  }
  // Asking is slow, and other files' names serve nothing: code that they come to hold counts as generated.
  if (!*last_path && (last_is_elf || is_code || measures_follow_memory)) {
    char link[64];
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", descriptor);
    long length = KERNEL(SYS_readlink, link, last_path, sizeof last_path - 1);
    last_path[length > 0 ? length : 0] = 0;
    if (last_is_elf) vanishing_files_note(descriptor, last_path, &status);
  }
  Backing *backing = new_backing(RAW_MAPPING_FILE, start, end, *last_path ? last_path : "[unnamed file]");
  backing->offset = offset;
  backing->status = status;
  backing->is_elf = last_is_elf;
  // On a file system that keeps whole seconds, a new file could be written again unnoticed.
  backing->altered = !status.st_ctim.tv_nsec && status.st_ctim.tv_sec + 2 >= KERNEL(SYS_time, 0);
  // Even a private mapping shows writes to the file, in the pages that it has not copied.
  backing->shared = (KERNEL(SYS_fcntl, descriptor, F_GETFL) & O_ACCMODE) == O_RDWR;
  return backing;
}

uint32_t code_map_changed_files(void) { return changed_files; }

void code_map_inherit(void) {
  VECTOR_EACH(mapping, &mappings) {
    if (mapping->protection & PROT_EXEC) VECTOR_PUSH(&earlier, *mapping);
  }
  memset(&mappings, 0, sizeof mappings);
}

void code_map_disown_inherited(void) {
  VECTOR_EACH(mapping, &earlier) {
    if (mapping->backing) mapping->backing->answers.is_disowned = true;
  }
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
         a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static bool is_as_on_disk(const Mapping *mapping) {
  const Backing *backing = mapping->backing;
  return backing && backing->kind == RAW_MAPPING_FILE && !backing->shared && !backing->altered && !mapping->keyed;
}

void code_map_drop_generated(void) {
  VECTOR_EACH(mapping, &mappings) {
    bool is_vdso = mapping->backing && mapping->backing->kind == RAW_MAPPING_VDSO;
    if ((mapping->protection & PROT_EXEC) && !is_vdso && !is_as_on_disk(mapping))
      invalidate_range(mapping->start, mapping->end);
  }
}

static bool holds_same_code(const Mapping *before, const Mapping *now) {
  const Backing *a = before->backing, *b = now->backing;
  return is_as_on_disk(before) && is_as_on_disk(now) && before->protection == now->protection && a->start == b->start &&
         a->end == b->end && a->offset == b->offset && strcmp(a->path, b->path) == 0 &&
         is_same_file(&a->status, &b->status);
}

static bool gets_same_answers(const Backing *before, Backing *now) {
  if (before->answers.is_disowned) return false;
  now->answers.is_program = before->answers.is_program;
  size_t size;
  for (RawTopic topic = 0; topic < RAW_TOPIC_COUNT; topic++)
    if (before->answers.hashes[topic]) ask(now, topic, &size);
  return memcmp(before->answers.hashes, now->answers.hashes, sizeof now->answers.hashes) == 0;
}

// For memory that has become executable: keeps the inherited translations there if they are of the same code, along
// with their mapping's id and notes, and otherwise drops them.
static void settle_inherited(const Mapping *now, bool is_new) {
  size_t kept = 0;
  VECTOR_EACH(before, &earlier) {
    if (before->end <= now->start || before->start >= now->end) {
      earlier.items[kept++] = *before;
    } else if (is_new && holds_same_code(before, now) && gets_same_answers(before->backing, now->backing)) {
      now->backing->id = before->backing->id ? record_mapping(now->backing, before->backing->id) : 0;
      now->backing->notes = before->backing->notes;
      MEASURES_TELL(code_inherited, now->backing->id);
    } else {
      changed_files += is_as_on_disk(before);
      invalidate_range(before->start, before->end);
    }
  }
  earlier.count = kept;
}

static void take_new_code(const Mapping *mapping, int descriptor) {
  Backing *backing = mapping->backing;
  settle_inherited(mapping, true);
  if (run.follows_calls && backing && backing->kind != RAW_MAPPING_ANONYMOUS && !backing->notes)
    backing->notes = bounds_read(descriptor, backing->start, backing->offset);
}

static bool is_of_binary(const Mapping *mapping) { return mapping->backing && mapping->backing->is_elf; }

static void add(Mapping mapping) {
  insert(split_at(mapping.start), mapping);
  if ((mapping.protection & PROT_EXEC) && mapping.backing) id_of(mapping.backing);
  tidy(mapping.start, mapping.end);
}

void code_map_add(TargetAddress start, size_t size, int protection, int flags, int descriptor, uint64_t offset) {
  code_map_remove(start, size);
  Mapping mapping = {start, start + ALIGN_UP(size, PAGE), protection & PROTECTIONS, false, NULL};
  bool shared = (flags & MAP_TYPE) != MAP_PRIVATE;
  if (!(flags & MAP_ANONYMOUS))
    mapping.backing = file_backing(start, mapping.end, descriptor, offset, protection & PROT_EXEC);
  else if (shared)
    mapping.backing = new_backing(RAW_MAPPING_ANONYMOUS, start, mapping.end, "");
  if (shared) mapping.backing->shared = true;
  if (mapping.backing) mapping.backing->altered |= (protection & PROT_WRITE) != 0;
  if (protection & PROT_EXEC) take_new_code(&mapping, descriptor);
  if ((protection & PROT_EXEC) && is_of_binary(&mapping)) displaced_forget(mapping.start, mapping.end);
  if (mapping.backing || (protection & PROT_EXEC)) add(mapping);
}

void code_map_add_vdso(TargetAddress start) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
  TargetAddress end = start + ALIGN_UP(header->e_shoff + (size_t)header->e_shnum * header->e_shentsize, PAGE);
  Mapping mapping = {start, end, PROT_READ | PROT_EXEC, false, new_backing(RAW_MAPPING_VDSO, start, end, "")};
  take_new_code(&mapping, -1);
  insert(split_at(start), mapping);
}

static void drop_code(TargetAddress start, size_t size, bool alters) {
  TargetAddress end = start + size;
  for (size_t i = first_ending_after(start); i < mappings.count && mappings.items[i].start < end; i++) {
    const Mapping *mapping = &mappings.items[i];
    if (alters && mapping->backing) mapping->backing->altered = true;
    if (mapping->protection & PROT_EXEC)
      invalidate_range(mapping->start > start ? mapping->start : start, mapping->end < end ? mapping->end : end);
  }
}

void code_map_rewritten(TargetAddress start, size_t size) { drop_code(start, size, true); }

void code_map_remove(TargetAddress start, size_t size) {
  size = ALIGN_UP(size, PAGE);
  drop_code(start, size, false);
  size_t i = split_at(start);
  split_at(start + size);
  for (; i < mappings.count && mappings.items[i].start < start + size; erase(i)) {
    const Mapping *mapping = &mappings.items[i];
    CodeFile file;
    // One that has an id is code, or was until the program changed its rights.
    if (is_of_binary(mapping) && (mapping->backing->id || mapping->protection & PROT_EXEC) &&
        code_map_file(mapping->start, &file))
      displaced_add(mapping->start, mapping->end, &file);
  }
}

void code_map_protect(TargetAddress start, size_t size, int protection, bool keyed) {
  TargetAddress end = start + ALIGN_UP(size, PAGE);
  protection &= PROTECTIONS;
  size_t i = split_at(start);
  split_at(end);
  for (TargetAddress at = start; at < end; at = mappings.items[i++].end) {
    TargetAddress listed = i < mappings.count && mappings.items[i].start < end ? mappings.items[i].start : end;
    if (listed > at) insert(i, (Mapping){.start = at, .end = listed});
    Mapping *mapping = &mappings.items[i];
    if ((mapping->protection & PROT_EXEC) && mapping->protection != protection)
      invalidate_range(mapping->start, mapping->end);
    mapping->protection = protection;
    mapping->keyed |= keyed;
    if (mapping->backing && (protection & PROT_WRITE)) mapping->backing->altered = true;
    if (protection & PROT_EXEC) settle_inherited(mapping, false);
  }
  tidy(start, end);
}

void code_map_move(TargetAddress from, size_t old_size, TargetAddress to, size_t new_size, bool keeps_old) {
  const Mapping *old = code_map_find(from);
  Mapping moved = old ? *old : (Mapping){0};
  moved.start = to;
  moved.end = to + ALIGN_UP(new_size, PAGE);
  if (moved.backing) {
    const Backing *source = moved.backing;
    moved.backing = new_backing(source->kind, moved.start, moved.end, source->path);
    moved.backing->shared = source->shared;
    moved.backing->altered = true;
    moved.backing->is_elf = source->is_elf;
    moved.backing->status = source->status;
    moved.backing->offset = source->offset + (from - source->start);
  }
  (keeps_old ? code_map_rewritten : code_map_remove)(from, old_size);
  code_map_remove(to, new_size);
  if (old && (moved.protection & PROT_EXEC)) settle_inherited(&moved, false);
  if (old) add(moved);
}

static bool is_changeable(const Mapping *mapping) {
  return (mapping->protection & PROT_WRITE) || (mapping->backing && mapping->backing->shared);
}

static bool is_keyed(const Mapping *mapping) { return mapping->keyed || mapping->protection == PROT_EXEC; }

// Where reading would fault, as it does past the end of a file. Looks two pages ahead where it has to ask the kernel.
static TargetAddress readable_end(const Mapping *mapping, TargetAddress address) {
  const Backing *backing = mapping->backing;
  if (backing && backing->kind == RAW_MAPPING_VDSO) return mapping->end;
  if (backing && !backing->shared && (uint64_t)backing->status.st_size > backing->offset) {
    TargetAddress end = backing->start + ALIGN_UP((uint64_t)backing->status.st_size - backing->offset, PAGE);
    if (address < end) return end < mapping->end ? end : mapping->end;
  }
  uint32_t rights = is_keyed(mapping) ? cpu_swap_key_rights(0) : 0;
  TargetAddress end = ALIGN_DOWN(address, PAGE);
  for (int i = 0; i < 2 && end < mapping->end && user_is_readable(end); i++) end += PAGE;
  if (is_keyed(mapping)) cpu_swap_key_rights(rights);
  return end;
}

// A copy of a file's code counts as a mapping of that file.
static const Mapping *recognise_copy(const Mapping *mapping, TargetAddress address) {
  DisplacedCode code;
  if (is_of_binary(mapping) || !displaced_find_copy(address, &code)) return mapping;
  Mapping copy = {MAX(code.start, mapping->start), MIN(code.end, mapping->end), mapping->protection, mapping->keyed,
                  NULL};
  copy.backing = file_backing(copy.start, copy.end, code.descriptor, copy.start - code.bias, true);
  copy.backing->altered = true;
  copy.backing->shared = mapping->backing && mapping->backing->shared;
  take_new_code(&copy, code.descriptor);
  KERNEL(SYS_close, code.descriptor);
  size_t index = split_at(copy.start);
  split_at(copy.end);
  erase(index);
  add(copy);
  return code_map_find(address);
}

// A unit stays within one function that the program has named.
static void narrow_to_name(TargetAddress address, CodeSpan *span) {
  CodeVersion named = versions_find(address);
  span->start = MAX(span->start, named.start);
  span->end = MIN(span->end, named.end);
  if (named.version) span->id = anonymous_id(named.version);
}

int code_map_span(TargetAddress address, CodeSpan *span) {
  const Mapping *mapping = code_map_find(address);
  if (!mapping || !(mapping->protection & PROT_EXEC)) return SIGSEGV;
  mapping = recognise_copy(mapping, address);
  TargetAddress end = readable_end(mapping, address);
  if (end <= address) return mapping->backing ? SIGBUS : SIGSEGV;
  *span = (CodeSpan){
      .start = mapping->backing && !mapping->backing->shared ? mapping->start : ALIGN_DOWN(address, PAGE),
      .end = end,
      .limit = end,
      .id = id_of(mapping->backing),
      .changeable = is_changeable(mapping),
      .shared = mapping->backing && mapping->backing->shared,
      .keyed = is_keyed(mapping),
      .notes = code_map_notes(mapping),
  };
  if (!mapping->backing && !span->changeable) {  // private anonymous memory is readable throughout
    span->start = mapping->start;
    span->end = span->limit = end = mapping->end;
  }
  const Mapping *next = end == mapping->end && end - address < MAX_INSTRUCTION_BYTES ? code_map_find(end) : NULL;
  if (next && (next->protection & PROT_EXEC) && readable_end(next, end) > end) {
    span->limit = end + MAX_INSTRUCTION_BYTES;
    span->changeable |= is_changeable(next);
    span->shared |= next->backing && next->backing->shared;
    span->keyed |= is_keyed(next);
  }
  if (run.plan.script_frames && !code_map_is_private_file(address)) narrow_to_name(address, span);
  return 0;
}
