// A generation is ready once it is packed and its tree has another, or its process is final.
#include "import/paths/backlog.h"

enum { LEAST_CELLS = 64 << 10, LEAST_GROWING_CELLS = 16 << 10 };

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
    } else if (generation->is_packed || (generation->is_last && !generation->is_guests)) {
      if (!generation->is_packed) trees_settle(trees, generation);
      VECTOR_PUSH(&backlog->ready, *index);
      backlog->cells += generation_cells(generation);
    }
  }
  backlog->waiting.count = kept;
}

Generation *backlog_next(Backlog *backlog, Trees *trees, const Tasks *tasks) {
  if (backlog->cells < LEAST_CELLS || backlog->taken == backlog->ready.count) sort_out(backlog, trees, tasks);
  if (backlog->cells < LEAST_CELLS || backlog->taken == backlog->ready.count) return NULL;
  return &trees->all.items[backlog->ready.items[backlog->taken++]];
}

Generation *backlog_growing(Backlog *backlog, Trees *trees) {
  if (backlog->growing && trees->all.items[backlog->growing - 1].is_merged) backlog->growing = 0;
  for (size_t i = backlog->waiting.count; !backlog->growing && i--;) {
    const Generation *generation = &trees->all.items[backlog->waiting.items[i]];
    if (generation->is_guests) continue;  // its log is not read once its host has ended
    if (generation->records.count || generation_cells(generation) < LEAST_GROWING_CELLS) continue;
    backlog->growing = backlog->waiting.items[i] + 1;
    backlog->cells += LEAST_CELLS;  // the order of the threads is lost already
  }
  Generation *generation = backlog->growing ? &trees->all.items[backlog->growing - 1] : NULL;
  return generation && !generation->records.count && !generation->root.count ? generation : NULL;
}

void backlog_free(Backlog *backlog) {
  map_free(&backlog->latest);
  VECTOR_FREE(&backlog->waiting);
  VECTOR_FREE(&backlog->ready);
}
