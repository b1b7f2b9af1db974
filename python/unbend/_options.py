"""Keyword options, checked and put in the forms that the extension takes."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias, TypedDict

from ._errors import UnbendError

Point: TypeAlias = str | Mapping[str, object]


class Settings(NamedTuple):
    """The options of a fit, as the extension takes them."""

    weights: str | None
    where: str | None
    drop_rows: list[int]
    by: str | None
    level: float
    robust: str | None
    lags: int | None
    cluster: str | None
    resistant: bool
    threads: int | None


class Reading(TypedDict, total=False):
    """How files are read, where what is detected will not do."""

    delimiter: str
    decimal: str
    skip: int
    header: int
    text: str | Iterable[str]
    dates: str
    keep_na: bool
    na: str | float | Iterable[str | float]
    encoding: str
    sheet: str | int
    keep_totals: bool


class Options(Reading, total=False):
    """The options that every verb takes. `unbend.fit` describes them."""

    weights: str | None
    where: str | None
    drop_rows: int | Iterable[int]
    by: str | None
    level: float
    robust: str | None
    lags: int | None
    cluster: str | None
    resistant: bool
    threads: int | None


def split(options: Options) -> tuple[Settings, dict[str, Any]]:
    """The settings of a fit, and the options for reading its files."""
    rest: dict[str, Any] = dict(options)
    texts = {option: rest.pop(option, None) for option in ("weights", "where", "by", "robust", "cluster")}
    for option, value in texts.items():
        if value is not None and not isinstance(value, str):
            examples = {
                "where": "a condition as text, such as 'x > 0'",
                "weights": "a column's name or an expression",
                "robust": "a kind of errors, such as 'hc3'",
            }
            wanted = examples.get(option, "the name of a column")
            raise TypeError(f"{option}= takes {wanted}, not {type(value).__name__}")
    lags, threads = rest.pop("lags", None), rest.pop("threads", None)
    settings = Settings(
        drop_rows=[counted("drop_rows", row) for row in _listed(rest.pop("drop_rows", ()))],
        level=rest.pop("level", 0.95),
        resistant=bool(rest.pop("resistant", False)),
        lags=None if lags is None else counted("lags", lags, least=0),
        threads=None if threads is None else counted("threads", threads),
        **texts,
    )
    for option in rest:
        if option in ("family", "link"):
            raise TypeError(f"the {option} is written in the formula, as in 'gamma(y, link=\"inverse\") ~ x'")
        if option not in Reading.__annotations__:
            raise TypeError(f"there is no option {option}=; the options are {', '.join(Options.__annotations__)}")
    return settings, rest


def counted(option: str, value: int, least: int = 1) -> int:
    """The value of an option that takes whole numbers."""
    if isinstance(value, bool) or operator.index(value) < least:
        raise UnbendError(f"{option}= takes whole numbers from {least}, not {value!r}")
    return operator.index(value)


def file_options(reading: Mapping[str, Any]) -> dict[str, object]:
    """Every option for reading files, with None for those that are to be detected."""
    options: dict[str, object] = {option: reading.get(option) for option in Reading.__annotations__}
    options |= {own: counted(own, reading[own], least=0) for own in ("skip", "header") if options[own] is not None}
    options["sheet"] = None if options["sheet"] is None else str(options["sheet"])
    options |= {option: names(() if options[option] is None else options[option]) for option in ("na", "text")}
    return options | {option: bool(reading.get(option)) for option in ("keep_na", "keep_totals")}


def names(given: object) -> list[str]:
    """One name or several, as a list."""
    return [str(name) for name in _listed(given)]


def points(at: Point | Iterable[Point] | None) -> list[str | list[tuple[str, list[str]]]]:
    """One point or several, each as the command takes it or as each column with its values."""
    several = [] if at is None else [at] if isinstance(at, str | Mapping) else at
    return [point if isinstance(point, str) else _columns(point) for point in several]


def _columns(point: Mapping[str, object]) -> list[tuple[str, list[str]]]:
    if not isinstance(point, Mapping):
        raise TypeError(f"at= takes a dict of values, or a list of such dicts, not a list of {type(point).__name__}")
    return [(str(column), names(own)) for column, own in point.items()]


def _listed(value: Any) -> Iterable[Any]:
    """One value or several, as several."""
    is_several = isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0
    return list(value) if is_several else [value]
