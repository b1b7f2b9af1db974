"""Timing work in this process and in others."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import NamedTuple


def is_enough(seconds: list[float]) -> bool:
    """The one rule for every program, which `timing.R` follows too: three runs and a second, or else ten seconds."""
    return (len(seconds) >= 3 and sum(seconds) >= 1) or sum(seconds) >= 10


def fastest(work: Callable[[], object]) -> float:
    """The seconds of the fastest run."""
    times: list[float] = []
    while not is_enough(times):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class Run(NamedTuple):
    """One process, with the start of its output."""

    seconds: float
    megabytes: float
    output: str


def process(*command: object) -> Run:
    """The fastest run. GNU time starts each, since a process's peak memory begins at its parent's."""
    runs: list[Run] = []
    while not is_enough([run.seconds for run in runs]):
        with tempfile.TemporaryFile("w+") as output:
            start = time.perf_counter()
            job = subprocess.run(["time", "-f", "%M", *map(str, command)], stdout=output, stderr=subprocess.PIPE)
            seconds = time.perf_counter() - start
            if job.returncode:
                sys.exit(f"failed: {command}\n{job.stderr.decode()}")
            output.seek(0)
            runs.append(Run(seconds, int(job.stderr.split()[-1]) / 1024, output.read(200_000)))
    return min(runs)


def self_timed(*command: object) -> float:
    """The seconds that a program prints, having timed its own work."""
    return float(subprocess.check_output([*map(str, command)], stderr=subprocess.DEVNULL))
