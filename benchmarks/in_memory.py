"""Time `unbend.fit`, which also estimates lambda, beside statsmodels' plain OLS on data in memory.

Usage: python benchmarks/in_memory.py [SCALE]   (with a release build of unbend, pandas and statsmodels)

SCALE multiplies the size of each workload. The exit status is 1 unless unbend is at least twice as fast on each.
"""

import statistics
import sys
import time
from collections.abc import Callable

import numpy
import pandas
import statsmodels.api as sm
import statsmodels.formula.api as smf

import unbend

TARGET = 2
Contest = tuple[Callable[[], object], Callable[[], object]]


def make(rows: int, predictors: int, seed: int = 1) -> pandas.DataFrame:
    """A frame whose response y is linear in the other columns on the log scale."""
    rng = numpy.random.default_rng(seed)
    columns = {f"x{index}": rng.normal(size=rows) for index in range(predictors)}
    signal = sum(columns.values()) / predictors + rng.normal(scale=0.3, size=rows)
    return pandas.DataFrame({"y": numpy.exp(signal), **columns})


def on_frames(frames: list[pandas.DataFrame]) -> Contest:
    """Both sides start from each frame and end with the coefficients' standard errors."""
    return (
        lambda: [unbend.fit("boxcox(y) ~ .", frame).to_dict() for frame in frames],
        lambda: [sm.OLS(frame["y"], sm.add_constant(frame.iloc[:, 1:])).fit().bse for frame in frames],
    )


def with_factor(rows: int, levels: int) -> Contest:
    """The same with a column of text, which each side must code."""
    frame = make(rows, 3)
    names = numpy.array([f"site {level}" for level in range(levels)])
    frame["site"] = names[numpy.random.default_rng(2).integers(levels, size=rows)]
    return (
        lambda: unbend.fit("boxcox(y) ~ x0 + x1 + x2 + site", frame).to_dict(),
        lambda: smf.ols("y ~ x0 + x1 + x2 + site", frame).fit().bse,
    )


def seconds(work: Callable[[], object]) -> float:
    """The median time of three runs."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main(scale: float) -> int:
    """Print a line for each workload, and return the exit status."""
    tall, coded, fits = (round(size * scale) for size in (2_000_000, 500_000, 10_000))
    workloads: dict[str, Callable[[], Contest]] = {
        f"pandas frame, {tall:,} x 10": lambda: on_frames([make(tall, 10)]),
        f"text factor, {coded:,} rows, 50 levels": lambda: with_factor(coded, 50),
        f"{fits:,} fits of 50 rows": lambda: on_frames([make(50, 3, seed) for seed in range(fits)]),
    }
    ratios = []
    for name, workload in workloads.items():
        ours, theirs = map(seconds, workload())
        ratios.append(theirs / ours)
        print(f"{name:<40} unbend {ours:7.3f} s   statsmodels {theirs:7.3f} s   {ratios[-1]:6.1f}x", flush=True)
    return int(min(ratios) < TARGET)


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if len(sys.argv) > 1 else 1))
