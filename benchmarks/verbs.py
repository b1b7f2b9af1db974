"""Each verb through the Python package, from a polars frame to a result that can be read.

Usage: verbs.py VERB FILE.csv   (prints the fastest seconds)
"""

import sys
from collections.abc import Callable

import polars as pl
from timing import fastest

import unbend

ALL = "boxcox(y) ~ ."

VERBS: dict[str, Callable[[pl.DataFrame], object]] = {
    "fit": lambda data: unbend.fit(ALL, data).coefficients,
    "profile": lambda data: unbend.fit(ALL, data).profile((-2, 2, 0.0001) if data.height > 10_000 else None).profile,
    "compare": lambda data: unbend.compare([ALL, f"{ALL} + x1:x2"], data).tests,
    "robust": lambda data: unbend.fit(ALL, data, robust="hc3").coefficients,
    "effects": lambda data: unbend.fit(ALL, data).effects().effects,
    "residuals": lambda data: unbend.fit(ALL, data).residuals(),
    "predict": lambda data: unbend.fit(ALL, data).predict(data),
    "check": lambda data: unbend.fit(ALL, data).check().verdict,
    "advise": lambda data: unbend.advise("y ~ .", data).formula,
    "report": lambda data: unbend.fit(ALL, data).report().html,
}

if __name__ == "__main__":
    frame = pl.read_csv(sys.argv[2]).rechunk()
    print(fastest(lambda: VERBS[sys.argv[1]](frame)))
