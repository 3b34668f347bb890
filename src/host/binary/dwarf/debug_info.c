// Opens a binary's DWARF, and the supplementary file that it refers to.
#include "binary/dwarf/debug_info.h"

static void open_file(DebugFile *debug) {
  debug->sections = sections_read(debug->sections.file, false);
  debug_file_open(debug);
}

static void open_files(void *argument) {
  DebugInfo *info = argument;
  if (info->own.sections.file) open_file(&info->own);
  if (info->own.dwarf && info->shared.sections.file->path) open_file(&info->shared);
  if (info->shared.dwarf) dwarf_setalt(info->own.dwarf, info->shared.dwarf);
}

static void start_opening(Binary *binary, bool in_background) {
  DebugInfo *info = binary->debug_info = memory_zeroed(1, sizeof *info);
  info->own.sections.file = binary_dwarf_file(binary);
  info->shared.sections.file = &binary->shared_debug_file;
  info->split = (SplitUnits){.binary = binary, .skeletons = &info->own};
  elf_version(EV_CURRENT);
  job_start(&info->opening, open_files, info, in_background);
}

void binary_read_ahead(Binary *binary) {
  const ElfFile *file = binary_dwarf_file(binary);
  if (file && !binary->debug_info && !binary->cache.stored.size && sections_are_packed(file))
    start_opening(binary, true);
}

DebugInfo *debug_info_of(Binary *binary) {
  if (!binary->debug_info) start_opening(binary, false);
  DebugInfo *info = binary->debug_info;
  if (!info->is_open) job_finish(&info->opening);
  info->is_open = true;
  return info->own.dwarf ? info : NULL;
}

void debug_info_load_locations(DebugInfo *info) {
  if (!info->has_locations) sections_load_locations(&info->own.sections);
  info->has_locations = true;
}

static void close_file(DebugFile *debug) {
  debug_file_close(debug);
  sections_free(&debug->sections);
}

void debug_info_close(DebugInfo *info) {
  if (!info) return;
  if (!info->is_open && info->opening.has_thread) job_finish(&info->opening);
  split_units_free(&info->split);
  close_file(&info->own);
  close_file(&info->shared);
  map_free(&info->file_tables);
  map_free(&info->functions);
  free(info);
}
