"""Valgrind's requests: on seeded sequences of them, census counts the work that callgrind counts."""
import random
import re

import pytest

from measure.regions import regions

# Each step of the script is followed by a call of a function of its own, so a profile shows which steps counted.
# A thread runs the steps from `(` to `)` while its parent waits, and `inside` runs those from `[` to `]`.
STEPS = 40
PROGRAM = r"""
    #include <pthread.h>
    #include <semaphore.h>
    #include <unistd.h>
    #include <valgrind/callgrind.h>
    volatile int sink;
    """ + "".join(f"void step{i}(void) {{ sink += {i}; }}\n" for i in range(STEPS)) + """
    static void (*const steps[])(void) = {""" + ",".join(f"step{i}" for i in range(STEPS)) + r"""};
    static const char *script;
    static int at;
    static void *play(void *unused);
    static sem_t played;
    void inside(void) { play(0); }
    // It stays, because callgrind gives a new thread the state of one that has ended.
    static void *in_thread(void *unused) { play(0); sem_post(&played); pause(); return unused; }
    static void *play(void *unused) {
      for (char letter; (letter = script[at]) && letter != ')' && letter != ']'; steps[at++]()) {
        pthread_t thread;
        if (letter == 'S') CALLGRIND_START_INSTRUMENTATION;
        if (letter == 'P') CALLGRIND_STOP_INSTRUMENTATION;
        if (letter == 'T') CALLGRIND_TOGGLE_COLLECT;
        if (letter == 'Z') CALLGRIND_ZERO_STATS;
        if (letter == 'D') CALLGRIND_DUMP_STATS;
        if (letter == '(') { at++; pthread_create(&thread, 0, in_thread, 0); sem_wait(&played); }
        if (letter == '[') { at++; inside(); }
      }
      return unused;
    }
    int main(int count, char **arguments) { script = arguments[1]; sem_init(&played, 0, 0); play(0); }"""

OPTIONS = {
    "both on": ([], ["--stop-at", "marker"]),
    "instrumentation off": (["--instr-atstart=no"], ["--start-at", "marker"]),
    "collection off": (["--collect-atstart=no"], ["--start-at", "toggle"]),
    "both off": (["--instr-atstart=no", "--collect-atstart=no"], ["--start-at", "marker", "--start-at", "toggle"]),
    "function": (["--toggle-collect=inside"], ["--only-in", "inside"]),
}


def random_script(seed, with_calls):
    chance = random.Random(seed)

    def letters(choices, most):
        return "".join(chance.choices(choices, k=chance.randint(1, most)))

    script = ""
    while len(script) < STEPS - 10:
        script += letters("SSSPTTTTD.", 3)
        if chance.random() < 0.4:
            script += f"[{letters('TT.', 4)}]" if with_calls else f"({letters('SPTTD.', 4)})"
        if len(script) < 15 and chance.random() < 0.15:
            script += "Z"
    return script


def callgrind_steps(census, program, script, options):
    census.native("valgrind", "-q", "--tool=callgrind", "--compress-strings=no", "--combine-dumps=yes",
                  "--callgrind-out-file=peer", *options, program, script)
    return set(re.findall(r"^fn=(step\d+)", (census.folder / "peer").read_text(), re.M))


@pytest.mark.parametrize("start", OPTIONS)
def test_counts_what_callgrind_counts(census, build, start):
    program = build(PROGRAM)
    theirs, ours = OPTIONS[start]
    for seed in range(5):
        script = random_script(f"{start} {seed}", start == "function")
        census.record(program, script, flags=ours)
        counted = {name for name in census.counts() if re.fullmatch(r"step\d+", name)}
        assert counted == callgrind_steps(census, program, script, theirs), script


def test_cachegrind_requests(census, build):
    program = build("""
        #include <valgrind/valgrind.h>
        #define REQUEST(n) VALGRIND_DO_CLIENT_REQUEST_STMT(VG_USERREQ_TOOL_BASE('C', 'G') + n, 0, 0, 0, 0, 0)
        void before(void) {} void during(void) {} void after(void) {}
        int main(void) { before(); REQUEST(0); during(); REQUEST(1); after(); }""")
    census.record(program, flags=["--start-at", "marker"])
    assert set(census.counts()) == {"main", "during"}
    census.record(program)
    assert [name for name, _ in regions(census, "--focus", "during")] == ["region 1"]


def test_one_function_may_make_every_request(census, build):
    program = build("""
        #include <valgrind/callgrind.h>
        long request(long code) { return VALGRIND_DO_CLIENT_REQUEST_EXPR(0, code, 0, 0, 0, 0, 0); }
        void during(void) {}
        int main(void) {
          for (int i = 0; i < 1000; i++) request(VG_USERREQ__RUNNING_ON_VALGRIND);
          request(VG_USERREQ__START_INSTRUMENTATION); during(); request(VG_USERREQ__STOP_INSTRUMENTATION);
        }""")
    census.record(program, flags=["--start-at", "marker"])
    assert set(census.counts()) == {"main", "request", "during"}


def test_running_on_valgrind_is_one_only_when_asked_for(census, build):
    program = build("""
        #include <stdio.h>
        #include <valgrind/valgrind.h>
        int main(void) {
          int sum = 0;
          for (int i = 0; i < 1000; i++) sum += RUNNING_ON_VALGRIND;
          printf("%d", sum);
        }""")
    assert [census.record(program, flags=flags).stdout for flags in ([], ["--as-valgrind"], [])] == ["0", "1000", "0"]
