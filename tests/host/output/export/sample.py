"""One program with all that trips a format: hostile names, two functions of one name, recursion and a huge count."""
from collections import Counter

from harness import ROOT, Census, run

# The name that each function is given, and the same as text.
NAMES = {
    "markup": (b"</script><b x='1'>&amp;\"q\"", "</script><b x='1'>&amp;\"q\""),
    "separators": (b"a;b,c, d#e\\N\\", "a;b,c, d#e\\N\\"),
    "lines": (b"one\nfn=two\r\x1b[2J", "one\\nfn=two\\x0d\\x1b[2J"),
    "formula": (b"=1+\xff\xc3 42", "=1+\\xff\\xc3 42"),
    "numbered": (b"(1) caf\xc3\xa9\xef\xbf\xbf", "(1) caf\xe9\uffff"),
}
SHOWN = [text for _, text in NAMES.values()]
FOLDER = "a, b;\"c\" <d>&"
HUGE = 64 * 68_000_000 + 1
assert HUGE > 2**32

MAIN = r"""
#include <pthread.h>
#include <signal.h>
#include "spin.h"
void other(void);
void huge(long laps);
FUNCTION(huge, "1: .rept 62; nop; .endr; dec %rdi; jnz 1b; ret");
volatile int sink;
KEEP static void twin(void) { spin(100); }
KEEP void markup(void) { spin(11); }
KEEP void separators(void) { spin(12); }
KEEP void lines(void) { spin(13); }
KEEP void formula(void) { spin(14); }
KEEP void numbered(void) { spin(15); }
KEEP void descend(int depth) {
  if (depth) descend(depth - 1);  // recurses
  spin(20);
}
void pong(int depth);
KEEP void ping(int depth) { if (depth) pong(depth - 1); spin(30); }
KEEP void pong(int depth) { ping(depth); spin(40); }
static inline __attribute__((always_inline)) void wrap(void) { spin(50); }  // in wrap
KEEP void handler(int number) { spin(60); }
KEEP void *worker(void *unused) { spin(70); return unused; }
KEEP void unrun(int value) {
  if (value) sink = 1;  // never reached
}
int main(int argc, char **argv) {
  for (int i = 0; i < 3; i++)
    twin();  // calls twin
  other();
  markup(), separators(), lines(), formula(), numbered();
  descend(4);
  ping(2);
  wrap();  // calls wrap
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
  pthread_t thread;
  pthread_create(&thread, NULL, worker, NULL);
  pthread_join(thread, NULL);
  if (argc > 99)  // one way
    unrun(argc);
  huge(68000000);
}
"""
OTHER = "void spin(int laps);\nstatic void twin(void) { spin(200); }\nvoid other(void) { twin(); }\n"


def build_sample(census):
    folder = census.folder / FOLDER
    folder.mkdir()
    (folder / "main.c").write_text(MAIN)
    (folder / "other.c").write_text(OTHER)
    program = folder / "sample"
    run("gcc", "-g", "-pthread", "-I", ROOT / "tests/target/measure", folder / "main.c", folder / "other.c",
        "-o", program)
    renamings = [word for old, (new, _) in NAMES.items() for word in ("--redefine-sym", old.encode() + b"=" + new)]
    run("objcopy", *renamings, program)
    return program


def record_sample(folder):
    census = Census(folder)
    census.program = build_sample(census)
    census.record(census.program, b"an\nargument\xff\"")
    census.total = census.json("report")["totals"]["instructions"]
    return census


def line_of(text):
    return next(number for number, line in enumerate(MAIN.splitlines(), 1) if text in line)


def summed(pairs):
    sums = Counter()
    for key, value in pairs:
        sums[key] += value
    return +sums


def export(census, format, *options, warning=None):
    """Exports to a file, and returns its path. Standard error has the warning, or at most the one on inlined code."""
    path = census.folder / f"export.{format}"
    stderr = census.run("export", "--format", format, "-o", path, *options).stderr
    assert warning in stderr if warning else all("note: inlined costs" in line for line in stderr.splitlines())
    return path


def read(*command, **options):
    """The output of a reader, which must have no complaint. lcov 2 has two about keeping to what lcov 1 reads."""
    result = run(*command, **options)
    usual = "RC option 'lcov_branch_coverage' is deprecated", "Function begin/end line", "to suppress this warning"
    assert not [line for line in result.stderr.splitlines() if not any(words in line for words in usual)]
    return result.stdout
