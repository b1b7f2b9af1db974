"""The kinds of data that the verbs take, and the way back from per-row results to each kind."""

from __future__ import annotations

import importlib.util
import json
import os
from collections.abc import Callable, Mapping
from typing import Any

from . import _native
from ._columns import column_names, convert, is_instance
from ._errors import refusal
from ._options import file_options
from ._results import Result


class Frame:
    """Rows that can be read any number of times."""

    data: _native.Data

    def per_row(self, model: _native.Model, plan: _native.Plan, result: Callable[[], Result]) -> Any:
        """A plan's results for these rows, as this kind of frame. `result` gives them as the command does."""
        rows, written = model.rows(plan, self.data)
        frame = self.like(rows)
        if isinstance(frame, RowResult):
            found = json.loads(written)
            vars(frame).update(notes=found["notes"], accuracy=found.get("accuracy"), _result=result)
        return frame

    def like(self, rows: _native.Rows) -> Any:
        """The rows as this kind of frame."""
        return Columns(rows.columns(arrays=importlib.util.find_spec("numpy") is not None))


class RowResult:
    """What a frame of residuals or predictions has besides the methods of its kind.

    Attributes:
        notes: What to know about the rows.
        accuracy: How the predictions did, if the new rows hold the response.
    """

    notes: list[str]
    accuracy: dict[str, float | None] | None
    _result: Callable[[], Result]

    def to_dict(self, *args: Any, **kwargs: Any) -> Any:
        """What the command prints with `--json`. With arguments, this is the frame's own `to_dict`."""
        if args or kwargs or "_result" not in vars(self):
            return super().to_dict(*args, **kwargs)  # type: ignore[misc]
        return self._result().to_dict()


class Columns(RowResult, dict[str, Any]):
    """Per-row results as a dict of columns."""

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Files(Frame):
    """Files with the same columns, or a folder of them."""

    def __init__(self, paths: list[str], reading: Mapping[str, Any], beside_fitted: bool | None):
        self.data = _native.Data.files(paths, file_options(reading), beside_fitted)


class Dict(Frame):
    """A dict of lists, arrays or series."""

    def __init__(self, given: Mapping[Any, Any]):
        names = column_names(given)
        # Lists are copied now, since they could be changed before a verb first reads them.
        columns = self._columns = [_held(name, values) for name, values in zip(names, given.values(), strict=True)]
        indexes = [values.index for values in columns if hasattr(values, "iloc")]
        if not all(index.equals(indexes[0]) for index in indexes[1:]):
            raise refusal("the series have different indexes", "align them first, with pandas.DataFrame(...)")
        rows = max(map(len, columns), default=0)
        self.data = _native.Data.frame(names, rows, lambda index: convert(names[index], columns[index]))

    def like(self, rows: _native.Rows) -> Any:
        return Columns(rows.columns(arrays=any(is_instance(values, "numpy", "ndarray") for values in self._columns)))


def _held(name: str, values: Any) -> Any:
    if isinstance(values, (str, bytes, dict, set)) or not hasattr(values, "__len__"):
        hint = "give a list or an array for each column; predict(at=...) takes single values"
        raise refusal(f'column "{name}" is of type {type(values).__name__}', hint, name)
    return values.copy() if isinstance(values, list) else values


class Arrow(Frame):
    """Anything that offers an Arrow stream. Per-row results from a library not known here are a dict of columns."""

    def __init__(self, given: Any):
        self.data = _native.Data.arrow(given)


class PyArrow(Arrow):
    """A pyarrow table, batch or reader."""

    def __init__(self, given: Any):
        if hasattr(given, "read_all"):
            given = given.read_all()
            if len(given) == 0:
                raise refusal("the stream has no rows left", "it can be read only once; pass a table instead")
        super().__init__(given)

    def like(self, rows: _native.Rows) -> Any:
        import pyarrow

        return pyarrow.table(rows.arrow())


class DuckDB(Arrow):
    """A DuckDB relation. Per-row results are a relation on the default connection."""

    def like(self, rows: _native.Rows) -> Any:
        import duckdb

        return duckdb.from_arrow(rows.arrow())


def frame_of(data: Any, reading: Mapping[str, Any], beside_fitted: bool | None = None) -> Frame:
    """The frame for whatever was given as data.

    `reading` holds the options for files. For new rows, `beside_fitted` says whether they were given for fitted ones.
    """
    if isinstance(data, dict):
        return Dict(data)
    if is_instance(data, "pandas", "DataFrame"):
        from ._pandas import Pandas

        return Pandas(data)
    if is_instance(data, "polars", "DataFrame") or is_instance(data, "polars", "LazyFrame"):
        from ._polars import Polars

        return Polars(data)
    if is_instance(data, "dask.dataframe", "DataFrame"):
        from ._dask import Dask

        return Dask(data)
    if is_instance(data, "pyspark.sql", "DataFrame"):
        from ._spark import Spark

        return Spark(data)
    if is_instance(data, "duckdb", "DuckDBPyRelation"):
        return DuckDB(data)
    if hasattr(data, "__arrow_c_stream__") and type(data).__name__ not in ("Series", "ChunkedArray"):
        return PyArrow(data) if type(data).__module__.startswith("pyarrow") else Arrow(data)
    if isinstance(data, Mapping):
        return Dict(data)
    paths = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return Files([os.fspath(path) for path in paths], reading, beside_fitted)
    raise TypeError(
        "the data must be a path, a dict of columns, a frame that offers an Arrow stream, or a Dask or Spark data "
        f"frame, not {type(data).__name__}"
    )
