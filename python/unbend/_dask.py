"""Dask data frames: each task folds one partition, and only its state comes back."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import dask
import dask.dataframe
import pandas

from . import _native
from ._columns import column_names, convert
from ._errors import refusal
from ._frames import Frame
from ._pandas import Pandas
from ._results import Result


class Dask(Frame):
    """A Dask data frame, which is computed by whichever scheduler is current."""

    def __init__(self, given: Any):
        self._partitions = _Partitions(given.copy())
        self.data = _native.Data.cluster(_schema(self._partitions.frame), self._partitions.fold)

    def per_row(self, model: _native.Model, plan: _native.Plan, result: Callable[[], Result]) -> Any:
        frame = self._partitions.frame
        parts = self._partitions.map(_rows, plan.encode(), plan.inputs())
        return dask.dataframe.from_delayed(
            parts,
            meta=Pandas(frame._meta).aligned(plan.empty(self.data), rows_before=0),
            divisions=frame.divisions if frame.known_divisions and len(parts) == frame.npartitions else None,
            verify_meta=False,
        )


def _schema(frame: Any) -> _native.Data:
    """Columns whose types are those of the frame's, with the order of the levels where they have one."""
    names, example = column_names(frame.columns), frame._meta_nonempty

    def column(index: int) -> _native.Column:
        values = example.iloc[:, index]
        if isinstance(values.dtype, pandas.CategoricalDtype) and not frame[values.name].cat.known:
            # Until it has read them, Dask knows neither the levels nor whether they are ordered.
            types = dask.compute(*(part.dtype for part in frame[values.name].to_delayed()))
            levels = list(dict.fromkeys(level for dtype in types for level in dtype.categories))
            values = pandas.Categorical([], levels, ordered=any(dtype.ordered for dtype in types))
        return convert(names[index], values)

    return _native.Data.frame(names, 0, column)


class _Partitions:
    """The partitions of some columns, with their lengths, which number the rows."""

    def __init__(self, frame: Any):
        self.frame = frame
        self._labels = dict(zip(column_names(frame.columns), frame.columns, strict=True))
        # Dask may cut the rows differently for each choice of columns, so each is counted.
        self._counted: dict[frozenset[str], tuple[list[Any], list[int]]] = {}

    def map(self, task: Callable[..., Any], work: bytes, columns: list[str]) -> list[Any]:
        """`task(partition, work, rows_before, length)` for each partition of the columns, not yet computed."""
        key = frozenset(columns)
        if key not in self._counted:
            labels = [label for name, label in self._labels.items() if name in key]
            parts = self.frame[labels or list(self.frame.columns[:1])].to_delayed()
            self._counted[key] = parts, list(dask.compute(*map(dask.delayed(len), parts)))
        parts, lengths = self._counted[key]
        shared, delayed = dask.delayed(work), dask.delayed(task)
        places = zip(parts, accumulate(lengths, initial=0), lengths, strict=False)
        return [delayed(part, shared, rows_before, length) for part, rows_before, length in places]

    def fold(self, job: bytes, columns: list[str]) -> list[bytes]:
        """Each partition's state, in order."""
        return list(dask.compute(*self.map(_fold, job, columns)))


def _as_counted(partition: Any, length: int) -> Pandas:
    if len(partition) != length:
        raise refusal("a partition's rows changed between passes", "persist() the data frame first")
    return Pandas(partition)


def _fold(partition: Any, job: bytes, rows_before: int, length: int) -> bytes:
    return _as_counted(partition, length).data.fold(job, rows_before)


def _rows(partition: Any, plan: bytes, rows_before: int, length: int) -> Any:
    frame = _as_counted(partition, length)
    return frame.aligned(_native.Plan(plan).run(frame.data, rows_before), rows_before)
