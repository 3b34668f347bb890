// A filter's state settles. Before: on a normal number. After: on a subnormal one.
#ifdef AFTER
volatile double input = 1e-310;
#else
volatile double input = 1e-3;
#endif
int main(void) {
  double state = 0;
  for (int i = 0; i < 20000000; i++) state = state * 0.99 + input;
  return state < 0;
}
