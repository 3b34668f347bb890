// Turns --heap and --allocator into what the recorder needs.
#include "cli/recording/heap_recording.h"

const Option heap_options[] = {
    {"heap", 0, OPTION_FLAG, offsetof(HeapOptions, heap),
     .help = "allocations, the peak and leaks, for `census heap`; with --trace, each call of an allocator too; it "
             "overrides --flat"},
    {"allocator", 0, OPTION_WORDS, offsetof(HeapOptions, allocators), .value = "SPEC",
     .help = "follow these too: my_alloc,my_free or 'pool_get(_,size),pool_put(_,pointer)'; an argument is size, "
             "count, pointer, alignment, out or _"},
    {0},
};

bool heap_recording_open(HeapRecording *recording, const HeapOptions *options, bool keeps_calls,
                         const Words *debug_dirs, Mailbox *mailbox, Error *err) {
  *recording = (HeapRecording){0};
  bool is_asked_for = options->heap || options->allocators.count;
  if (!is_asked_for && !options->on_demand) return true;
  recording->allocators = (Allocators){.where = {.debug_dirs = debug_dirs->items, .debug_dir_count = debug_dirs->count},
                                       .keeps_calls = keeps_calls};
  mailbox->topics[RAW_TOPIC_ALLOCATORS] = (MailboxTopic){allocators_answer, &recording->allocators};
  if (!is_asked_for) return true;
  recording->raw_options = RAW_OPTION_PATHS | RAW_OPTION_HEAP | (keeps_calls ? RAW_OPTION_HEAP_CALLS : 0);
  VECTOR_PUSH(&recording->words, "--heap");
  VECTOR_EACH(specification, &options->allocators) {
    if (!allocators_add(&recording->allocators, *specification, err)) return false;
    char *word = memory_format("--allocator=%s", *specification);
    VECTOR_PUSH(&recording->words, arena_string(&recording->allocators.arena, word));
    free(word);
  }
  return true;
}

void heap_recording_conclude(const HeapRecording *recording, Importer *importer) {
  const Allocators *allocators = &recording->allocators;
  VECTOR_EACH(named, &allocators->named) {
    if (named->has_matched) continue;
    char *text = memory_format("--allocator %s matches no function; was it inlined, or stripped?", named->name);
    import_add_gap(importer, ASPECT_ALLOCATIONS, text);
    free(text);
  }
}

void heap_recording_close(HeapRecording *recording) {
  VECTOR_FREE(&recording->words);
  allocators_free(&recording->allocators);
}
