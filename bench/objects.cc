// Virtual calls, small allocations and standard containers.
#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <vector>

struct Expr {
  virtual ~Expr() = default;
  virtual long eval(long x) const = 0;
};
struct Leaf : Expr {
  long k;
  explicit Leaf(long k) : k(k) {}
  long eval(long x) const override { return x ^ k; }
};
struct Pair : Expr {
  std::unique_ptr<Expr> l, r;
};
struct Add : Pair {
  long eval(long x) const override { return (l->eval(x) + r->eval(x)) & 0xffffff; }
};
struct Max : Pair {
  long eval(long x) const override { return std::max(l->eval(x), r->eval(x)); }
};

static unsigned long state = 1;
static unsigned long next() { return (state = state * 6364136223846793005UL + 1) >> 40; }

static std::unique_ptr<Expr> grow(int depth) {
  if (depth == 0) return std::make_unique<Leaf>(next());
  std::unique_ptr<Pair> p;
  if (next() & 1)
    p = std::make_unique<Add>();
  else
    p = std::make_unique<Max>();
  p->l = grow(depth - 1);
  p->r = grow(depth - 1);
  return p;
}

int main() {
  long sum = 0;
  for (int round = 0; round < 150; round++) {
    auto tree = grow(12);
    for (int x = 0; x < 20; x++) sum += tree->eval(x);
    std::map<std::string, long> index;
    for (int i = 0; i < 10000; i++) index["a key long enough " + std::to_string(next() % 5000)] += i;
    std::vector<long> values;
    for (auto &entry : index) values.push_back(entry.second);
    std::sort(values.begin(), values.end());
    sum += values[values.size() / 2];
  }
  std::printf("%ld\n", sum);
}
