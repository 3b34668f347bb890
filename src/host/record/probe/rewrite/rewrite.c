// Nothing in the file moves. Two segments are added after all the others:
//
//   read, execute   the program headers, the RawPayload, the agent, the plan, the stubs
//   read, write     the RawLink, and the counters
#include "probe/rewrite/rewrite.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "binary/patchability.h"
#include "binary/rewritten.h"
#include "select/patch.h"
#include "x86/emit.h"

enum { ADDED_SEGMENTS = 2, PART_ALIGNMENT = 64, MAX_HOLE_BYTES = 256 << 20 };

typedef struct {
  const Binary *binary;
  const ElfFile *file;
  const RawProbePlan *plan;
  uint8_t *copy;  // of the file
  VECTOR(RewrittenChange) changes;

  uint8_t *added;
  ElfAddress address;  // of that
  uint64_t offset, size;
  uint64_t payload_at, agent_at, plan_at, stubs_at, link_at;
} Rewriting;

static bool is_program(const Binary *binary) {
  const ElfFile *file = binary_file(binary);
  const Elf64_Dyn *flags = binary_dynamic_entry(binary, DT_FLAGS_1);
  return file->header->e_type == ET_EXEC || (flags && flags->d_un.d_val & DF_1_PIE) ||
         (elf_file_segment(file, PT_INTERP) && !binary_dynamic_entry(binary, DT_SONAME));
}

bool rewrite_is_done(const char *path) {
  ElfFile file;
  Error ignored;
  bool is_done = elf_file_open(&file, path, &ignored) && file.is_rewritten;
  elf_file_close(&file);
  return is_done;
}

bool rewrite_prepare(const Binary *binary, ProbeWishes *wishes, Error *err) {
  const Elf64_Ehdr *header = binary_file(binary)->header;
  if ((header->e_type != ET_EXEC && header->e_type != ET_DYN) || !patch_segment(binary))
    return error_set(err, "it is not a program or a shared library with code");
  if (binary_is_rewritten(binary)) return error_set(err, "it is already instrumented; use the original");
  const char *obstacle = binary_patch_obstacle(binary);
  if (obstacle) return error_set(err, "%s", obstacle);
  if (header->e_phnum >= PN_XNUM - ADDED_SEGMENTS) return error_set(err, "it has too many segments");
  const Elf64_Dyn *init = binary_dynamic_entry(binary, DT_INIT);
  wishes->start_kind = is_program(binary) ? RAW_SITE_PROGRAM : RAW_SITE_LIBRARY;
  wishes->start = is_program(binary) ? header->e_entry : init ? init->d_un.d_ptr : 0;
  return true;
}

// `place` is in the original.
static void change(Rewriting *rewriting, const void *place, const void *bytes, size_t size) {
  RewrittenChange change = {.offset = (const uint8_t *)place - rewriting->file->bytes.start, .size = size};
  memcpy(change.original, place, size);
  VECTOR_PUSH(&rewriting->changes, change);
  memcpy(rewriting->copy + change.offset, bytes, size);
}

// Before Linux 5.18, the program headers are found only if their offset is their distance from the first segment.
static void lay_out(Rewriting *rewriting, const AgentImage *image) {
  size_t count;
  const Segment *segments = binary_segments(rewriting->binary, &count);
  ElfAddress base = segments->address - segments->offset, end = 0;
  for (size_t i = 0; i < count; i++) end = MAX(end, raw_whole_pages(segments[i].address + segments[i].memory_size));
  uint64_t file_end = raw_whole_pages(rewriting->file->bytes.size);
  rewriting->address = MAX(end, base + file_end);
  rewriting->offset = rewriting->address - base - file_end <= MAX_HOLE_BYTES ? rewriting->address - base : file_end;
  rewriting->payload_at =
      ALIGN_UP((rewriting->file->segment_count + ADDED_SEGMENTS) * sizeof(Elf64_Phdr), PART_ALIGNMENT);
  rewriting->agent_at = ALIGN_UP(rewriting->payload_at + sizeof(RawPayload), PART_ALIGNMENT);
  rewriting->plan_at = ALIGN_UP(rewriting->agent_at + image->size, PART_ALIGNMENT);
  rewriting->stubs_at = raw_whole_pages(rewriting->plan_at + rewriting->plan->parts[RAW_PART_STUBS].offset);
  rewriting->link_at = rewriting->stubs_at + raw_link_offset(rewriting->plan);
  rewriting->size = rewriting->link_at + RAW_PAGE;
}

static Elf64_Phdr added_segment(const Rewriting *rewriting, uint32_t type, uint32_t flags, uint64_t at, uint64_t size) {
  ElfAddress address = rewriting->address + at;
  return (Elf64_Phdr){type, flags, rewriting->offset + at, address, address, size, size, RAW_PAGE};
}

// The stubs do not keep to a shadow stack, so the file loses its claim to.
static void write_headers(Rewriting *rewriting) {
  const ElfFile *file = rewriting->file;
  uint16_t count = (uint16_t)(file->segment_count + ADDED_SEGMENTS);
  Elf64_Phdr *headers = memcpy(rewriting->added, file->segments, file->segment_count * sizeof *headers);
  for (Elf64_Phdr *header = headers; header < headers + file->segment_count; header++) {
    if (header->p_type == PT_GNU_PROPERTY) *header = (Elf64_Phdr){.p_type = PT_NULL};
    if (header->p_type != PT_PHDR) continue;
    *header = added_segment(rewriting, PT_PHDR, PF_R, 0, count * sizeof *headers);
    header->p_align = sizeof(uint64_t);
  }
  headers[count - 2] = added_segment(rewriting, PT_LOAD, PF_R | PF_X, 0, rewriting->link_at);
  headers[count - 1] = added_segment(rewriting, PT_LOAD, PF_R | PF_W, rewriting->link_at, RAW_PAGE);
  headers[count - 1].p_memsz = raw_stub_area_size(rewriting->plan) - raw_link_offset(rewriting->plan);
  change(rewriting, &file->header->e_phoff, &rewriting->offset, sizeof file->header->e_phoff);
  change(rewriting, &file->header->e_phnum, &count, sizeof count);
}

static void write_payload(Rewriting *rewriting, const AgentImage *image, RawPayload payload) {
  uint8_t *added = rewriting->added, *stubs = added + rewriting->stubs_at;
  payload.address = rewriting->address + rewriting->payload_at;
  payload.agent = (uint32_t)(rewriting->agent_at - rewriting->payload_at);
  payload.plan = (uint32_t)(rewriting->plan_at - rewriting->payload_at);
  memcpy(added + rewriting->payload_at, &payload, sizeof payload);
  memcpy(added + rewriting->agent_at, image->agent, image->size);
  uint32_t plan_size = rewriting->plan->parts[RAW_PART_STUBS].offset;
  ((RawProbePlan *)memcpy(added + rewriting->plan_at, rewriting->plan, plan_size))->size = plan_size;
  raw_stubs_place(rewriting->plan, rewriting->address + rewriting->stubs_at, stubs);
  emit_branch(&(Emitter){stubs + RAW_HOOK_JUMP_AT, stubs + RAW_PAGE, false}, ALWAYS,
              added + rewriting->agent_at + image->agent->first_hook);
  ((RawLink *)(added + rewriting->link_at))->payload_distance = (uint32_t)(rewriting->link_at - rewriting->payload_at);
}

// Returns whether any patch is a trap.
static bool write_patches(Rewriting *rewriting) {
  const RawProbePlan *plan = rewriting->plan;
  ElfAddress stubs = rewriting->address + rewriting->stubs_at, start = stubs + plan->start_at;
  bool has_traps = false;
  for (size_t i = 0; i < RAW_PLAN_COUNT(plan, RAW_PART_PATCHES, RawPatch); i++) {
    const RawPatch *patch = &RAW_PLAN_PART(plan, RAW_PART_PATCHES, RawPatch)[i];
    uint8_t bytes[RAW_MAX_PATCH_BYTES];
    size_t available;
    raw_patch_encode(patch, stubs, bytes);
    change(rewriting, binary_bytes_at(rewriting->binary, patch->address, &available), bytes, raw_patch_size(patch));
    has_traps |= patch->kind == RAW_PATCH_TRAP;
  }
  if (plan->start_at && is_program(rewriting->binary))
    change(rewriting, &rewriting->file->header->e_entry, &start, sizeof start);
  else if (plan->start_at)
    change(rewriting, &binary_dynamic_entry(rewriting->binary, DT_INIT)->d_un, &start, sizeof start);
  return has_traps;
}

static mode_t with_execution(mode_t mode) { return mode | (mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2; }

static bool write_parts(const Rewriting *rewriting, FILE *out) {
  RewrittenEnd end = {rewriting->changes.count, REWRITTEN_MAGIC};
  struct stat input, output;
  return stat(rewriting->file->path, &input) == 0 && fstat(fileno(out), &output) == 0 &&
         fchmod(fileno(out), (input.st_mode | S_IWUSR) & ACCESSPERMS & with_execution(output.st_mode)) == 0 &&
         fwrite(rewriting->copy, rewriting->file->bytes.size, 1, out) &&
         fseeko(out, (off_t)rewriting->offset, SEEK_SET) == 0 && fwrite(rewriting->added, rewriting->size, 1, out) &&
         fwrite(rewriting->changes.items, sizeof(RewrittenChange) * end.change_count, 1, out) &&
         fwrite(&end, sizeof end, 1, out);
}

bool rewrite_write(const Binary *binary, const RawProbePlan *plan, const AgentImage *image, RawPayload payload,
                   FILE *output, Error *err) {
  const ElfFile *file = binary_file(binary);
  Rewriting rewriting = {binary, file, plan, .copy = memory_resize(NULL, file->bytes.size, 1)};
  memcpy(rewriting.copy, file->bytes.start, file->bytes.size);
  lay_out(&rewriting, image);
  rewriting.added = memory_zeroed(rewriting.size, 1);
  write_headers(&rewriting);
  write_payload(&rewriting, image, payload);
  bool is_written =
      write_patches(&rewriting) && !plan->start_at && !is_program(binary)
          ? error_set(err, "--traps: %s has no DT_INIT in which to prepare for them", file->path)
          : write_parts(&rewriting, output) || error_set(err, "cannot write the copy: %s", strerror(errno));
  free(rewriting.copy);
  free(rewriting.added);
  VECTOR_FREE(&rewriting.changes);
  return is_written;
}
