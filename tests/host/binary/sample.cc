// Inlined calls, a cold part, a template and an ABI tag. The tests know its line numbers.
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

namespace ns {

inline int square(int value) { return value * value; }
__attribute__((noinline)) int cube(int value) { return square(value) * value; }

__attribute__((noinline)) size_t load(const char *name) {
  std::vector<size_t> sizes(std::strlen(name), 1);
  if (sizes.empty()) throw std::runtime_error("empty");
  return sizes[sizes.size() / 2];
}

template <typename Number>
__attribute__((noinline)) Number twice(Number value) {
  return 2 * value;
}

__attribute__((noinline, visibility("protected"))) std::string label(int value) { return std::to_string(value); }

}  // namespace ns

// NOLINTNEXTLINE(bugprone-exception-escape): the throw is there to make a cold part.
int main(int argc, char **argv) { return ns::cube(argc) + ns::load(argv[0]) + ns::twice<long>(ns::label(argc).size()); }
