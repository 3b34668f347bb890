// A generation is ready once it is packed, and it is known whether its tree has another.
#include "import/paths/backlog.h"

enum { LEAST_BYTES = 512 << 10 };

static void sort_out(Backlog *backlog, Trees *trees, const Tasks *tasks) {
  for (; backlog->seen < trees->all.count; backlog->seen++) {
    map_put(&backlog->latest, trees->all.items[backlog->seen].of.tree, backlog->seen + 1);
    VECTOR_PUSH(&backlog->waiting, (uint32_t)backlog->seen);
  }
  size_t kept = 0;
  VECTOR_EACH(index, &backlog->waiting) {
    Generation *generation = &trees->all.items[*index];
    const Process *process = tasks_process_of_thread(tasks, generation->of.thread);
    generation->is_last = map_get(&backlog->latest, generation->of.tree) == *index + 1;
    if (generation->is_last && !(process && process->is_final)) {
      backlog->waiting.items[kept++] = *index;
    } else if (generation->is_packed) {
      VECTOR_PUSH(&backlog->ready, *index);
      backlog->bytes += generation_bytes(generation);
    }
  }
  backlog->waiting.count = kept;
}

Generation *backlog_next(Backlog *backlog, Trees *trees, const Tasks *tasks) {
  if (backlog->bytes < LEAST_BYTES || backlog->taken == backlog->ready.count) sort_out(backlog, trees, tasks);
  if (backlog->bytes < LEAST_BYTES || backlog->taken == backlog->ready.count) return NULL;
  return &trees->all.items[backlog->ready.items[backlog->taken++]];
}

void backlog_free(Backlog *backlog) {
  map_free(&backlog->latest);
  VECTOR_FREE(&backlog->waiting);
  VECTOR_FREE(&backlog->ready);
}
