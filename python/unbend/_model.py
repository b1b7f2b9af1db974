"""The fitted model and its verbs."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from . import _native
from ._errors import refusal
from ._frames import Frame, frame_of
from ._options import Point, counted, names, points
from ._page import Plot, Report
from ._records import Record
from ._results import Calibration, Check, Effects, Fit, Means, Predictions, Profile, Residuals, Result

Path: TypeAlias = str | os.PathLike[str]


class Model(Fit):
    """A formula fitted to data, from `unbend.fit` or `unbend.load`. Its attributes are those of `summary()`.

    A model refers to its data, for the methods that go over the rows again. One that was loaded or unpickled does not:
    it predicts without them, and its other methods take the same data again as `data=`.
    """

    _anova: str | None = None

    def __init__(self, native: _native.Model, frame: Frame | None = None, reading: Mapping[str, Any] | None = None):
        self._native, self._frame, self._reading = native, frame, reading or {}

    def __getattr__(self, name: str) -> Any:
        # The summary is made on first use, since a model that is fitted only to predict has no need of it.
        if name == "_outcome":
            self._outcome = self._native.summary(self._anova)
            return self._outcome
        return self._native.formula if name == "formula" else super().__getattr__(name)

    def __getstate__(self) -> dict[str, Any]:
        # Tests by likelihood ratios need the rows, which a pickle lacks, so their summary goes along.
        summary = {} if self._anova is None else super().__getstate__()
        return {**summary, "_native": self._native.to_json(), "_reading": self._reading, "_anova": self._anova}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _native=_native.Model.from_json(state["_native"]), _frame=None)

    def _tested(self, anova: int | str | None) -> Model:
        """This model, whose summary is to have this ANOVA. One that is named is made at once, to show any fault."""
        if anova is not None:
            self._anova = str(anova)
            self._outcome = self._native.summary(self._anova)
        return self

    def _on(self, data: Any) -> Model:
        """This model with `data` as its rows, if any are given."""
        if data is None:
            return self
        frame = frame_of(data, self._reading)
        return Model(self._native.with_data(frame.data), frame, self._reading)

    def summary(self, *, anova: int | None = None, robust: str | None = None, data: Any = None) -> Fit:
        """The powers, the equation, the coefficients and the ANOVA, by default with the tests that `fit` was given.

        Args:
            anova: The type of the sums of squares, as for `unbend.fit`.
            robust: Robust errors for this summary alone, as in `with_errors`.
            data: The fitted rows, for a model that was loaded.
        """
        model = self._on(data) if robust is None else self.with_errors(robust=robust, data=data)
        if model is self and anova is None:
            return Fit(self._outcome)
        return Fit(model._native.summary(self._anova if anova is None else str(anova)))

    def with_errors(
        self, *, robust: str | None = None, lags: int | None = None, cluster: str | None = None, data: Any = None
    ) -> Model:
        """The same model with other standard errors, which are given as to `unbend.fit`. It needs the rows."""
        model = self._on(data)
        native = model._native.with_errors(robust, None if lags is None else counted("lags", lags, least=0), cluster)
        return Model(native, model._frame, self._reading)._tested(self._anova)

    def at_level(self, level: float) -> Model:
        """The same model, with its intervals at another level, such as 0.9."""
        return Model(self._native.at_level(level), self._frame, self._reading)._tested(self._anova)

    def profile(self, grid: Sequence[float] | str | None = None, *, data: Any = None) -> Profile:
        """How the fit changes with the power of the response, on a `grid` of (from, to, step)."""
        written = grid if grid is None or isinstance(grid, str) else ":".join(map(str, grid))
        return Profile(self._on(data)._native.profile(written))

    def check(self, data: Any = None) -> Check:
        """Whether the assumptions hold, and which rows are unusual."""
        return Check(self._on(data)._native.check())

    def effects(
        self,
        *,
        plus: Mapping[str, float] | None = None,
        times: Mapping[str, float] | None = None,
        at: Point | Iterable[Point] | None = None,
        of: str | Iterable[str] = (),
        mean: bool = False,
        data: Any = None,
    ) -> Effects:
        """What changes in the predictors do to the median response. By default each predictor gets a natural change.

        Args:
            plus: Amounts to add to predictors, such as `{"x": 10}`.
            times: Factors to multiply predictors by, such as `{"x": 2}`.
            at: Values to hold other predictors at, such as `{"z": 4}`, or a list of such points.
            of: The predictors whose effects are wanted, if not all of them.
            mean: Whether to give the changes in the mean, which totals follow, and not in the median.
            data: The fitted rows, for a model that was loaded.
        """
        added, multiplied = list((plus or {}).items()), list((times or {}).items())
        return Effects(self._on(data)._native.effects(added, multiplied, points(at), names(of), mean))

    def means(
        self,
        of: str | Iterable[str] = (),
        *,
        within: str | Iterable[str] = (),
        at: Point | Iterable[Point] | None = None,
        adjust: str = "tukey",
    ) -> Means:
        """Each level's marginal median and mean in the original units, and each pair's difference and ratio.

        Args:
            of: The factor whose levels are compared, or several for their combinations. By default each takes its turn.
            within: Factors in each of whose levels the comparison is made anew.
            at: Values to hold other predictors at, in place of their averages.
            adjust: How the pairs allow for their number: "tukey", "holm", "bonferroni" or "none".
        """
        return Means(self._native.means(names(of), names(within), points(at), adjust))

    def solve(
        self,
        variable: str,
        target: float | None = None,
        *,
        new: Any = None,
        at: Point | Iterable[Point] | None = None,
        replicates: int = 1,
        keep: str | Iterable[str] = (),
        as_frame: bool = True,
        output: Path | None = None,
    ) -> Any:
        """The values of `variable` at which the median response is `target`, or is that of each row of `new`.

        Args:
            variable: A numeric predictor.
            target: One response.
            new: Rows that hold the response, of any kind that `fit` takes.
            at: Values for the other predictors.
            replicates: How many readings each response is the mean of, on the model's scale.
            keep: Columns of `new` to copy into the result; "." is all of them.
            as_frame: If false, the result is `Calibration` whatever `new` is.
            output: A .csv or .parquet file to stream the rows to. The result is then only a record of the notes.

        Returns:
            For rows, a frame of their kind with a row for each; for a target, `Calibration`.
        """
        native, kept, count = self._native, names(keep), counted("replicates", replicates, least=1)
        if (target is None) == (new is None):
            raise TypeError("give either a target or new= rows")
        if target is not None:
            if kept or output is not None:
                raise TypeError("a target gives no rows, so it goes with neither keep= nor output=")
            return Calibration(native.solve(variable, target, points(at), count))
        frame = self._new_frame(new)
        plan = native.plan_unknowns(frame.data, variable, points(at), count, kept)
        return self._per_row(
            frame, as_frame, output, lambda: plan, lambda: Calibration(native.unknowns(plan, frame.data))
        )

    def _new_frame(self, new: Any) -> Frame:
        """New rows. The options that a model was loaded with are meant for them, until it is given its own rows."""
        return frame_of(new, self._reading, self._frame is not None or "is_loaded" not in self._reading)

    def predict(
        self,
        new: Any = None,
        *,
        at: Point | Iterable[Point] | None = None,
        total: bool = False,
        best: str | None = None,
        keep: str | Iterable[str] = (),
        as_frame: bool = True,
        output: Path | None = None,
        data: Any = None,
    ) -> Any:
        """The median, the mean and their intervals in the original units, for new rows or at some points.

        Args:
            new: Rows of any kind that `fit` takes. Without these or `at`, the rows that were fitted are predicted.
            at: A point such as `{"x": 1, "g": "a"}`, or a list of them. A list of values, or "0:10:2", is a grid.
            total: Whether to add up the means. The result is then `Predictions` with a `total`, but no rows of `new`.
            best: "max" or "min", to find the best settings of the predictors that `at` does not hold.
            keep: Columns of `new` to copy into the result; "." is all of them.
            as_frame: If false, the result is `Predictions` whatever `new` is.
            output: A .csv or .parquet file to stream the rows to. The result is then only a record of the notes.
            data: The fitted rows, for a model that was loaded. They are needed only in place of `new`.

        Returns:
            For rows, a frame of their kind with a row for each; for points, `Predictions`.
        """
        model, kept = self._on(data), names(keep)
        native = model._native
        if best is not None:
            if new is not None or total or kept or output is not None:
                raise TypeError("best= goes with at= alone")
            return Predictions(native.best(best, points(at)))
        if at is not None:
            if new is not None or kept or output is not None:
                raise TypeError("at= goes with none of new rows, keep= and output=")
            return Predictions(native.predict_at(points(at), total))
        frame = model._frame if new is None else self._new_frame(new)
        if frame is None:
            raise refusal("there is nothing to predict", "give new rows, or a point as at=")
        others = None if new is None else frame.data
        if total:
            if kept or output is not None:
                raise TypeError("total= gives no rows, so it goes with neither keep= nor output=")
            return Predictions(native.total(others))
        return model._per_row(
            frame,
            as_frame,
            output,
            lambda: native.plan_predictions(others, kept),
            lambda: Predictions(native.predict(others, kept)),
        )

    def residuals(
        self, data: Any = None, *, keep: str | Iterable[str] = (), as_frame: bool = True, output: Path | None = None
    ) -> Any:
        """Each used row's fit, residuals and influence, as the kind of frame that the model was given.

        Args:
            data: The fitted rows, for a model that was loaded.
            keep: Columns of the data to copy into the result; "." is all of them.
            as_frame: If false, the result is `Residuals` whatever the data are.
            output: A .csv or .parquet file to stream the rows to. The result is then only a record of the notes.
        """
        model, kept = self._on(data), names(keep)
        native = model._native
        return model._per_row(
            model._frame,
            as_frame,
            output,
            lambda: native.plan_residuals(kept),
            lambda: Residuals(native.residuals(kept)),
        )

    def _per_row(
        self,
        frame: Frame | None,
        as_frame: bool,
        output: Path | None,
        plan: Callable[[], _native.Plan],
        result: Callable[[], Result],
    ) -> Any:
        """The rows of a plan in the form that was asked for. Without a frame, `result` says that one is needed."""
        if frame is not None and output is not None:
            return Record(json.loads(self._native.write_rows(plan(), frame.data, os.fspath(output))))
        return frame.per_row(self._native, plan(), result) if frame is not None and as_frame else result()

    def report(self, path: Path | None = None, *, plots: Path | None = None, data: Any = None) -> Report:
        """The whole analysis as one page, which shows itself in a notebook.

        Args:
            path: An HTML file to write the page to.
            plots: A folder to write each plot to, as SVG.
            data: The fitted rows, for a model that was loaded.
        """
        native = self._on(data)._native
        results, html, drawn = native.report()
        if plots is not None:
            os.makedirs(plots, exist_ok=True)
            for name, svg in drawn:
                native.write(os.path.join(plots, f"{name}.svg"), svg)
        # The page comes last, so that a failure leaves the old one.
        if path is not None:
            native.write(os.fspath(path), html)
        return Report(html, {name: Plot(name, svg) for name, svg in drawn}, results)

    def plots(self, data: Any = None) -> dict[str, Plot]:
        """The report's plots by name, each of which shows itself in a notebook."""
        return self.report(data=data).plots

    def save(self, path: Path) -> None:
        """Write the model, without its rows, to a file that `unbend.load` and the command read."""
        self._native.write(os.fspath(path), self._native.to_json())
