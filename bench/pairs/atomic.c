// A histogram. Before: plain additions. After: atomic ones.
static long counts[256];
int main(void) {
  for (unsigned i = 0; i < 20000000; i++) {
#ifdef AFTER
    __atomic_fetch_add(&counts[i * 37 % 256], 1, __ATOMIC_SEQ_CST);
#else
    counts[i * 37 % 256]++;
#endif
  }
  return counts[3] == 1;
}
