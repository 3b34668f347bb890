# The everyday commands. CMake does the building.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
WERROR ?= OFF
# Debian's interpreter, which sees the Python packages that apt installs.
PYTHON ?= /usr/bin/python3
FUZZ_SECONDS ?= 60
MAKEFLAGS += --no-print-directory

.PHONY: all configure demo test install package fixtures bench fuzz lint format clean
.NOTPARALLEL:

all: configure
	@cmake --build $(BUILD) --parallel $(JOBS)

configure:
	@grep -qsx 'CENSUS_WERROR:BOOL=$(WERROR)' $(BUILD)/CMakeCache.txt && test -e $(BUILD)/compile_commands.json || \
	  cmake -S . -B $(BUILD) -DCENSUS_WERROR=$(WERROR)

# Installs what is missing from one group of scripts/packages.txt, and from the build group.
packages-%:
	@scripts/install-packages build $*

# The readers of exports and the linters that Debian lacks, at the versions in package-lock.json.
node_modules/.package-lock.json: package-lock.json
	@scripts/install-packages node
	npm ci --no-audit --no-fund

demo: packages-demo all
	@scripts/demo $(BUILD)

# For example: make test TESTS='tests/host/cli -k help'
test: packages-test node_modules/.package-lock.json all
	@cmake --build $(BUILD) --parallel $(JOBS) --target unit-tests
	CENSUS_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest --numprocesses $(JOBS) --dist loadgroup $(TESTS)

install: all
	@DESTDIR='$(DESTDIR)' cmake --install $(BUILD) --prefix '$(PREFIX)'

package: packages-package all
	@scripts/package $(BUILD)
	cd $(BUILD) && cpack --config CPackSourceConfig.cmake

# What this version writes, for the tests of every later one.
fixtures: all
	@scripts/keep-profile $(abspath $(BUILD))

# For example: make bench BENCH="-n 1 --only gzip,lua 'perf stat --'"
bench: packages-bench packages-node all
	$(PYTHON) bench/slowdown.py $(BENCH) \
	  --column flat '$(abspath $(BUILD))/bin/census record --flat -o {tmp}/profile --' \
	  --column default '$(abspath $(BUILD))/bin/census record -o {tmp}/profile --' \
	  --column no-cache 'env XDG_CACHE_HOME={tmp}/cache $(abspath $(BUILD))/bin/census record -o {tmp}/profile --' \
	  --column cachegrind 'valgrind --trace-children=yes --tool=cachegrind --cache-sim=no --cachegrind-out-file={tmp}/%p' \
	  --column callgrind 'valgrind --trace-children=yes --tool=callgrind --callgrind-out-file={tmp}/%p'

# For example: make fuzz FUZZ=import FUZZ_SECONDS=600
fuzz: packages-fuzz all
	cmake -S . -B $(BUILD)/fuzz -DCMAKE_C_COMPILER=clang -DCENSUS_FUZZ=ON
	cmake --build $(BUILD)/fuzz --parallel $(JOBS) --target fuzzers
	scripts/fuzz $(BUILD) $(FUZZ_SECONDS) $(FUZZ)

# For example: make lint FILES='src/common/base/map.c bench/slowdown.py'
lint: packages-lint node_modules/.package-lock.json configure
	$(PYTHON) scripts/lint.py --build $(BUILD) --jobs $(JOBS) $(FILES)

format:
	$(PYTHON) scripts/lint.py --format $(FILES)

clean:
	rm -rf $(BUILD)
