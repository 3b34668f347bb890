// A second unit for sample.cc, with much inlined code.
#include <algorithm>

void sort_numbers(int *numbers, long count) {
  std::sort(numbers, numbers + count, [](int a, int b) { return a % 100 < b % 100; });
}
