// Finds the binary behind each mapping, and checks that it is the one that ran.
#include "import/names/spaces.h"

#include <string.h>
#include <unistd.h>

#include "binary/dwarf/source.h"

static bool same_identity(const FileIdentity *left, const FileIdentity *right) {
  return memcmp(left, right, sizeof *left) == 0;
}

static bool same_inode(const FileIdentity *left, const FileIdentity *right) {
  return left->device == right->device && left->inode == right->inode;
}

// A file that was removed or replaced is still whole in the open Binary. One that was written to is not.
static bool was_overwritten(const Space *space) {
  FileIdentity now;
  return space->kind == MODULE_FILE && file_identify(space->path, &now) && same_inode(&now, &space->opened) &&
         !same_identity(&now, &space->opened);
}

bool space_is_trusted(const Space *space) {
  return space->binary && same_identity(&space->recorded, &space->opened) && !was_overwritten(space);
}

static void open_file(const Spaces *spaces, Space *space) {
  Error ignored;
  space->binary =
      file_identify(space->path, &space->opened) ? binary_open(space->path, &spaces->options, &ignored) : NULL;
  bool is_there = space->binary && same_inode(&space->recorded, &space->opened);
  Binary *held = is_there ? NULL : held_files_open(&space->recorded, space->path, &spaces->options);
  if (held) {
    binary_close(space->binary);
    space->binary = held;
    space->opened = space->recorded;
  }
  space->kind = space->binary ? MODULE_FILE : MODULE_MISSING;
  if (space->binary) binary_read_ahead(space->binary);
}

// JITs map such files twice, to write in one place and execute in the other.
static bool holds_generated_code(const Space *space, bool is_deleted) {
  if (space->binary) return false;
  if (same_identity(&space->recorded, &space->opened)) return access(space->path, R_OK) == 0;
  return space->path[0] != '/' || is_deleted || strncmp(space->path, "/memfd:", 7) == 0 ||
         strncmp(space->path, "/dev/", 5) == 0;
}

static Space new_space(Spaces *spaces, const RawMapping *mapping, const FileIdentity *identity) {
  Space space = {.recorded = *identity, .mapping = mapping->id};
  if (mapping->kind == RAW_MAPPING_FILE) {
    char *path = arena_copy(&spaces->arena, mapping->data, strlen(mapping->data) + 1);
    char *mark = strrchr(path, ' ');
    bool is_deleted = mark && strcmp(mark, " (deleted)") == 0 && access(path, F_OK) != 0;
    if (is_deleted) *mark = '\0';
    space.path = path;
    open_file(spaces, &space);
    if (holds_generated_code(&space, is_deleted)) space.kind = MODULE_GENERATED;
    return space;
  }
  Error ignored;
  space.path = "[vdso]";
  space.opened = *identity;
  space.binary = binary_open_memory(space.path, mapping->data, identity->size, &spaces->options, &ignored);
  space.kind = space.binary ? MODULE_VDSO : MODULE_MISSING;
  return space;
}

// PROFILE_NONE for generated code.
static uint32_t space_of_mapping(Spaces *spaces, const RawMapping *mapping) {
  if (mapping->kind == RAW_MAPPING_ANONYMOUS) return PROFILE_NONE;
  FileIdentity identity = {mapping->device, mapping->inode, mapping->file_size, mapping->mtime_ns};
  if (mapping->kind == RAW_MAPPING_VDSO) {
    uint64_t size = mapping->end - mapping->start;
    identity = (FileIdentity){.inode = hash_bytes(mapping->data, size), .size = size};
  } else if (!mapping->inode) {
    identity.inode = hash_string(mapping->data);
  }
  uint64_t key = hash_bytes(&identity, sizeof identity), number;
  while ((number = map_get(&spaces->file_numbers, key)) &&
         !same_identity(&spaces->all.items[number - 1].recorded, &identity))
    key++;
  if (!number) {
    VECTOR_PUSH(&spaces->all, new_space(spaces, mapping, &identity));
    map_put(&spaces->file_numbers, key, number = spaces->all.count);
  }
  return spaces->all.items[number - 1].kind == MODULE_GENERATED ? PROFILE_NONE : (uint32_t)number - 1;
}

static uint64_t mapping_key(const Spaces *spaces, uint32_t log, uint32_t mapping) {
  return raw_reader_header(spaces->reader)->plan.probe ? mapping : (uint64_t)log << 32 | mapping;
}

uint32_t spaces_parent_log(const Spaces *spaces, uint32_t log) {
  uint32_t inherited, parent = raw_reader_parent_log(spaces->reader, log, &inherited);
  return parent != RAW_NO_LOG ? parent : raw_reader_continued_log(spaces->reader, log);
}

void spaces_add_mapping(Spaces *spaces, uint32_t log, const RawMapping *mapping) {
  size_t known = spaces->all.count;
  uint32_t space = space_of_mapping(spaces, mapping);
  if (spaces->all.count > known) spaces->all.items[known].log = log;
  uint64_t offset = mapping->kind == RAW_MAPPING_FILE ? mapping->file_offset : 0;
  uint32_t version = mapping->kind == RAW_MAPPING_ANONYMOUS ? (uint32_t)mapping->file_offset : 0;
  VECTOR_PUSH(&spaces->mappings, (SpaceMapping){offset - mapping->start, space, version});
  map_put(&spaces->mapping_numbers, mapping_key(spaces, log, mapping->id), spaces->mappings.count);
  while (mapping->is_inherited && (log = spaces_parent_log(spaces, log)) != RAW_NO_LOG &&
         !map_get(&spaces->mapping_numbers, mapping_key(spaces, log, mapping->id))) {
    map_put(&spaces->mapping_numbers, mapping_key(spaces, log, mapping->id), spaces->mappings.count);
    spaces->late_mappings++;
  }
}

static uint32_t first_log(const Spaces *spaces, uint32_t log) {
  uint64_t number = map_get(&spaces->first_logs, log);
  return number ? (uint32_t)number - 1 : log;
}

void spaces_continue_log(Spaces *spaces, uint32_t log, uint32_t earlier) {
  map_put(&spaces->first_logs, log, (uint64_t)first_log(spaces, earlier) + 1);
}

uint32_t spaces_of_log(const Spaces *spaces, uint32_t log, uint32_t version) {
  return (uint32_t)map_get(&spaces->log_numbers, (uint64_t)version << 32 | first_log(spaces, log)) - 1;
}

uint32_t spaces_of_ancestor(const Spaces *spaces, uint32_t log, uint32_t version) {
  uint32_t space = PROFILE_NONE;
  while (space == PROFILE_NONE && (log = spaces_parent_log(spaces, first_log(spaces, log))) != RAW_NO_LOG)
    space = spaces_of_log(spaces, log, version);
  return space;
}

static uint32_t require_generated(Spaces *spaces, uint32_t log, uint32_t version) {
  if (spaces_of_log(spaces, log, version) != PROFILE_NONE) return spaces_of_log(spaces, log, version);
  log = first_log(spaces, log);
  VECTOR_PUSH(&spaces->all, (Space){.kind = MODULE_GENERATED,
                                    .path = "[generated]",
                                    .has_pieces = true,
                                    .log = log,
                                    .version = version,
                                    .parent = PROFILE_NONE});
  map_put(&spaces->log_numbers, (uint64_t)version << 32 | log, spaces->all.count);
  return (uint32_t)spaces->all.count - 1;
}

void spaces_add_name(Spaces *spaces, uint32_t log, const RawCodeName *name) {
  uint32_t space = require_generated(spaces, log, (uint32_t)name->version);
  perf_map_add(&spaces->all.items[space].names, (NamedRange){name->start, name->end, name->name});
}

// NULL if there is none.
static const SpaceMapping *find_mapping(Spaces *spaces, uint32_t log, uint32_t mapping) {
  for (uint32_t owner = log; owner != RAW_NO_LOG; owner = spaces_parent_log(spaces, owner)) {
    uint64_t number = map_get(&spaces->mapping_numbers, mapping_key(spaces, owner, mapping));
    if (number && owner != log) map_put(&spaces->mapping_numbers, mapping_key(spaces, log, mapping), number);
    if (number) return &spaces->mappings.items[number - 1];
  }
  return NULL;
}

bool spaces_know_mapping(Spaces *spaces, uint32_t log, uint32_t mapping) { return find_mapping(spaces, log, mapping); }

bool spaces_locate_in_file(Spaces *spaces, uint32_t log, uint32_t mapping, TargetAddress address, Location *location) {
  const SpaceMapping *found = find_mapping(spaces, log, mapping);
  if (!found || found->space == PROFILE_NONE) return false;
  *location = (Location){address + found->bias, found->space};
  return true;
}

bool spaces_locate(Spaces *spaces, uint32_t log, uint32_t mapping, TargetAddress address, Location *location) {
  if (spaces_locate_in_file(spaces, log, mapping, address, location)) {
    spaces->all.items[location->space].has_pieces = true;
    return true;
  }
  const SpaceMapping *found = find_mapping(spaces, log, mapping);
  *location = (Location){address, require_generated(spaces, log, found ? found->version : 0)};
  return found || !mapping;
}

static void drop_binary(Space *space) {
  binary_close(space->binary);
  space->binary = NULL;
  space->kind = MODULE_MISSING;
  space->generation++;
}

static bool binary_has_piece(const Binary *binary, const Piece *piece) {
  ElfAddress address;
  size_t available;
  if (!binary_offset_to_address(binary, piece->position, &address)) return false;
  const uint8_t *bytes = binary_bytes_at(binary, address, &available);
  return bytes && available >= piece->size && memcmp(bytes, piece->bytes, piece->size) == 0;
}

void spaces_settle(Spaces *spaces, const Pieces *pieces, Warnings *warnings) {
  VECTOR_EACH(space, &spaces->all) {
    if (!space->has_pieces || !was_overwritten(space)) continue;
    drop_binary(space);
    open_file(spaces, space);
  }
  VECTOR_EACH(space, &spaces->all) {
    space->ran |= space->has_probes;
    if (space->has_probes && space->binary &&
        (space->recorded.size != space->opened.size || space->recorded.mtime_ns != space->opened.mtime_ns))
      drop_binary(space);
  }
  VECTOR_EACH(piece, &pieces->all) {
    if (!piece->ran) continue;
    Space *space = &spaces->all.items[piece->space];
    space->ran = true;
    if (space->binary && !same_identity(&space->recorded, &space->opened) && !binary_has_piece(space->binary, piece))
      drop_binary(space);
  }
  VECTOR_EACH(space, &spaces->all) {
    if (!space->ran || space->kind != MODULE_MISSING) continue;
    warnings_list(
        warnings, space->path,
        "was changed, removed or unreadable after it ran, so its code is counted but has no names or lines",
        "were changed, removed or unreadable after they ran, so their code is counted but has no names or lines");
  }
}

void spaces_warn_of_debug_files(const Spaces *spaces, Warnings *warnings) {
  VECTOR_EACH(space, &spaces->all) {
    const char *missing = space->ran && space->binary ? binary_missing_debug_file(space->binary) : NULL;
    if (!missing || binary_path_is_system(space->path)) continue;
    char *text = memory_format(
        "%s lacks inlined calls, because its debug file %s is missing or of another build; name its folder, or that "
        "of a .dwp package, with --debug-dir",
        basename(space->path), missing);
    warnings_add(warnings, text);
    free(text);
  }
}

void spaces_free(Spaces *spaces) {
  VECTOR_EACH(space, &spaces->all) {
    binary_close(space->binary);
    perf_map_free(&space->names);
  }
  VECTOR_FREE(&spaces->all);
  VECTOR_FREE(&spaces->mappings);
  map_free(&spaces->mapping_numbers);
  map_free(&spaces->file_numbers);
  map_free(&spaces->log_numbers);
  map_free(&spaces->first_logs);
  arena_free(&spaces->arena);
}
