"""Generated code is charged to itself, however it is entered and wherever it lies."""
import pytest

from engine.counted import both_thresholds
from measure.pathed import build_with_spin, ending_in, functions, paths, spun

PRELUDE = r"""
    #include <stdio.h>
    #include <string.h>
    #include <sys/mman.h>
    static char *page_at(unsigned long address) {
      return mmap((void *)address, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED_NOREPLACE : 0), -1, 0);
    }
    static inline void *put(char *place, const char *name, const char *code, int size) {
      char path[40];
      sprintf(path, "/tmp/perf-%d.map", getpid());
      FILE *map = fopen(path, "a");
      fprintf(map, "%lx %x %s\n", (long)place, size, name);
      fclose(map);
      map = fopen("map", "w");
      fputs(path, map);
      fclose(map);
      return memcpy(place, code, size);
    }
    #define PUT(place, name, code) put(place, name, code, sizeof code - 1)
    #define CALL_RSI "\x50\xff\xd6\x58\xc3"  // push rax; call rsi; pop rax; ret
    #define COUNT_DOWN "\xff\xcf\x75\xfc\xc3"  // dec edi; jnz; ret
    typedef void Code(long laps, void *callee, void *next);
"""


@pytest.fixture
def record(census, build):
    def record(text, env=None):
        census.record(build_with_spin(build, PRELUDE + text), env=env or {})
        if (census.folder / "map").exists():
            (census.folder / (census.folder / "map").read_text()).unlink()

    return record


def test_sites_that_share_their_low_bits_are_apart(census, record):
    record("""
        int main(void) {
          const unsigned long places[] = {0x200000010000, 0x200100010000, 0x200200000000};
          for (int i = 0; i < 3; i++) {
            Code *code = memcpy(page_at(places[i]), CALL_RSI, 5);
            for (int times = 0; times < 3 + 2 * i; times++) code(1, spin, 0);
          }
        }""")
    assert sorted((row["address"], row["calls"]) for row in census.json("callers", "^spin$")["rows"]) == [
        (0x200000010001, 3), (0x200100010001, 5), (0x200200000001, 7)]


@both_thresholds
def test_a_tail_call_from_a_module(census, record, env):
    record(r"""
        __asm__(".text; .type evaluate, @function; evaluate: jmp *%rdx; .size evaluate, .-evaluate");
        Code evaluate;
        int main(void) {
          void *script = PUT(page_at(0), "script", CALL_RSI);
          for (int i = 0; i < 20000; i++) evaluate(5, spin, script);
        }""", env)
    assert ending_in("spin", paths(census)) == {"main evaluate script spin": spun(5, 20000)}
    row = functions(census)["script"]
    assert (row["calls"], row["inclusive"]) == (20000, 4 * 20000 + spun(5, 20000)[1])


@both_thresholds
@pytest.mark.parametrize("jump", [r"\xff\xe2", r"\xeb\x3e", r"\x52\xc3"], ids=["indirect", "direct", "return"])
def test_a_jump_between_generated_functions(census, record, env, jump):
    record(f"""
        int main(void) {{
          char *page = page_at(0);
          Code *stub = PUT(page, "stub", "{jump}");
          void *method = PUT(page + 64, "method", COUNT_DOWN);
          for (int i = 0; i < 20000; i++) stub(10, 0, method);
        }}""", env)
    (path, (calls, instructions)), = ending_in("method", paths(census)).items()
    assert (path, instructions) == ("main stub method", 21 * 20000)
    assert calls == (0 if "c3" in jump else 20000)
    assert census.json("report")["warnings"] == []


def test_an_interpreter_does_not_nest_its_handlers(census, record):
    record(r"""
        int main(void) {
          char *page = page_at(0);
          static void *program[3001];
          // add rdx, 8; jmp [rdx]
          for (int i = 0; i < 30; i++) PUT(page + 16 * i, "interpreter", "\x48\x83\xc2\x08\xff\x22");
          for (int i = 0; i < 3000; i++) program[i] = page + 16 * (rand() % 30);
          program[3000] = PUT(page + 512, "method", COUNT_DOWN);
          ((Code *)program[0])(100, 0, program);
        }""")
    found = {path: cost for path, cost in paths(census).items() if "interpreter" in path}
    assert found == {"main interpreter": (1, 6000), "main interpreter method": (1, 201)}


def test_code_that_is_entered_unseen_is_named_in_a_warning(census, record):
    record(r"""
        int main(void) {
          char *page = page_at(0);
          PUT(page + 1, "method", COUNT_DOWN);
          ((Code *)PUT(page, "prologue", "\x90"))(1000000, 0, 0);
        }""")
    warning, = census.json("tree")["warnings"]
    assert "ran in code that was entered unseen, above all in method" in warning


def test_rewritten_code_stays_one_function_in_bounded_memory(census, record):
    record(r"""
        #include <sys/resource.h>
        int main(void) {
          char *code = PUT(page_at(0), "constant", "\xb8\0\0\0\0\xc3");  // mov eax, imm32; ret
          struct rusage usage[2];
          for (int i = 0; i < 80000; i++) {
            if (i == 40000) getrusage(RUSAGE_SELF, &usage[0]);
            code[1] = i % 2;
            if (((int (*)(void))code)() != i % 2) return 1;
          }
          getrusage(RUSAGE_SELF, &usage[1]);
          return usage[1].ru_maxrss - usage[0].ru_maxrss > 10000;  // in KiB: a quarter of what the dropped units took
        }""")
    rows = [row for row in census.json("report")["rows"] if row["name"] == "constant"]
    assert [(row["calls"], row["instructions"], row["inclusive"]) for row in rows] == [(80000, 160000, 160000)]
