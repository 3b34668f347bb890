#!/usr/bin/python3
"""Measure the size of a large profile's page, and how long it takes to open beside the page of a tiny one.

    page.py [WORKLOAD]

The workload is one of slowdown.py's, by default cc1; the tiny profile is that of /bin/true. A time runs from the start
of the navigation to the first frame after the view is drawn, and is the least of several. The exit status is 1 if the
page is 15 MB or more, or opens on any view in more than five times the tiny page's time.
"""
import subprocess
import sys
import tempfile
from pathlib import Path

from chromium import UNTIL_DRAWN, start_chromium
from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.webdriver import WebDriver
from slowdown import HERE, INPUTS, timed, workloads

CENSUS = str(HERE.parent / "build" / "bin" / "census")
MAX_BYTES = 15_000_000
MAX_RATIO = 5
RUNS = 5
VIEWS = ["overview", "flame", "treemap", "sunburst", "functions", "source"]
NEXT_FRAME = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"


def seconds_of(*arguments: str) -> float:
    seconds, output = timed([CENSUS, *arguments])
    if output is None:
        sys.exit(f"census {' '.join(arguments)} failed")
    return seconds


def make_page(path: Path, command: list[str]) -> Path:
    seconds_of("record", "-q", "-o", f"{path}.data", "--", *command)
    seconds = seconds_of("html", "-i", f"{path}.data", "-o", str(path))
    print(f"{path.name}: {path.stat().st_size / 1e6:.1f} MB, written in {seconds:.2f}s", flush=True)
    return path


def opening_ms(driver: WebDriver, page: Path, view: str) -> float:
    driver.get("about:blank")
    driver.get(f"{page.as_uri()}#view={view}")
    driver.execute_async_script(UNTIL_DRAWN)
    return float(driver.execute_async_script(NEXT_FRAME))


def main() -> int:
    name = sys.argv[1] if len(sys.argv) > 1 else "cc1"
    if name not in workloads():
        sys.exit(__doc__)
    if not (INPUTS / "stencil").exists():
        subprocess.run([sys.executable, HERE / "make_inputs.py", INPUTS], check=True)
    with tempfile.TemporaryDirectory() as folder, start_chromium(Options()) as driver:
        tiny = make_page(Path(folder, "tiny.html"), ["/bin/true"])
        large = make_page(Path(folder, f"{name}.html"), workloads()[name])
        print(f"{'opening on':12} {'tiny':>9} {name:>9} {'ratio':>6}")
        ratios = {}
        for view in VIEWS:
            runs = [[opening_ms(driver, page, view) for page in (tiny, large)] for _ in range(RUNS)]
            tiny_ms, large_ms = min(run[0] for run in runs), min(run[1] for run in runs)
            ratios[view] = large_ms / tiny_ms
            print(f"{view:12} {tiny_ms:7.0f}ms {large_ms:7.0f}ms {ratios[view]:6.2f}", flush=True)
        return int(large.stat().st_size >= MAX_BYTES or max(ratios.values()) > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
