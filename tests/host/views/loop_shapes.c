// Loops whose counts follow from main's arguments. Each is on a line that names it in a comment.
#define KEPT __attribute__((noipa))
#define CASES(base)       \
  case 0:                 \
    sink += (base);       \
    break;                \
  case 1:                 \
    sink ^= (base) + 1;   \
    break;                \
  case 2:                 \
    sink *= (base) + 3;   \
    break;                \
  case 3:                 \
    sink -= (base) + 7;   \
    break;                \
  case 4:                 \
    sink |= (base) + 9;   \
    break;                \
  case 5:                 \
    sink &= (base) + 100; \
    break;                \
  default:                \
    break;

static volatile unsigned sink;
static volatile int values[100];

KEPT static void nested(int outer, int middle, int inner) {
  for (int i = 0; i < outer; i++) {     // nested outer
    for (int j = 0; j < middle; j++) {  // nested middle
      for (int k = 0; k < inner; k++)   // nested inner
        sink += k;
      sink += j;
    }
    sink += i;  // nested end
  }
}

KEPT static void triangle(int size) {
  for (int i = 0; i < size; i++)         // triangle outer
    for (int j = 0; j < i; j++) sink++;  // triangle inner
}

KEPT static void bottom_tested(int count) {
  do {
    if (sink & 1) sink++;
  } while (--count);  // do while
}

KEPT static int search(int count, int wanted) {
  for (int i = 0; i < count; i++)  // search
    if (values[i] == wanted) return i;
  return -1;
}

KEPT static void idle_body(int count) {
  while (count--)  // idle
    if (values[0]) sink++;
}

KEPT static int more(int *left) { return (*left)--; }

KEPT static void call_in_test(int count) {
  while (more(&count)) sink++;  // call
}

KEPT static void one_switch(int count) {
  for (int i = 0; i < count; i++) {  // switch
    switch (i % 7) { CASES(1) }
  }
}

KEPT static void three_switches(int first, int second, int inner) {
  for (int i = 0; i < first; i++) {  // first switch
    switch (i % 7) { CASES(2) }
  }
  for (int i = 0; i < second; i++) {  // second switch
    switch (i % 8) { CASES(3) }
    for (int j = 0; j < inner; j++) {  // inner switch
      switch (j % 9) { CASES(4) }
    }
  }
}

KEPT static void recursive(volatile int depth, int width) {
  for (int i = 0; i < width; i++) {  // recursive
    if (depth) recursive(depth - 1, width);
    sink++;
  }
}

int main(void) {
  nested(3, 5, 7);
  nested(3, 5, 7);
  triangle(10);
  bottom_tested(9);
  values[41] = 1;
  search(100, 1);
  search(100, 2);
  idle_body(6);
  call_in_test(8);
  one_switch(50);
  three_switches(100, 37, 11);
  recursive(3, 3);
  return 0;
}
