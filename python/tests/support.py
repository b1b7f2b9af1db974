"""The data and the comparisons that the tests share."""

import math

import numpy
import pandas
import pytest

import unbend

FORMULA = "boxcox(y) ~ x + z + g"
UNEVEN = f"{FORMULA} + variance(log(x) + g)"
MISSHAPEN = "y^4 ~ x + z + g"
COUNTS = "negbin(z) ~ x + g + offset(log(w))"
COSTS = 'gamma(y, link="boxcox") ~ x + z'


def make_frame(rows=90):
    """Level "a", the baseline, is in the last rows alone; x is missing in rows 4 and 41."""
    rng = numpy.random.default_rng(7)
    x, z = rng.uniform(1, 9, rows).round(3), rng.integers(0, 20, rows)
    g = numpy.where(numpy.arange(rows) >= rows - 12, "a", rng.choice(["b", "c"], rows))
    y = (3 + 0.8 * x + 0.1 * z + (g == "c") + rng.normal(scale=0.3, size=rows)) ** 2
    x[[3, 40]] = numpy.nan
    site, w = rng.choice(["north", "south"], rows), rng.uniform(0.5, 2, rows).round(2)
    return pandas.DataFrame({"y": y.round(4), "x": x, "z": z, "g": g, "site": site, "w": w})


# Each verb that gives one summary: the call in Python, and the command's arguments before and after the data.
VERBS = {
    "fit": (lambda data: unbend.fit(FORMULA, data), ["fit", FORMULA]),
    "fit with options": (
        lambda data: unbend.fit(
            FORMULA, data, weights="w", where="z > 1", drop_rows=[8, 68], level=0.9, anova=3, robust="hc3"
        ),
        [
            "fit",
            FORMULA,
            "--weights=w",
            "--where=z > 1",
            "--drop-rows=8,68",
            "--level=0.9",
            "--anova=3",
            "--robust=hc3",
        ],
    ),
    "fit by": (lambda data: unbend.fit("boxcox(y) ~ x", data, by="site"), ["fit", "boxcox(y) ~ x", "--by=site"]),
    "clustered": (lambda data: unbend.fit(FORMULA, data, cluster="site"), ["fit", FORMULA, "--cluster=site"]),
    "clustered check": (
        lambda data: unbend.fit(FORMULA, data, cluster="site").check(),
        ["check", FORMULA, "--cluster=site"],
    ),
    "serial": (lambda data: unbend.fit(FORMULA, data, robust="hac").effects(), ["effects", FORMULA, "--robust=hac"]),
    "resistant": (
        lambda data: unbend.fit(FORMULA, data, resistant=True).effects(),
        ["effects", FORMULA, "--resistant"],
    ),
    "variance": (lambda data: unbend.fit(UNEVEN, data), ["fit", UNEVEN]),
    "unequal spread": (
        lambda data: unbend.fit(MISSHAPEN, data).effects(of="x", mean=True),
        ["effects", MISSHAPEN, "--of=x", "--mean"],
    ),
    "total": (
        lambda data: unbend.fit(UNEVEN, data).predict(at=["x=2,z=3,g=a", "x=4,z=1,g=b"], total=True),
        ["predict", UNEVEN, "--at=x=2,z=3,g=a", "--at=x=4,z=1,g=b", "--total"],
    ),
    "counts": (lambda data: unbend.fit(COUNTS, data, anova=2), ["fit", COUNTS, "--anova=2"]),
    "overdispersed": (lambda data: unbend.fit("poisson(z) ~ x", data).effects(), ["effects", "poisson(z) ~ x"]),
    "two levels": (lambda data: unbend.fit("binomial(site) ~ x", data).check(), ["check", "binomial(site) ~ x"]),
    "link": (
        lambda data: unbend.fit(COSTS, data, weights="w").predict(at={"x": 3, "z": 4, "w": 1}),
        ["predict", COSTS, "--weights=w", "--at=x=3,z=4,w=1"],
    ),
    "families": (
        lambda data: unbend.compare(["z ~ x", "poisson(z) ~ x"], data),
        ["compare", "z ~ x", "--with=poisson(z) ~ x"],
    ),
    "profile": (lambda data: unbend.fit(FORMULA, data).profile((-1, 1, 0.5)), ["profile", FORMULA, "--grid=-1:1:0.5"]),
    "check": (lambda data: unbend.fit(FORMULA, data).check(), ["check", FORMULA]),
    "effects": (
        lambda data: unbend.fit(FORMULA, data).effects(times={"x": 2}, plus={"z": 5}, at={"g": "c"}),
        ["effects", FORMULA, "--times=x=2", "--plus=z=5", "--at=g=c"],
    ),
    "predict at": (
        lambda data: unbend.fit(FORMULA, data).predict(at=[{"x": 2.5, "z": 3, "g": "a"}, "x=20,z=1,g=b"]),
        ["predict", FORMULA, "--at=x=2.5,z=3,g=a", "--at=x=20,z=1,g=b"],
    ),
    "predict at lists": (
        lambda data: unbend.fit(FORMULA, data).predict(at={"x": [2, 4, 6], "z": (3, 4), "g": "a"}),
        ["predict", FORMULA, "--at=x=2:6:2,z=3:4:1,g=a"],
    ),
    "solve": (
        lambda data: unbend.fit(FORMULA, data).solve("x", 60, at={"z": 3, "g": "b"}),
        ["predict", FORMULA, "--solve=x", "--target=60", "--at=z=3,g=b"],
    ),
    "means": (
        lambda data: unbend.fit(FORMULA, data).means("g", at={"x": "2:3:1"}, adjust="holm"),
        ["means", FORMULA, "--of=g", "--at=x=2:3:1", "--adjust=holm"],
    ),
    "best": (
        lambda data: unbend.fit("log(y) ~ ns(x, 3) + g", data).predict(best="min"),
        ["predict", "log(y) ~ ns(x, 3) + g", "--best=min"],
    ),
    "compare": (
        lambda data: unbend.compare(["boxcox(y) ~ x", FORMULA], data),
        ["compare", "boxcox(y) ~ x", f"--with={FORMULA}"],
    ),
    "advise": (lambda data: unbend.advise("y ~ x + z", data), ["advise", "y ~ x + z"]),
}


def assert_close(got, want, place="result"):
    """The same JSON, but for the rounding that comes of adding the rows up in other chunks."""
    if isinstance(want, dict):
        assert list(got) == list(want), place
        for key in want:
            assert_close(got[key], want[key], f"{place}.{key}")
    elif isinstance(want, list):
        assert len(got) == len(want), place
        for index, pair in enumerate(zip(got, want, strict=True)):
            assert_close(*pair, f"{place}[{index}]")
    else:
        assert got == (pytest.approx(want, rel=1e-5, abs=1e-8) if isinstance(want, float) else want), place


def assert_same_rows(got, want):
    """Two pandas frames hold the same values, whatever their indexes and however they mark missing ones."""

    def plain(frame):
        cells = frame.astype(object).where(frame.notna(), None).to_dict("list")
        assert not any(isinstance(cell, float) and math.isinf(cell) for column in cells.values() for cell in column)
        return cells

    assert_close(plain(got), plain(want))
