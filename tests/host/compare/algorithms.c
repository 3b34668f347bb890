// Algorithms whose orders of growth are known. Usage: algorithms SORT SIZE ...
#include <stdlib.h>
#include <string.h>

enum { MOST = 4096, SIDE = 64 };

static int values[MOST], spare[MOST];
static double left[SIDE][SIDE], right[SIDE][SIDE], product[SIDE][SIDE];
static volatile long sink;

__attribute__((noipa)) static void shuffle(int count) {
  unsigned seed = 1;
  for (int i = 0; i < count; i++) values[i] = (int)((seed = seed * 1103515245 + 12345) >> 8);
}

__attribute__((noipa)) int linear_search(const int *items, int count, int wanted) {
  for (int i = 0; i < count; i++)
    if (items[i] == wanted) return i;
  return -1;
}

__attribute__((noipa)) void merge_sort(int *items, int count) {
  if (count < 2) return;
  int half = count / 2;
  merge_sort(items, half);
  merge_sort(items + half, count - half);
  for (int i = 0, a = 0, b = half; i < count; i++)
    spare[i] = b == count || (a < half && items[a] <= items[b]) ? items[a++] : items[b++];
  memcpy(items, spare, count * sizeof *items);
}

__attribute__((noipa)) void bubble_sort(int *items, int count) {
  for (int end = count; end > 1; end--)
    for (int i = 1; i < end; i++)
      if (items[i - 1] > items[i]) {
        int larger = items[i - 1];
        items[i - 1] = items[i];
        items[i] = larger;
      }
}

__attribute__((noipa)) void matrix_product(int side) {
  for (int i = 0; i < side; i++)
    for (int j = 0; j < side; j++)
      for (int k = 0; k < side; k++) product[i][j] += left[i][k] * right[k][j];
}

__attribute__((noipa)) void constant_work(int count) { sink = count; }

__attribute__((noipa)) void chosen_sort(const char *kind, int count) {
  (kind[0] == 'm' ? merge_sort : bubble_sort)(values, count);
}

int main(int argc, char **argv) {
  for (int i = 2; i < argc; i++) {
    int size = atoi(argv[i]), count = 32 * size;
    constant_work(count);
    shuffle(count);
    sink = linear_search(values, count, -1);
    merge_sort(values, count);
    shuffle(count);
    bubble_sort(values, count);
    shuffle(count);
    chosen_sort(argv[1], count);
    matrix_product(size);
  }
  return 0;
}
