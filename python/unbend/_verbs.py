"""The verbs that start from a formula or a file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import refusal
from ._frames import Files, Frame, frame_of
from ._model import Model, Path
from ._options import Options, Reading, Settings, split
from ._records import Record, Table
from ._results import Comparison, Result

if TYPE_CHECKING:
    from typing_extensions import Unpack


def fit(formula: str, data: Any, *, anova: int | None = None, **options: Unpack[Options]) -> Model:
    """Fit a formula such as "boxcox(y) ~ x + g" or "poisson(y) ~ x", estimating any powers that it leaves open.

    Args:
        formula: The model, in R's notation.
        data: A path or a list of paths, a dict of columns, a pandas, polars, pyarrow or DuckDB frame, anything else
            that offers an Arrow stream, or a Dask or Spark data frame. NaN is missing.
        anova: The type of the sums of squares: 1, 2 (the default) or 3. Naming it gives a generalised model
            likelihood-ratio tests in place of Wald's.
        robust: "hc0" to "hc3", for standard errors that allow unequal variances, or "hac" for serial correlation too.
            Every test and interval of the model follows them.
        lags: How many rows apart "hac" lets errors be correlated. By default a number is chosen for the data.
        cluster: The name of a column within whose levels the errors may be correlated, such as a subject or a firm.
        resistant: Whether to fit so that a few wild rows cannot move the answer. `resistant.rows` then names them.
        weights: Precision weights: the name of a column, or an expression such as `"1/conc^2"`.
        where: A condition that the rows must meet, such as "year >= 1960".
        drop_rows: Rows to leave out, numbered from 1 by their position.
        by: The name of a column, for each of whose levels a model is fitted.
        level: The level of every interval, by default 0.95.
        threads: The most threads to use. The results do not depend on it.
        delimiter, decimal, skip, header, text, dates, na, keep_na, encoding, sheet, keep_totals: How to read files, as
            for the command.

    Raises:
        UnbendError: If the formula or the data are at fault.
    """
    frame, settings, reading = _prepared([formula], data, options)
    return Model(_native.Model.fit(formula, frame.data, settings), frame, reading)._tested(anova)


def compare(formulas: Iterable[str], data: Any, **options: Unpack[Options]) -> Comparison:
    """Fit models of one response to the rows that all can use, and test each against the one before.

    The data and the options are those of `fit`.
    """
    several = [formulas] if isinstance(formulas, str) else list(formulas)
    frame, settings, _ = _prepared(several, data, options)
    return Comparison(_native.compare(several, frame.data, settings))


def advise(formula: str, data: Any, **options: Unpack[Options]) -> Advice:
    """Search for the scales, forms and interactions that a model should have.

    The data and the options are those of `fit`.
    """
    frame, settings, reading = _prepared([formula], data, options)
    advice = Advice(_native.Model.fit(formula, frame.data, settings).advise())
    advice._refit = lambda advised: Model(_native.Model.fit(advised, frame.data, settings), frame, reading)
    return advice


def load(path: Path, **reading: Unpack[Reading]) -> Model:
    """Read the model that `Model.save` or `unbend fit --save` wrote.

    The options for reading files, as in `fit`, apply to any files that its methods are then given.
    """
    if unknown := sorted(reading.keys() - Reading.__annotations__.keys()):
        raise TypeError(f"load() takes only the options for reading files, and not {unknown[0]}=")
    return Model(_native.Model.load(os.fspath(path)), reading={**reading, "is_loaded": True})


class Advice(Result):
    """Which model to fit, and why. Its `formula` is the advised one."""

    steps: Table
    alternatives: Table
    cures: Table
    before: Record
    after: Record
    _refit: Callable[[str], Model] | None = None

    def fit(self) -> Model:
        """Fit the advised formula, to the same data and with the same options."""
        if "groups" in self:
            raise refusal("each group has its own advice", "pass one of .groups.formula to unbend.fit")
        if self._refit is None:
            raise refusal("unpickled advice does not hold the rows", "pass its .formula to unbend.fit")
        return self._refit(self.formula)


def _prepared(formulas: list[str], data: Any, options: Options) -> tuple[Frame, Settings, dict[str, Any]]:
    for formula in formulas:
        if not isinstance(formula, str):
            raise TypeError(
                f"a formula is text such as 'y ~ x', and comes before the data; not {type(formula).__name__}"
            )
    settings, reading = split(options)
    frame = frame_of(data, reading)
    if reading and not isinstance(frame, Files):
        raise TypeError(f"{next(iter(reading))}= applies to files, and the data are of type {type(data).__name__}")
    return frame, settings, reading
