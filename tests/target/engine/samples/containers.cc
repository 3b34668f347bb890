// Templates, lambdas and the standard containers.
#include <algorithm>
#include <cstdio>
#include <map>
#include <vector>

int main() {
  std::map<int, int> histogram;
  std::vector<int> values(24);
  std::generate(values.begin(), values.end(), [state = 1]() mutable { return state = state * 17 % 101; });
  std::sort(values.begin(), values.end(), [](int a, int b) { return a > b; });
  for (int value : values) histogram[value % 7] += value;
  std::printf("%d %d\n", values[3], histogram.begin()->second);
}
