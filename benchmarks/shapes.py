"""Seeded data in the shapes that the benchmark reads. Each is written once, when it is first asked for."""

import gzip
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

MILLION = 10**6


def frame(
    rows: int, predictors: int, levels: tuple[int, ...] = (), noise: float = 0.25, places: int = 4
) -> pl.DataFrame:
    """A response whose fourth root is linear in the predictors and factors."""
    random = np.random.default_rng(rows + predictors)
    columns, signal = {}, 8 + noise * random.standard_normal(rows)
    for index in range(1, predictors + 1):
        columns[f"x{index}"] = random.uniform(10, 30, rows).round(places)
        signal += (columns[f"x{index}"] - 20) * random.choice([-0.1, 0.1]) / np.sqrt(predictors)
    for name, count in zip(["site", "batch"], levels, strict=False):
        codes = random.integers(count, size=rows)
        signal += random.uniform(-0.5, 0.5, count)[codes]
        columns[name] = pl.Series([f"{name} {level:05}" for level in range(count)]).gather(codes)
    return pl.DataFrame({"y": (signal**4).round(places), **columns})


def with_gaps(data: pl.DataFrame) -> pl.DataFrame:
    """One cell in a hundred missing."""
    random = np.random.default_rng(1)
    return data.select(pl.when(pl.Series(random.random(data.height) > 0.01)).then(name) for name in data.columns)


def fanning(data: pl.DataFrame) -> pl.DataFrame:
    """The response with further errors, which are skewed and grow with the first predictor."""
    errors = pl.Series(np.random.default_rng(2).gamma(4, 0.25, data.height) - 1)
    return data.with_columns(y=(pl.col("y") * (1 - pl.col("x1") ** 2 / 4000 * errors).abs() ** 2).round(4) + 1)


def counted(data: pl.DataFrame) -> pl.DataFrame:
    """Counts in place of the response, whose mean grows with it."""
    means = 3 * (data["y"] / data["y"].mean()).to_numpy() ** 2
    return data.with_columns(y=pl.Series(np.random.default_rng(3).poisson(means)))


def mixed(rows: int) -> pl.DataFrame:
    """An amount, an overdispersed count and an event, with the codes of 12 sites and of many firms."""
    data, random = frame(rows, 6), np.random.default_rng(4)
    share = (data["y"] / data["y"].mean()).to_numpy()
    return data.with_columns(
        count=pl.Series(random.poisson(random.gamma(5, share**2))),
        event=pl.Series(random.random(rows) < share**4 / (1 + share**4)).cast(pl.Int64),
        site=pl.Series(random.integers(12, size=rows)),
        firm=pl.Series(random.integers(rows // 20, size=rows)),
    )


def in_files(data: pl.DataFrame, folder: Path) -> None:
    """A thousand files."""
    folder.mkdir()
    for index, part in enumerate(data.iter_slices(data.height // 1000)):
        part.write_csv(folder / f"{index:04}.csv")


WRITERS: dict[str, Callable[[Path], object]] = {
    "small.csv": lambda path: frame(200, 4).write_csv(path),
    "million.csv": lambda path: frame(MILLION, 10).write_csv(path),
    "tall.csv": lambda path: frame(10 * MILLION, 10).write_csv(path),
    "tall.parquet": lambda path: frame(10 * MILLION, 10).write_parquet(path),
    "one-group.parquet": lambda path: frame(10 * MILLION, 10).write_parquet(path, row_group_size=10 * MILLION),
    "wide.csv": lambda path: frame(20_000, 1000).write_csv(path),
    "quoted.csv": lambda path: frame(MILLION, 8, (5,)).write_csv(path, quote_style="non_numeric"),
    "long.csv": lambda path: frame(MILLION, 10, places=15).write_csv(path),
    "digits.csv": lambda path: frame(MILLION, 10, places=15).write_csv(path, float_scientific=True),
    "missing.csv": lambda path: with_gaps(frame(MILLION, 10)).write_csv(path),
    "million.csv.gz": lambda path: path.write_bytes(gzip.compress(frame(MILLION, 10).write_csv().encode(), 1)),
    "files": lambda path: in_files(frame(MILLION, 10), path),
    "factor.csv": lambda path: frame(MILLION, 5, (500,)).write_csv(path),
    "crossed.csv": lambda path: frame(MILLION, 3, (1000, 1000)).write_csv(path),
    "exact.csv": lambda path: frame(MILLION, 10, noise=0.000577).write_csv(path),
    "curve.csv": lambda path: frame(10 * MILLION, 1).write_csv(path),
    "fanning.csv": lambda path: fanning(frame(MILLION, 10)).write_csv(path),
    "fanning-small.csv": lambda path: fanning(frame(100_000, 10)).write_csv(path),
    "counts.csv": lambda path: counted(frame(10 * MILLION, 10)).write_csv(path),
    "mixed-small.csv": lambda path: mixed(400).write_csv(path),
    "mixed.csv": lambda path: mixed(200_000).write_csv(path),
    "groups.csv": lambda path: frame(MILLION, 3, (10_000,)).write_csv(path),
}


if __name__ == "__main__":
    import sys

    WRITERS[Path(sys.argv[1]).name](Path(sys.argv[1]))
