"""Every combination of model, errors, weights, groups and verb either works, alike on Dask, or is refused by name.

By default each model meets each kind of errors once, while the weights and the groups take turns. EVERY_COMBINATION=1
runs them all, which wants a release build.
"""

import copy
import functools
import itertools
import json
import os

import dask
import dask.dataframe
import numpy
import pandas
import pytest
from support import assert_close

import unbend

MODELS = {
    "plain": "y ~ x + g",
    "power": "boxcox(y) ~ x + g",
    "predictor's power": "log(y) ~ boxcox(x) + g",
    "variance": "boxcox(y) ~ ns(x, 2) + g + variance(g)",
    "poisson": "poisson(count) ~ x + g",
    "negbin": "negbin(count) ~ x + g",
    "binomial": "binomial(hits, 12) ~ x + g",
    "link's power": 'gamma(y, link="boxcox") ~ x + g',
}
ERRORS = {
    "classical": {},
    "hc3": {"robust": "hc3"},
    "hac": {"robust": "hac"},
    "cluster": {"cluster": "unit"},
    "resistant": {"resistant": True},
}
VERBS = {
    "fit": lambda model, data, options: model,
    "profile": lambda model, data, options: model.profile((0, 1, 0.5)),
    "check": lambda model, data, options: model.check(),
    "residuals": lambda model, data, options: computed(model.residuals()),
    "compare": lambda model, data, options: unbend.compare([model.formula, f"{model.formula} + z"], data, **options),
    "predict": lambda model, data, options: model.predict(at={**held(options), "x": 4}, total=True),
    "solve": lambda model, data, options: model.solve("x", target(model), at=held(options)),
    "best": lambda model, data, options: model.predict(best="max"),
    "effects": lambda model, data, options: model.effects(),
    "effects on the mean": lambda model, data, options: model.effects(mean=True),
    "means": lambda model, data, options: model.means("g"),
    "save": lambda model, data, options: copy.deepcopy(model).means("g"),
    "advise": lambda model, data, options: unbend.advise(model.formula, data, **options),
    "report": lambda model, data, options: model.report(),
}
SLOW_VERBS = ["advise", "report"]


def refusal(model, errors, verb):
    """What the message must name, if the combination is refused."""
    if errors == "resistant" and model == "variance":
        return r"resistant.*variance\(\)"
    if errors == "resistant" and model in ("poisson", "negbin", "binomial", "link's power"):
        return "resistant.*generalised model"
    if verb == "profile" and model == "binomial":
        return "link of a probability"
    return None


def held(options):
    return {"g": "a", **({"w": 1} if "weights" in options else {})}


def target(model):
    return {"bin": 0.5, "poi": 6, "neg": 6}.get(model.formula[:3], 40)


def computed(rows):
    table = rows.compute() if isinstance(rows, dask.dataframe.DataFrame) else rows
    return json.loads(pandas.DataFrame(table).to_json(double_precision=15))


@pytest.fixture(scope="module")
def rows():
    rng, count = numpy.random.default_rng(11), 96
    x, g = rng.uniform(1, 9, count), numpy.arange(count) % 3
    signal = 0.2 * x + 0.3 * g
    return pandas.DataFrame(
        {
            "y": (3 + 3 * signal + rng.normal(scale=0.3, size=count)) ** 2,
            "count": rng.poisson(rng.gamma(4, numpy.exp(0.5 + signal) / 4)),
            "hits": rng.binomial(12, 1 / (1 + numpy.exp(1.2 - signal))),
            "x": x,
            "z": rng.normal(size=count),
            "g": numpy.array(["a", "b", "c"])[g],
            "w": rng.integers(1, 4, count),
            "unit": numpy.arange(count) // 4,
            "site": rng.choice(["north", "south"], count),
        }
    )


def cases():
    shapes = list(itertools.product([False, True], repeat=2))
    for turn, (model, errors) in enumerate(itertools.product(MODELS, ERRORS)):
        if os.environ.get("EVERY_COMBINATION"):
            yield from ((model, errors, *shape, list(VERBS)) for shape in shapes)
        else:
            verbs = [verb for verb in VERBS if verb not in SLOW_VERBS or turn % 12 == 5 * SLOW_VERBS.index(verb)]
            yield model, errors, *shapes[turn % 4], verbs


@pytest.mark.parametrize(("model", "errors", "is_weighted", "is_grouped", "verbs"), list(cases()))
def test_it_works_or_is_refused_by_name(rows, model, errors, is_weighted, is_grouped, verbs):
    options = ERRORS[errors] | ({"weights": "w"} if is_weighted else {}) | ({"by": "site"} if is_grouped else {})
    sources = [rows, dask.dataframe.from_pandas(rows, npartitions=2)]
    fit = functools.cache(lambda source: unbend.fit(MODELS[model], sources[source], **options))

    def answer(verb, source):
        result = VERBS[verb](fit(source), sources[source], options)
        return result if isinstance(result, dict) else result.to_dict()

    with dask.config.set(scheduler="synchronous"):
        for verb in verbs:
            if cause := refusal(model, errors, verb):
                for source in range(2):
                    with pytest.raises(unbend.UnbendError, match=cause):
                        answer(verb, source)
                continue
            local = answer(verb, 0)
            assert [group for group in local.get("groups") or [] if "error" in group] == [], verb
            assert_close(answer(verb, 1), local, verb)
