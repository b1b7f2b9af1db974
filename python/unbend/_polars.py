"""polars frames."""

from __future__ import annotations

from typing import Any

import polars

from . import _native
from ._frames import Arrow, RowResult

# polars exports these in forms of its own, and one of them would make the whole stream unreadable.
_UNPORTABLE = {"Null", "Int128", "UInt128", "Object"}


class ResultFrame(RowResult, polars.DataFrame):  # type: ignore[misc]
    """Per-row results as a polars frame."""


class Polars(Arrow):
    """A polars frame. A lazy one is collected, once."""

    def __init__(self, given: Any):
        self._is_lazy = isinstance(given, polars.LazyFrame)
        frame = given.collect() if self._is_lazy else given
        odd = [_portable(frame[name]) for name, dtype in frame.schema.items() if type(dtype).__name__ in _UNPORTABLE]
        super().__init__(frame.with_columns(odd) if odd else frame)

    def like(self, rows: _native.Rows) -> Any:
        frame = ResultFrame(rows.arrow())
        return frame.lazy() if self._is_lazy else frame


def _portable(column: Any) -> Any:
    """A column in a type that Arrow has, with all its digits."""
    if column.dtype == polars.Object:
        return polars.Series(column.name, [None if cell is None else str(cell) for cell in column], polars.String)
    decimals = column.cast(polars.Decimal(38, 0) if column.dtype.is_integer() else polars.Float64, strict=False)
    return decimals if decimals.null_count() == column.null_count() else column.cast(polars.String)
