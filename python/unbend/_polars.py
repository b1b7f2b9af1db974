"""polars frames."""

from __future__ import annotations

from typing import Any

import polars

from . import _native
from ._frames import Arrow, RowResult

_UNPORTABLE = {"Null", "Int128", "UInt128"}


class ResultFrame(RowResult, polars.DataFrame):  # type: ignore[misc]
    """Per-row results as a polars frame."""


class Polars(Arrow):
    """A polars frame. A lazy one is collected, once."""

    def __init__(self, given: Any):
        self._is_lazy = isinstance(given, polars.LazyFrame)
        frame = given.collect() if self._is_lazy else given
        # polars exports these in forms of its own, and one of them would make the whole stream unreadable.
        odd = [index for index, dtype in enumerate(frame.dtypes) if type(dtype).__name__ in _UNPORTABLE]
        super().__init__(frame.with_columns(polars.nth(odd).cast(polars.Float64)) if odd else frame)

    def like(self, rows: _native.Rows) -> Any:
        frame = ResultFrame(rows.arrow())
        return frame.lazy() if self._is_lazy else frame
