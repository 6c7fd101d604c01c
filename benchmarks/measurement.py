"""Measure a call's time and memory."""

import time
import tracemalloc
from collections.abc import Callable


def time_call[T](function: Callable[[], T], repeats: int = 1) -> tuple[T, float]:
    """Return the last result of `function`, and its minimum time in seconds."""
    durations = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        durations.append(time.perf_counter() - start)
    return result, min(durations)


def measure_peak_memory(function: Callable[[], object]) -> str:
    """Return the peak memory that Python and NumPy allocate during the call, formatted in MB."""
    tracemalloc.start()
    function()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return f"{peak_bytes / 1e6:.1f} MB"
