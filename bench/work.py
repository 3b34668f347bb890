"""Interpreter dispatch, objects, dictionaries and C extension calls."""
import json
import re


class Point:
    def __init__(self, x: int, y: int) -> None:
        self.x, self.y = x, y

    def add(self, other: "Point") -> "Point":
        return Point(self.x + other.x, (self.y + other.y) % 1000)


total = Point(0, 0)
counts: dict[int, int] = {}
for i in range(2_000_000):
    total = total.add(Point(i & 7, i))
    counts[total.y] = counts.get(total.y, 0) + 1
blob = json.dumps([{"id": i, "name": f"item{i}"} for i in range(200_000)])
print(total.x, len(counts), len(json.loads(blob)), len(re.findall(r"m\d+5", blob)))
