// DynamoRIO's drcov log, version 2, which Lighthouse and other disassembler plug-ins read: the blocks that ran.
#include <inttypes.h>

#include "export/formats.h"
#include "profile/twins.h"
#include "query/listing.h"

// As the file has it.
typedef struct {
  uint32_t offset;  // from the module's base
  uint16_t size;
  uint16_t module;
} BlockEntry;

typedef struct {
  const Profile *profile;
  VECTOR(uint32_t) modules;  // those that have blocks
  VECTOR(BlockEntry) blocks;
  size_t left_out;
} Log;

static void add_block(Log *log, uint32_t index, uint64_t address, uint64_t size) {
  const ProfileModule *module = &log->profile->modules.items[index];
  bool is_new = !log->modules.count || log->modules.items[log->modules.count - 1] != index;
  if (address >= module->end_address || address - module->start_address + size > UINT32_MAX ||
      log->modules.count + is_new > UINT16_MAX) {
    log->left_out++;
    return;
  }
  if (is_new) VECTOR_PUSH(&log->modules, index);
  VECTOR_PUSH(&log->blocks, (BlockEntry){(uint32_t)(address - module->start_address), (uint16_t)size,
                                         (uint16_t)(log->modules.count - 1)});
}

// A block too long for an entry is split between instructions.
static void add_function(Log *log, const Listing *listing) {
  uint32_t module = log->profile->functions.items[listing->function].module;
  for (uint32_t block = 0; block < listing->blocks.count; block++) {
    const ListedInstruction *first = listing_first(listing, block), *last = listing_last(listing, block);
    for (const ListedInstruction *at = first; at <= last && at->executions; at++) {
      uint64_t size = at->address + at->length - first->address;
      if (at < last && size + at[1].length <= UINT16_MAX) continue;
      add_block(log, module, first->address, size);
      first = at + 1;
    }
  }
}

static void add_module_table(Text *text, const Log *log) {
  text_add_format(text, "Module Table: version 2, count %zu\nColumns: id, base, end, entry, path\n",
                  log->modules.count);
  for (size_t i = 0; i < log->modules.count; i++) {
    const ProfileModule *module = &log->profile->modules.items[log->modules.items[i]];
    text_add_format(text, "%zu, 0x%016" PRIx64 ", 0x%016" PRIx64 ", 0x%016" PRIx64 ", ", i, module->start_address,
                    module->end_address, module->entry_address);
    size_t start = text->count;
    text_add_escaped(text, module->path);
    for (size_t at = start; at < text->count; at++)  // readers split a row at ", "
      if (text->items[at] == ' ' && text->items[at - 1] == ',') text->items[at] = '_';
    text_add(text, "\n");
  }
}

bool export_drcov(Export *export, Error *err) {
  (void)err;
  const Profile *profile = export->profile;
  Log log = {.profile = profile};
  Listing listing = listing_new(profile, &export->query.selection);
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    bool may_have_run = profile->functions.items[i].block_count || listing.next_part[i] != PROFILE_NONE;
    if (!export->query.selection.functions[i] || listing_is_part(profile, i) || !may_have_run ||
        function_is_twin(profile, i))
      continue;
    listing_load(&listing, i);
    add_function(&log, &listing);
  }
  listing_free(&listing);
  if (log.left_out) table_note(export->notes, "%zu blocks are in no ELF file, and are left out", log.left_out);
  text_add(&export->text, "DRCOV VERSION: 2\nDRCOV FLAVOR: drcov-64\n");
  add_module_table(&export->text, &log);
  text_add_format(&export->text, "BB Table: %zu bbs\n", log.blocks.count);
  text_add_bytes(&export->text, (const char *)log.blocks.items, log.blocks.count * sizeof(BlockEntry));
  VECTOR_FREE(&log.blocks);
  VECTOR_FREE(&log.modules);
  return true;
}
