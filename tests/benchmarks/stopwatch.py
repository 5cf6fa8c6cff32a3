"""What a job measures. It runs in our environment and in the rivals'."""

import time

figures = {}


def timed(name, work, repeats=1):
    """The result of `work`. Its quickest time, in seconds, goes into `figures`."""
    figures[name] = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        figures[name] = min(figures[name], time.perf_counter() - start)
    return result
