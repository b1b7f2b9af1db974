"""Timing work in this process and in others."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import NamedTuple


def fastest(work: Callable[[], object]) -> float:
    """The seconds of the fastest run among at least three, and as many as fit in a second."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < 1:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class Run(NamedTuple):
    """One process, with the start of its output."""

    seconds: float
    megabytes: float
    output: str


def process(*command: object, repeats: int = 1) -> Run:
    """The fastest of some runs. GNU time starts each, since a process's peak memory begins at its parent's."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile("w+") as output:
            start = time.perf_counter()
            job = subprocess.run(["time", "-f", "%M", *map(str, command)], stdout=output, stderr=subprocess.PIPE)
            seconds = time.perf_counter() - start
            if job.returncode:
                sys.exit(f"failed: {command}\n{job.stderr.decode()}")
            output.seek(0)
            runs.append(Run(seconds, int(job.stderr.split()[-1]) / 1024, output.read(10_000)))
    return min(runs)
