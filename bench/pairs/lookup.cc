// Random lookups among 50,000 keys. Before: in a tree. After: in a hash table.
#include <map>
#include <unordered_map>
int main() {
#ifdef AFTER
  std::unordered_map<unsigned, unsigned> counts;
#else
  std::map<unsigned, unsigned> counts;
#endif
  unsigned long key = 1;
  for (int i = 0; i < 600000; i++) counts[((key = key * 6364136223846793005u + 1) >> 33) % 50000]++;
  return counts.size() == 1;
}
