// C++ exceptions find their handlers through real return addresses, running
// every destructor on the way, also when rethrown or carried to another thread.
#include <stdio.h>
#include <exception>
#include <stdexcept>
#include <thread>
#include <vector>

#include "check.h"

static int destroyed;

struct Guard {
  ~Guard() { destroyed++; }
};

__attribute__((noinline, noipa)) static void dive(int depth) {
  Guard guard;
  if (depth == 0) throw std::runtime_error("bottom");
  dive(depth - 1);
}

__attribute__((noinline, noipa)) static void rethrow_midway() {
  try {
    dive(4);
  } catch (...) {
    Guard guard;
    throw;
  }
}

struct CatchesWhileUnwinding {
  ~CatchesWhileUnwinding() {
    try {
      dive(0);
    } catch (const std::exception &) {
    }
  }
};

int main() {
  int caught = 0;
  for (int i = 0; i < 300; i++) {
    try {
      CatchesWhileUnwinding nested;
      rethrow_midway();
    } catch (const std::runtime_error &) {
      caught++;
    }
  }
  check("caught after rethrow", caught == 300);
  check("destructors ran", destroyed == 300 * 7);

  std::exception_ptr carried;
  std::thread([&] {
    try {
      (void)std::vector<int>().at(1);
    } catch (...) {
      carried = std::current_exception();
    }
  }).join();
  try {
    std::rethrow_exception(carried);
  } catch (const std::out_of_range &) {
    check("thrown by the library in another thread", true);
  }
  return failures != 0;
}
