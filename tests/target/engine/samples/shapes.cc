// Virtual calls, destructors and an exception, with the unwinder inside the executable.
#include <cstdio>

namespace {
int destroyed;

struct Shape {
  virtual ~Shape() { destroyed++; }
  virtual int area(int size) const = 0;
};

struct Square : Shape {
  int area(int size) const override { return size * size; }
};

struct Triangle : Shape {
  int area(int size) const override { return size < 30 ? size * size / 2 : throw size; }
};

void add_areas(int &total) {
  Square square;
  Triangle triangle;
  const Shape *volatile shapes[] = {&square, &triangle};
  for (int size = 0; size < 100; size++) total += shapes[size % 3 == 0]->area(size);
}
}  // namespace

int main() {
  int total = 0;
  try {
    add_areas(total);
  } catch (int size) {
    std::printf("%d %d %d\n", total, size, destroyed);
  }
}
