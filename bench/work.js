// Allocates, hashes, sorts, matches and parses for long enough to be compiled.
let seed = 1, sum = 0;
const random = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
for (let round = 0; round < 50; round++) {
  const counts = new Map();
  for (let i = 0; i < 100000; i++) {
    const word = `w${random(20000)}`;
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  const rows = JSON.parse(JSON.stringify([...counts].map(([word, count]) => ({ word, count }))));
  rows.sort((a, b) => b.count - a.count);
  for (const row of rows) if (/[13]7/.test(row.word)) sum = (31 * sum + row.count) % 1000003;
}
console.log(sum);
