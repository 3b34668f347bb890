// A program whose costs are set by arguments of the form NAME=NUMBER, for the tests of diff, check and store.
#include <census/markers.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

// Runs exactly 2 * laps instructions, besides a fixed few.
#define SPIN(laps) __asm__ volatile("mov %0, %%rcx; 1: dec %%rcx; jnz 1b" : : "r"(laps) : "rcx", "cc")

static char **words;
static char buffer[1 << 16];
void *volatile kept;

// Unlike with atol, numbers of one length cost the same.
static long number(const char *digits) {
  long value = 0;
  for (; *digits; digits++) value = 10 * value + *digits - '0';
  return value;
}

static long setting(const char *name, long usual) {
  for (char **word = words; *word; word++)
    if (strncmp(*word, name, strlen(name)) == 0) return number(*word + strlen(name));
  return usual;
}

void shared(long laps) {
  SPIN(laps);  // in shared
}

void parse(long own, long below) {
  SPIN(own);  // in parse
  shared(below);
}

void render(long own, long below) {
  SPIN(own);  // in render
  shared(below);
}

void tiny(void) {}

void call_often(long calls) {
  for (long i = 0; i < calls; i++) tiny();  // the calls
}

void allocate(long blocks, long size) {
  for (long i = 0; i < blocks; i++) kept = malloc(size);  // the allocations
}

void fill(long size) {
  char *at = buffer;
  __asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(0) : "memory");  // the repetitions
}

void unused(void) {}

int main(int argc, char **argv) {
  words = argv + (argc > 0);
  long laps[] = {setting("parse=", 100000), setting("below_parse=", 100000), setting("render=", 200000),
                 setting("below_render=", 100000)};
  parse(laps[0], laps[1]);
  CENSUS_REGION_BEGIN("drawing");
  render(laps[2], laps[3]);
  CENSUS_REGION_END();
  call_often(setting("calls=", 100));
  allocate(setting("blocks=", 10), setting("size=", 1000));
  fill(setting("fill=", 1000));
  int signal = (int)setting("signal=", 0);
  if (signal) raise(signal);
  return (int)setting("status=", 0);
}
