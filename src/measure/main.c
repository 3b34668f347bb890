// census-engine.
#include "engine/start.h"

int main(int count, char **arguments) {
  (void)count;
  return engine_main(arguments);
}
