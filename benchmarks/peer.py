"""Box-Cox regression as an expert would write it with polars, NumPy and SciPy.

X'X is factored once, so each trial power costs one exponential and one X'z. Factors are held sparsely.

Usage: peer.py FILE_OR_FOLDER [weights | terms | polynomial | by]
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import linalg, optimize


class Fit(NamedTuple):
    """A fit of ((y / geometric mean)^power - 1) / power. `solve` gives any power's coefficients and SSE."""

    power: float
    coefficients: np.ndarray
    covariance: np.ndarray
    variance: float
    solve: Callable[[float], tuple[np.ndarray, float]]


def read(path: Path) -> pl.DataFrame:
    """The rows without a missing value."""
    if path.suffix == ".parquet":
        return pl.read_parquet(path)
    frame = pl.read_csv(path / "*.csv" if path.is_dir() else path)
    return frame.drop_nulls() if any(frame.null_count().row(0)) else frame


def coded(column: pl.Series) -> np.ndarray:
    """Each row's place among the sorted levels."""
    return column.cast(pl.Enum(column.unique().sort())).to_physical().to_numpy()


def matrix(frame: pl.DataFrame) -> Any:
    """The model matrix: dense, unless a factor has many levels."""
    numbers = frame.select(pl.lit(1.0).alias("one"), pl.selectors.numeric()).to_numpy(order="fortran")
    codes = [coded(column) for column in frame.select(pl.selectors.string())]
    if not codes:
        return numbers
    if max(code.max() for code in codes) < 10:
        return np.column_stack([numbers, *(code == level for code in codes for level in range(1, code.max() + 1))])
    from scipy import sparse

    rows = np.arange(frame.height)
    indicators = [sparse.csc_array((np.ones(frame.height), (rows, code)))[:, 1:] for code in codes]
    return sparse.hstack([sparse.csc_array(numbers), *indicators], format="csr")


def fit(x: Any, y: np.ndarray, roots: np.ndarray | None = None, orthogonalise: bool = False) -> Fit:
    """The best power. Its interval, the coefficients and their errors are computed too, as the product's are."""
    rows, columns = x.shape
    if roots is not None:
        x = x * roots[:, None]
    if orthogonalise:
        x = linalg.qr(x, mode="economic", overwrite_a=True, check_finite=False)[0]
    gram = x.T @ x
    factor = linalg.cho_factor(gram if isinstance(gram, np.ndarray) else gram.toarray())
    logs = np.log(y)
    logs -= logs.mean()
    z = np.empty(rows)

    def solve(power: float) -> tuple[np.ndarray, float]:
        np.exp(np.multiply(logs, power, out=z), out=z)
        np.subtract(z, 1, out=z)
        if roots is not None:
            np.multiply(z, roots, out=z)
        cross = z @ x
        coefficients = linalg.cho_solve(factor, cross, check_finite=False)
        return coefficients / power, (z @ z - cross @ coefficients) / power**2

    def deviance(power: float) -> float:
        return rows * np.log(solve(power)[1])

    best = optimize.minimize_scalar(deviance, bounds=(-2, 2.1), method="bounded", options={"xatol": 1e-7})
    for side in (-1, 1):
        step = side / np.sqrt(rows)
        for _ in range(3):
            step *= np.sqrt(3.84 / max(deviance(best.x + step) - best.fun, 1e-3))
    coefficients, sse = solve(best.x)
    return Fit(float(best.x), coefficients, linalg.cho_solve(factor, np.eye(columns)), sse / (rows - columns), solve)


def main(path: str, kind: str = "") -> float:
    """The best power, of the first group if there are groups."""
    frame = read(Path(path))
    if kind == "by":
        codes, x, y = coded(frame["site"]), matrix(frame.drop("y", "site")), frame["y"].to_numpy()
        groups = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
        powers = [fit(x[rows], y[rows]).power for rows in groups]
        return powers[0]
    y, frame = frame["y"].to_numpy(), frame.drop("y")
    if kind == "weights":
        return fit(matrix(frame.drop("x1")), y, np.sqrt(frame["x1"].to_numpy())).power
    if kind == "terms":
        logs = frame.select(pl.col("x1", "x2", "x3").log(), "x4", "x5")
        frame = logs.with_columns(a=pl.col("x1") * pl.col("x2"), b=pl.col("x4") * pl.col("x5"))
    if kind == "polynomial":
        frame = frame.select(pl.col("x1").pow(degree).alias(str(degree)) for degree in range(1, 7))
    return fit(matrix(frame), y, orthogonalise=kind == "polynomial").power


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
