// The sum of sorted numbers. Before: in a list. After: in a vector.
#include <algorithm>
#include <cstdlib>
#include <list>
#include <vector>
int main() {
#ifdef AFTER
  std::vector<long> numbers(100000);
  std::generate(numbers.begin(), numbers.end(), random);
  std::sort(numbers.begin(), numbers.end());
#else
  std::list<long> numbers(100000);
  std::generate(numbers.begin(), numbers.end(), random);
  numbers.sort();
#endif
  long sum = 0;
  for (int lap = 0; lap < 30; lap++)
    for (long number : numbers) sum += number ^ lap;
  return sum == 1;
}
