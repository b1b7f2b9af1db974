"""Time generalised models beside glum and scikit-learn, on frames in memory. Those give no standard errors.

Usage: python benchmarks/families.py   (with a release build of unbend, pandas, glum and scikit-learn)
"""

from functools import partial

import glum
import numpy
import pandas
from sklearn import linear_model
from timing import fastest

import unbend

PEERS = {
    "poisson": linear_model.PoissonRegressor(alpha=0),
    "binomial": linear_model.LogisticRegression(C=numpy.inf),
    "gamma": linear_model.GammaRegressor(alpha=0),
}
# The family, the rows, the numeric predictors and the levels of a factor.
WORKLOADS = [
    ("poisson", 1_000, 5, 0),
    ("poisson", 3_000_000, 8, 0),
    ("poisson", 100_000, 150, 0),
    ("binomial", 3_000_000, 8, 0),
    ("binomial", 1_000_000, 4, 40),
    ("gamma", 3_000_000, 8, 0),
    ("gamma", 1_000_000, 4, 500),
]


def make(family: str, rows: int, predictors: int, levels: int) -> pandas.DataFrame:
    """A frame whose response y follows the family's default link."""
    rng = numpy.random.default_rng(rows + predictors)
    frame = pandas.DataFrame({f"x{index}": rng.uniform(-2, 2, rows) for index in range(predictors)})
    fits = frame.to_numpy() @ rng.normal(scale=0.7 / predictors**0.5, size=predictors)
    if levels:
        codes = rng.integers(levels, size=rows)
        frame["site"] = pandas.Categorical.from_codes(codes, [f"site {level}" for level in range(levels)])
        fits += rng.normal(scale=0.4, size=levels)[codes]
    draws = {
        "poisson": lambda: rng.poisson(numpy.exp(fits)),
        "binomial": lambda: rng.logistic(size=rows) < fits - 1,
        "gamma": lambda: rng.gamma(3, numpy.exp(fits)),
    }
    return frame.assign(y=draws[family]().astype(float))


def summary(formula: str, frame: pandas.DataFrame) -> object:
    """The fit with its standard errors and tests."""
    return unbend.fit(formula, frame).to_dict()


if __name__ == "__main__":
    print("| family | data | unbend | times faster | than |\n| --- | --- | ---: | ---: | --- |")
    for family, rows, predictors, levels in WORKLOADS:
        frame = make(family, rows, predictors, levels)
        peers = {"glum": glum.GeneralizedLinearRegressor(family=family, alpha=0, drop_first=True, gradient_tol=1e-6)}
        if not levels:
            peers["scikit-learn"] = PEERS[family].set_params(solver="newton-cholesky", tol=1e-6)
        columns, response = frame.drop(columns="y"), frame["y"]
        theirs, name = min((fastest(partial(peer.fit, columns, response)), name) for name, peer in peers.items())
        ours = fastest(partial(summary, f"{family}(y) ~ .", frame))
        shape = f"{rows:,} by {predictors}" + (f", and a factor of {levels} levels" if levels else "")
        print(f"| `{family}` | {shape} | {1000 * ours:.1f} ms | {theirs / ours:.1f} | {name} |", flush=True)
