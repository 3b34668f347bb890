#!/usr/bin/python3
"""Write the workloads' seeded input files into the folder given."""
import random
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def text(rng: random.Random, size: int) -> str:
    words = ["".join(rng.choices("etaoinshrdlucmfwypvb", k=rng.randint(2, 10))) for _ in range(20000)]
    weights = [1 / (rank + 1) for rank in range(len(words))]
    picked = rng.choices(words, weights, k=size // 7)
    return "\n".join(" ".join(picked[i:i + 12]) for i in range(0, len(picked), 12)) + "\n"


def c_source(rng: random.Random, functions: int) -> str:
    out = ["struct s { long a[8]; double d; struct s *next; };"]
    for f in range(functions):
        out.append(f"long f{f}(struct s *p, long n) {{ long r = {f};")
        for _ in range(6):
            k, m = rng.randrange(8), rng.randrange(2, 99)
            out.append(rng.choice([
                f"for (long i = 0; i < n; i++) r += p->a[(i + {k}) & 7] * {m} ^ (r >> 3);",
                f"switch (r % 5) {{ case 0: r += {m}; break; case 1: r *= p->a[{k}]; break; case 3: p->d += r; }}",
                f"for (struct s *q = p; q; q = q->next) if (q->a[{k}] > {m}) r += (long)(q->d / {m});",
                f"if (r & {m}) r += f{rng.randrange(f + 1)}(p->next, n - 1);",
            ]))
        out.append("return r; }")
    return "\n".join(out) + "\n"


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    rng = random.Random(1)
    body = text(rng, 16_000_000)
    (folder / "text16").write_text(body)
    (folder / "text3").write_text(body[:3_000_000])
    (folder / "unit.c").write_text(c_source(rng, 400))
    subprocess.run(["g++", "-O2", "-g", HERE / "objects.cc", "-o", folder / "objects"], check=True)
    subprocess.run(["gcc", "-O3", "-g", "-mavx2", "-mfma", HERE / "stencil.c", "-o", folder / "stencil"], check=True)


if __name__ == "__main__":
    main()
