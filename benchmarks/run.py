"""Times unbend beside its peers, in turn, and prints Markdown tables.

Usage: run.py [shapes] [verbs] [models] [corners] [spread] [experiments] [families] [scaling]

The benchmark page lists what it needs. The data, 3 GB in all, are made once in the temporary folder.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from models import JOBS
from timing import process, self_timed

HERE = Path(__file__).resolve().parent
DATA = Path(tempfile.gettempdir(), "unbend-benchmark")
RELEASE = HERE.parent / "target" / "release"
BINARY = RELEASE / "unbend"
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
    ("17 digits", "long.csv", "", [ALL]),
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


def data(name: str) -> Path:
    """The file of that name in `shapes.py`, which is made if it is lacking."""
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


def shapes() -> None:
    """`fit` beside the NumPy peer, which must find the same power."""
    header("data", "seconds", "MB", "times faster", "times less memory")
    for description, name, kind, (formula, *options) in SHAPES:
        peer = process(sys.executable, HERE / "peer.py", data(name), kind)
        own = process(BINARY, "fit", formula, data(name), *options, "--json")
        first = json.JSONDecoder().raw_decode(own.output.partition('"lambda":')[2])[0]
        if abs(first["estimate"] - float(peer.output)) > 1e-4:
            sys.exit(f"{description}: the powers differ, {first['estimate']} and {float(peer.output)}")
        ratios = f"{peer.seconds / own.seconds:.1f}", f"{peer.megabytes / own.megabytes:.0f}"
        row(description, f"{own.seconds:.3f}", f"{own.megabytes:.0f}", *ratios)


def commands(path: Path, is_large: bool) -> dict[str, list[object]]:
    """The command for each verb."""
    output = DATA / "output"
    return {
        "fit": ["fit", ALL, path],
        "profile": ["profile", ALL, path, *["--grid=-2:2:0.0001"] * is_large],
        "compare": ["compare", ALL, path, "--with", f"{ALL} + x1:x2"],
        "robust": ["fit", ALL, path, "--robust", "hc3"],
        "effects": ["effects", ALL, path],
        "residuals": ["residuals", ALL, path, "-o", f"{output}.parquet"],
        "predict": ["predict", ALL, path, "--new", path, "-o", f"{output}.parquet"],
        "check": ["check", ALL, path],
        "advise": ["advise", "y ~ .", path],
        "report": ["report", ALL, path, "-o", f"{output}.html"],
    }


def peers(verb: str, is_large: bool) -> dict[str, list[object]]:
    """The programs that do a verb's job. On large data R is far behind NumPy, so it runs only where that cannot."""
    numpy: dict[str, list[object]] = {"NumPy": [sys.executable, HERE / "peer_verbs.py"]}
    r: dict[str, list[object]] = {"R": ["Rscript", HERE / "verbs.R"]}
    return r if verb in ("advise", "report") else numpy if is_large else numpy | r


def versus(own: float, others: dict[str, float]) -> str:
    """Milliseconds, and how many times faster they are than the fastest of the others."""
    name = min(others, key=others.__getitem__)
    return f"{1000 * own:.{0 if own > 0.02 else 1 if own > 0.002 else 2}f} ms, {others[name] / own:.1f}x {name}"


def verbs() -> None:
    """Each verb through each interface, on small and on large data."""
    for path, is_large in (data("small.csv"), False), (data("million.csv"), True):
        header(path.name, "command", "MB", "times `fit`", "Python", "Rust")
        runs = {verb: process(BINARY, *words, "--json") for verb, words in commands(path, is_large).items()}
        for verb, own in runs.items():
            programs = peers(verb, is_large).items()
            whole = {name: process(*start, verb, path, "once").seconds for name, start in programs}
            in_memory = {name: self_timed(*start, verb, path, "timed") for name, start in programs}
            python = self_timed(sys.executable, HERE / "verbs.py", verb, path)
            rust = self_timed(RELEASE / "examples" / "verbs", verb, path)
            command = versus(own.seconds, whole), f"{own.megabytes:.0f}", f"{own.seconds / runs['fit'].seconds:.1f}"
            row(verb, *command, versus(python, in_memory), versus(rust, in_memory))


def models() -> None:
    """Each kind of model, of errors and of answer through each interface, on small and on large data."""
    for path in data("mixed-small.csv"), data("mixed.csv"):
        header(path.name, "command", "Python", "Rust")
        for name, (verb, formula, options, programs) in JOBS.items():
            words: dict[str, list[object]] = {
                "mean": ["effects", "--mean"],
                "total": ["predict", "--total"],
                "best": ["predict", "--best", "max"],
                "solve": ["predict", "--solve", "x1", "--new", path, "-o", DATA / "output.parquet"],
            }
            flags = [f"--{option}" + f"={value}" * (value is not True) for option, value in options.items()]
            in_python, in_r = [sys.executable, HERE / "models.py"], ["Rscript", HERE / "models.R"]
            starts = {own: [*(in_r if own == "R" else in_python), name, path, own] for own in programs}
            whole = {own: process(*start, "once").seconds for own, start in starts.items()}
            in_memory = {own: self_timed(*start, "timed") for own, start in starts.items()}
            command = process(BINARY, *words.get(verb, [verb]), formula, path, *flags).seconds
            python = self_timed(*in_python, name, path, "unbend", "timed")
            rust = self_timed(RELEASE / "examples" / "verbs", verb, path, formula, json.dumps(options))
            row(f"`{name}`", versus(command, whole), versus(python, in_memory), versus(rust, in_memory))


def corners() -> None:
    """Many groups, many columns and a long profile, as multiples of `fit` on the same data."""
    header("data", "job", "times `fit`", "MB")
    at, saved = ["predict", "--at", "x1=20,x2=20,x3=20"], ["fit", "--save", str(DATA / "output.json")]
    shapes: list[tuple[str, str, list[str], list[list[str]]]] = [
        ("10,000 groups", "groups.csv", ["--by", "site", "--json"], [["check"], ["effects"], at, saved]),
        ("20,000 by 1,000", "wide.csv", [], [["check"], ["effects"], ["advise"]]),
        ("10⁶ by 10", "million.csv", [], [["profile", "--grid=-2:2:0.0001"]]),
    ]
    for description, name, options, jobs in shapes:
        fit = process(BINARY, "fit", ALL, data(name), *options)
        row(description, "`fit`", f"{fit.seconds:.2f} s", f"{fit.megabytes:.0f}")
        for verb, *words in jobs:
            # These jobs are long, and the host's speed drifts, so each has a fit of its own beside it.
            fit = process(BINARY, "fit", ALL, data(name), *options)
            run = process(BINARY, verb, "y ~ ." if verb == "advise" else ALL, data(name), *options, *words)
            row("", f"`{' '.join([verb, *words[:1]])}`", f"{run.seconds / fit.seconds:.1f}", f"{run.megabytes:.0f}")


def spread() -> None:
    """What an unequal spread costs, as multiples of a plain fit."""
    header("job", "even: times `fit`", "MB", "unequal: times `fit`", "MB")
    modelled, paths = f"{ALL} + variance(log(x1))", [data("million.csv"), data("fanning.csv")]
    plain = [process(BINARY, "fit", ALL, path, "--json").seconds for path in paths]
    jobs: dict[str, Callable[[Path], list[object]]] = {
        "fit with `variance(log(x1))`": lambda path: ["fit", modelled, path],
        "effects": lambda path: ["effects", ALL, path],
        "effects `--mean`": lambda path: ["effects", ALL, path, "--mean"],
        "predict `--new`": lambda path: ["predict", ALL, path, "--new", path, "-o", DATA / "output.parquet"],
    }
    for name, job in jobs.items():
        runs = zip((process(BINARY, *job(path), "--json") for path in paths), plain, strict=True)
        row(name, *(cell for run, fit in runs for cell in (f"{run.seconds / fit:.1f}", f"{run.megabytes:.0f}")))


def experiments() -> None:
    """The answers for experiments and calibration on a million rows, as multiples of the fit."""
    header("job", "times `fit`", "MB")
    unknowns = ["--solve", "x1", "--new", data("fanning-small.csv"), "-o", DATA / "output.parquet"]
    jobs: list[tuple[str, str, str, list[object]]] = [
        ("`means` of 500 levels, with 124,750 pairs", "means", "factor.csv", []),
        ("`--best max`", "predict", "million.csv", ["--best", "max"]),
        ("100,000 unknowns, each with its own nine other predictors", "predict", "million.csv", unknowns),
    ]
    for name, verb, file, options in jobs:
        fit, run = process(BINARY, "fit", ALL, data(file)), process(BINARY, verb, ALL, data(file), *options)
        row(name, f"{run.seconds / fit.seconds:.1f}", f"{run.megabytes:.0f}")


def families() -> None:
    """Generalised models from a file, as multiples of a Box-Cox fit to as many rows."""
    header("response", "rows", "seconds", "times Box-Cox", "MB")
    plain = process(BINARY, "fit", ALL, data("tall.csv"), "--json").seconds
    counts = [("poisson(y)", 1), ("binomial(y > 2)", 1), ("negbin(y)", 1), ("poisson(y)", 10)]
    for response, copies, name in [("gamma(y)", 1, "tall.csv"), *((*own, "counts.csv") for own in counts)]:
        run = process(BINARY, "fit", f"{response} ~ .", *[data(name)] * copies, "--json")
        ratio = f"{run.seconds / copies / plain:.1f}"
        row(f"`{response}`", "10⁷" if copies == 1 else "10⁸", f"{run.seconds:.2f}", ratio, f"{run.megabytes:.0f}")


def scaling() -> None:
    """Ten times the rows, as the same file ten times over."""
    header("verb", "10⁷ rows", "10⁸ rows", "ratio", "MB at 10⁷", "MB at 10⁸")
    for verb in ("fit", "check"):
        files = [[data("tall.csv")] * copies for copies in (1, 10)]
        few, many = (process(BINARY, verb, ALL, *paths, "--json") for paths in files)
        sizes = f"{few.megabytes:.0f}", f"{many.megabytes:.0f}"
        row(verb, f"{few.seconds:.2f} s", f"{many.seconds:.1f} s", f"{many.seconds / few.seconds:.1f}", *sizes)


if __name__ == "__main__":
    for part in (shapes, verbs, models, corners, spread, experiments, families, scaling):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
