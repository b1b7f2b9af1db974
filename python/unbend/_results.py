"""What the verbs return. With `by=`, the fields of each group's result are in `groups`."""

from __future__ import annotations

import json
from functools import cached_property
from typing import Any, NamedTuple

from ._native import Outcome
from ._records import Fields, Record, Table

_WIDTH = 100


class Rendered(NamedTuple):
    """An outcome in all its forms, which unlike the outcome can be pickled."""

    as_json: str
    as_text: str
    as_html: str

    def json(self) -> str:
        return self.as_json

    def text(self, width: int) -> str:
        return self.as_text

    def html(self) -> str:
        return self.as_html


class Result(Fields):
    """A verb's answer. It prints as the command does, and the fields of the command's JSON are its attributes."""

    formula: str
    rows: Record
    notes: list[str]
    groups: Table
    resistant: Record

    def __init__(self, outcome: Outcome | Rendered):
        self._outcome = outcome

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`, as plain dicts and lists."""
        fields: dict[str, Any] = json.loads(self._outcome.json())
        return fields

    @cached_property
    def _parsed(self) -> dict[str, Any]:
        return self.to_dict()

    def _fields(self) -> dict[str, Any]:
        return self._parsed

    def __repr__(self) -> str:
        return self._outcome.text(_WIDTH).rstrip()

    def _repr_html_(self) -> str:
        return self._outcome.html()

    def __getstate__(self) -> dict[str, Any]:
        return {"_outcome": Rendered(self._outcome.json(), repr(self), self._repr_html_())}


class Fit(Result):
    """The powers, the equation, the coefficients, the ANOVA and the quality of a fit."""

    family: str | None
    link: str | None
    lambda_: Record | None
    powers: Table
    variance: Record | None
    coefficients: Table
    fit: Record
    equations: list[str]
    anova: Table


class Profile(Result):
    """The fit at each power of the response."""

    lambda_: Record | None
    profile: Table


class Check(Result):
    """Whether the assumptions hold, and which rows are unusual."""

    verdict: Record
    findings: Table
    tests: Record
    outlier: Record | None
    press: float | None
    predicted_r_squared: float | None
    vif: Table
    unusual: Table
    lambda_influence: Record | None


class Comparison(Result):
    """Several models of one response, each tested against the one before."""

    models: Table
    tests: Table


class Answer(Result):
    """A result in the original units, with what the checks found and what was done about it."""

    verdict: Record | None
    spread: str | None
    caution: str | None


class Effects(Answer):
    """What changes in the predictors do to the median or the mean response."""

    effects: Table


class Predictions(Answer):
    """What to expect at some points, in the original units."""

    predictions: Table
    total: Record
    best: Record


class Means(Answer):
    """Each level's marginal median and mean, and each pair's difference and ratio."""

    adjust: str
    means: Table
    pairs: Table
    sentences: list[str]


class Residuals(Result):
    """Each used row's fit, residuals and influence."""

    residuals: Table


class Calibration(Answer):
    """The values of a predictor that give a response."""

    target: float
    solutions: Table
