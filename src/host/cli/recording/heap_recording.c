// Turns --heap and --allocator into what the recorder needs.
#include "cli/recording/heap_recording.h"

const Option allocator_options[] = {
    {"allocator", 0, OPTION_WORDS, 0, .value = "SPEC", .traits = OPTION_KEPT,
     .help = "follow these too: my_alloc,my_free or 'pool_get(_,size),pool_put(_,pointer)'; an argument is size, "
             "count, pointer, alignment, out or _"},
    {0},
};

bool heap_recording_open(Allocators *allocators, const RecordingPlan *plan, const Words *named, const Words *debug_dirs,
                         Mailbox *mailbox, Error *err) {
  if (!plan->heap && !plan->has_tools) return true;  // a plug-in may turn out to want the heap
  *allocators = (Allocators){.where = {.debug_dirs = debug_dirs->items, .debug_dir_count = debug_dirs->count},
                             .keeps_calls = plan->trace};
  mailbox->topics[RAW_TOPIC_ALLOCATORS] = (MailboxTopic){allocators_answer, allocators};
  VECTOR_EACH(specification, named) {
    if (!allocators_add(allocators, *specification, err)) return false;
  }
  return true;
}

void heap_recording_conclude(const Allocators *allocators, Importer *importer) {
  VECTOR_EACH(named, &allocators->named) {
    if (named->has_matched) continue;
    char *text = memory_format("--allocator %s matches no function; was it inlined, or stripped?", named->name);
    import_add_gap(importer, ASPECT_ALLOCATIONS, text);
    free(text);
  }
}
