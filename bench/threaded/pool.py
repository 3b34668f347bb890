"""A pool of threads works with the interpreter's lock and without it. Prints the order in which they finish."""
import zlib
from concurrent.futures import ThreadPoolExecutor, as_completed


def work(task: int) -> int:
    return sum(i * i % 7 for i in range(60000)) + len(zlib.compress(bytes(range(256)) * 2000)) + task


with ThreadPoolExecutor(4) as pool:
    print([future.result() for future in as_completed([pool.submit(work, task) for task in range(16)])])
