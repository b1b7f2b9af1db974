"""Each kind of model, of errors and of answer, through the Python package and through its peers in Python.

Usage: models.py JOB FILE.csv PROGRAM once|timed
`once` reads the file and does the job; `timed` prints its fastest seconds on the frame in memory. Each library is
imported only where it is used, so that a whole process pays for no other.
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from timing import fastest

NAMES = [f"x{index}" for index in range(1, 7)]
TERMS = " + ".join(NAMES)
QUADRATIC = f"y ~ poly(x1, 2) + poly(x2, 2) + x1:x2 + {' + '.join(NAMES[2:])}"


class Job(NamedTuple):
    """A verb of `examples/verbs.rs`, with its formula, its options and its peers. Those in R are in `models.R`."""

    verb: str
    formula: str
    options: dict[str, Any]
    peers: list[str]


JOBS = {
    "poisson": Job("fit", f"poisson(count) ~ {TERMS}", {}, ["scikit-learn", "glum", "R"]),
    "binomial": Job("fit", f"binomial(event) ~ {TERMS}", {}, ["scikit-learn", "glum", "R"]),
    "gamma": Job("fit", f"gamma(y) ~ {TERMS}", {}, ["scikit-learn", "glum", "R"]),
    "negbin": Job("fit", f"negbin(count) ~ {TERMS}", {}, ["statsmodels", "R"]),
    "variance": Job("fit", f"log(y) ~ {TERMS} + variance(log(x1))", {}, ["R"]),
    "ns": Job("fit", f"log(y) ~ ns(x1, 5) + {' + '.join(NAMES[1:])}", {}, ["R"]),
    "cluster": Job("fit", f"y ~ {TERMS}", {"cluster": "firm"}, ["pyfixest", "statsmodels", "R"]),
    "hac": Job("fit", f"y ~ {TERMS}", {"robust": "hac", "lags": 12}, ["statsmodels", "R"]),
    "resistant": Job("fit", f"log(y) ~ {TERMS}", {"resistant": True}, ["R"]),
    "means": Job("means", f"log(y) ~ {TERMS} + factor(site)", {}, ["R"]),
    "effects --mean": Job("mean", f"poisson(count) ~ {TERMS}", {}, ["statsmodels"]),
    "--total": Job("total", f"poisson(count) ~ {TERMS}", {}, ["statsmodels", "R"]),
    "--best": Job("best", QUADRATIC, {}, ["R"]),
    "--solve": Job("solve", "log(y) ~ x1", {}, ["R"]),
}


def with_unbend(job: str, frame: Any) -> object:
    """The answer, with its errors and intervals."""
    import unbend

    verb, formula, options, _ = JOBS[job]
    model = unbend.fit(formula, frame, **options)
    verbs: dict[str, Callable[[], object]] = {
        "fit": lambda: model.coefficients,
        "means": lambda: model.means().pairs,
        "mean": lambda: model.effects(mean=True).effects,
        "total": lambda: model.predict(total=True).total,
        "best": lambda: model.predict(best="max").best,
        "solve": lambda: model.solve("x1", new=frame),
    }
    return verbs[verb]()


def response(job: str, frame: Any) -> Any:
    """The column that a job models."""
    return frame[{"binomial": "event", "gamma": "y", "cluster": "y", "hac": "y"}.get(job, "count")]


def with_scikit_learn(job: str, frame: Any) -> object:
    """Coefficients alone."""
    from sklearn import linear_model

    models = {
        "poisson": linear_model.PoissonRegressor(alpha=0),
        "binomial": linear_model.LogisticRegression(C=float("inf")),
        "gamma": linear_model.GammaRegressor(alpha=0),
    }
    return models[job].set_params(solver="newton-cholesky", tol=1e-6).fit(frame[NAMES], response(job, frame))


def with_glum(job: str, frame: Any) -> object:
    """Coefficients alone."""
    import glum

    model = glum.GeneralizedLinearRegressor(family=job, alpha=0, gradient_tol=1e-6)
    return model.fit(frame[NAMES], response(job, frame))


def with_pyfixest(_: str, frame: Any) -> object:
    """Clustered errors."""
    import pyfixest

    return pyfixest.feols(f"y ~ {TERMS}", frame, vcov={"CRV1": "firm"}, lean=True).se()


def with_statsmodels(job: str, frame: Any) -> object:
    """From arrays, which spares it a formula."""
    import statsmodels.api as sm

    y, x = response(job, frame).to_numpy(), sm.add_constant(frame[NAMES].to_numpy())
    jobs: dict[str, Callable[[], object]] = {
        "negbin": lambda: sm.NegativeBinomial(y, x).fit(method="newton", disp=0).bse,
        "cluster": lambda: sm.OLS(y, x).fit(cov_type="cluster", cov_kwds={"groups": frame["firm"].to_numpy()}).bse,
        "hac": lambda: sm.OLS(y, x).fit(cov_type="HAC", cov_kwds={"maxlags": 12}).bse,
        "effects --mean": lambda: sm.Poisson(y, x).fit(disp=0).get_margeff().conf_int(),
        "--total": lambda: sm.Poisson(y, x).fit(disp=0).get_prediction(average=True).conf_int(),
    }
    return jobs[job]()


if __name__ == "__main__":
    import pandas

    warnings.simplefilter("ignore")
    name, path, program, mode = sys.argv[1:]
    work, data = globals()[f"with_{program.replace('-', '_')}"], pandas.read_csv(path, engine="pyarrow")
    work(name, data)
    if mode == "timed":
        print(fastest(lambda: work(name, data)))
