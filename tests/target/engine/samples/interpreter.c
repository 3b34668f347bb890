// Jump tables, computed gotos and calls through pointers.
#include <stdio.h>

static long twice(long value) { return value * 2; }
static long halve(long value) { return value / 2; }
static long (*volatile builtins[])(long) = {twice, halve};

static long by_switch(const volatile char *code, long value) {
  for (;; code++) switch (*code) {
      case 0:
        return value;
      case 1:
        value += 7;
        break;
      case 2:
        value ^= 0x55;
        break;
      case 3:
        value = builtins[value & 1](value);
        break;
      case 4:
        value %= 1009;
        break;
      case 5:
        code += value & 1;
        break;
      default:
        value = -value;
    }
}

static long by_goto(const volatile char *code, long value) {
  static const void *const labels[] = {&&stop, &&add, &&shift, &&add, &&shift, &&add, &&shift};
add:
  value += 3;
  goto *labels[(int)*code++];
shift:
  value >>= 1;
  goto *labels[(int)*code++];
stop:
  return value;
}

int main(void) {
  const char code[] = {1, 3, 5, 2, 6, 3, 4, 5, 1, 2, 0};
  long value = 0;
  for (int i = 0; i < 40; i++) value = by_goto(code, by_switch(code, value + i));
  printf("%ld\n", value);
  return 0;
}
