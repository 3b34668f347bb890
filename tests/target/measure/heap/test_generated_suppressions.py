"""The rules that Valgrind generates for a program's leaks suppress them all, and no others."""
import pytest

from measure.heap.heaped import FLAGS, PRELUDE

SOURCE = PRELUDE + """
    #include <dirent.h>
    #include <dlfcn.h>
    #include <map>
    #include <stdexcept>
    #include <string>
    #include <vector>
    void *volatile sink;
    #define LOSE(block) (sink = (void *)(block), sink = nullptr)
    FUNCTION void by_entries() {
      void *block;
      char *text;
      posix_memalign(&block, 64, 40), LOSE(block), block = nullptr;
      LOSE(reallocarray(nullptr, 3, 30));
      LOSE(reallocarray(malloc(1), 3, 30));
      LOSE(realloc(sink, 5));
      LOSE(realloc(malloc(1), 500));
      LOSE(valloc(100));
      LOSE(aligned_alloc(64, 64));
      LOSE(memalign(64, 65));
      LOSE(strdup("copy"));
      LOSE(strndup("copy", 2));
      LOSE(opendir("/"));
      LOSE(realpath("/", nullptr));
      asprintf(&text, "%d", 5), LOSE(text), text = nullptr;
      LOSE(new char[7]);
      LOSE(new (std::nothrow) int);
      LOSE(operator new(9, std::align_val_t(64)));
    }
    struct Holder { FUNCTION Holder() { LOSE(malloc(11)); } } before_main;
    FUNCTION void by_containers() {
      auto *numbers = new std::vector<int>(100);
      auto *names = new std::map<int, std::string>;
      (*names)[1] = std::string(100, 'x');
      numbers->push_back(1);
      LOSE(numbers), LOSE(names);
    }
    FUNCTION void by_cold_part() { try { throw 1; } catch (int) { LOSE(malloc(12)); } }
    FUNCTION void deep(int left) { if (left) deep(left - 1); else LOSE(malloc(13)); sink = nullptr; }
    FUNCTION void odd(int left);
    FUNCTION void even(int left) { if (left) odd(left - 1); else LOSE(malloc(14)); sink = nullptr; }
    FUNCTION void odd(int left) { even(left - 1); sink = nullptr; }
    FUNCTION void *tail() { return malloc(15); }
    FUNCTION void *in_thread(void *) { LOSE(malloc(16)); return nullptr; }
    FUNCTION void in_handler(int) { LOSE(malloc(17)); }
    FUNCTION void at_end() { LOSE(malloc(18)); }
    FUNCTION void unknown() { LOSE(malloc(1000)); }
    FUNCTION void wipe() { volatile char area[32768]; for (auto &byte : area) byte = 0; }
    int main(int count, char **) {
      pthread_t thread;
      by_entries(), by_containers(), by_cold_part(), deep(4), even(4), LOSE(tail());
      pthread_create(&thread, nullptr, in_thread, nullptr), pthread_join(thread, nullptr);
      signal(SIGUSR1, in_handler), raise(SIGUSR1), atexit(at_end);
      if (count > 1) unknown();
      wipe();
    }"""


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", "-s"]], ids=" ".join)
def test_what_valgrind_generates_matches(flags, census, build):
    program = build(SOURCE, *FLAGS, *flags, language="cc")
    output = census.native("valgrind", "-q", "--leak-check=full", "--gen-suppressions=all", "--num-callers=30",
                           "--show-leak-kinds=definite,indirect,possible", program).stderr
    (census.folder / "rules").write_text("".join(line + "\n" for line in output.splitlines() if line[:2] != "=="))
    census.record(program, "more", flags=["--heap"])
    heap = census.json("heap", "--leaks", "--suppressions", "rules")
    left = [(row["lost_bytes"], row["path"]) for row in heap["rows"] if row["lost_bytes"]]
    assert [size for size, _ in left] == ([] if "-s" in flags else [1000]), left  # stripped frames are all alike
    assert heap["totals"]["suppressed_bytes"] > 30000
    assert not [text for text in heap["warnings"] if "match" in text]
