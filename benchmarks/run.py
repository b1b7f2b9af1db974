"""Times the command beside its peers, as whole processes and in turn, and prints Markdown tables.

Usage: run.py BINARY [shapes] [verbs] [scaling]

Needs numpy, scipy and polars, and for `verbs` R with data.table, MASS, car, lmtest and sandwich.
The data, 3 GB in all, are made once in the temporary folder.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
DATA = Path(tempfile.gettempdir(), "unbend-benchmark")
ALL = "boxcox(y) ~ ."

# A description, the file, the peer's kind of model, and the product's formula and options.
SHAPES = [
    ("200 by 4, CSV", "small.csv", "", [ALL]),
    ("10⁶ by 10, CSV", "million.csv", "", [ALL]),
    ("10⁷ by 10, CSV", "tall.csv", "", [ALL]),
    ("10⁷ by 10, Parquet", "tall.parquet", "", [ALL]),
    ("the same in one row group", "one-group.parquet", "", [ALL]),
    ("20,000 by 1,000", "wide.csv", "", [ALL]),
    ("quoted text", "quoted.csv", "", [ALL]),
    ("17 digits with exponents", "digits.csv", "", [ALL]),
    ("missing values", "missing.csv", "", [ALL]),
    ("weights", "million.csv", "weights", [ALL, "--weights", "x1"]),
    ("gzip", "million.csv.gz", "", [ALL]),
    ("1,000 files", "files", "", [ALL]),
    ("logs and interactions", "million.csv", "terms", ["boxcox(y) ~ log(x1) * log(x2) + log(x3) + x4 * x5"]),
    ("a factor of 500 levels", "factor.csv", "", [ALL]),
    ("two crossed factors of 1,000", "crossed.csv", "", [ALL]),
    ("R² of 0.999999", "exact.csv", "", [ALL]),
    ("degree 6 on 10⁷ rows", "curve.csv", "polynomial", ["boxcox(y) ~ poly(x1, 6)"]),
    ("`--by`, 10,000 groups", "groups.csv", "by", [ALL, "--by", "site"]),
]


class Run(NamedTuple):
    """One process."""

    seconds: float
    megabytes: float
    output: bytes


def timed(*command: object, repeats: int = 1) -> Run:
    """The fastest of some runs."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen(
            [str(word) for word in command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as job:
            output = job.stdout.read() if job.stdout else b""
            _, status, usage = os.wait4(job.pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        runs.append(Run(time.perf_counter() - start, usage.ru_maxrss / 1024, output))
    return min(runs)


def data(name: str) -> Path:
    """Another process makes the file, since a child's peak memory starts at its parent's."""
    DATA.mkdir(exist_ok=True)
    if not (DATA / name).exists():
        subprocess.check_call([sys.executable, HERE / "shapes.py", DATA / name])
    return DATA / name


def row(*cells: object) -> None:
    """Prints a row of a table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: str) -> None:
    """Starts a table."""
    print()
    row(*names)
    row("---", *["---:"] * (len(names) - 1))


def shapes(binary: str) -> None:
    """`fit` beside the NumPy peer, which must find the same power."""
    header("data", "seconds", "MB", "times faster", "times less memory")
    for description, name, kind, (formula, *options) in SHAPES:
        peer = timed(sys.executable, HERE / "peer.py", data(name), kind, repeats=2)
        own = timed(binary, "fit", formula, data(name), *options, "--json", repeats=2)
        first = json.JSONDecoder().raw_decode(own.output.partition(b'"lambda":')[2][:2000].decode(errors="ignore"))[0]
        if abs(first["estimate"] - float(peer.output)) > 1e-4:
            sys.exit(f"{description}: the powers differ, {first['estimate']} and {float(peer.output)}")
        ratios = f"{peer.seconds / own.seconds:.1f}", f"{peer.megabytes / own.megabytes:.0f}"
        row(description, f"{own.seconds:.3f}", f"{own.megabytes:.0f}", *ratios)


def verbs(binary: str) -> None:
    """Each verb on a million rows by ten, as a multiple of `fit` and beside R."""
    path, output = data("million.csv"), DATA / "output"
    commands = {
        "fit": ["fit", ALL],
        "profile": ["profile", ALL, "--grid=-2:2:0.0001"],
        "compare": ["compare", ALL, "--with", f"{ALL} + x1:x2"],
        "robust": ["fit", ALL, "--robust", "hc3"],
        "effects": ["effects", ALL],
        "residuals": ["residuals", ALL, "-o", f"{output}.parquet"],
        "predict": ["predict", ALL, "--new", path, "-o", f"{output}.parquet"],
        "check": ["check", ALL],
        "advise": ["advise", "y ~ ."],
        "report": ["report", ALL, "-o", f"{output}.html"],
    }
    header("verb", "seconds", "MB", "times `fit`", "times faster than R")
    runs = {name: timed(binary, *words[:2], path, *words[2:], "--json", repeats=5) for name, words in commands.items()}
    for name, own in runs.items():
        peer = timed("Rscript", HERE / "peer.R", name, path, output)
        ratios = f"{own.seconds / runs['fit'].seconds:.1f}", f"{peer.seconds / own.seconds:.0f}"
        row(name, f"{own.seconds:.2f}", f"{own.megabytes:.0f}", *ratios)


def scaling(binary: str) -> None:
    """Ten times the rows, as the same file ten times over."""
    header("verb", "10⁷ rows", "10⁸ rows", "ratio", "MB at 10⁷", "MB at 10⁸")
    for verb in ("fit", "check"):
        few, many = (timed(binary, verb, ALL, *[data("tall.csv")] * copies, "--json") for copies in (1, 10))
        sizes = f"{few.megabytes:.0f}", f"{many.megabytes:.0f}"
        row(verb, f"{few.seconds:.2f} s", f"{many.seconds:.1f} s", f"{many.seconds / few.seconds:.1f}", *sizes)


if __name__ == "__main__":
    for part in (shapes, verbs, scaling):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(sys.argv[1])
