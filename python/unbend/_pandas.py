"""pandas frames. Their arrays are read in place, which needs no pyarrow and leaves unused columns alone."""

from __future__ import annotations

from typing import Any

import pandas

from . import _native
from ._columns import column_names, convert
from ._frames import Frame, RowResult


class ResultFrame(RowResult, pandas.DataFrame):  # type: ignore[misc]
    """Per-row results as a pandas frame. Frames that are derived from it are plain ones."""

    def __reduce__(self) -> tuple[Any, ...]:
        return pandas.DataFrame, (pandas.DataFrame(self),)


class Pandas(Frame):
    """A pandas frame, as it stood when it was given."""

    def __init__(self, given: Any):
        # While this view lives, copy-on-write keeps later edits of the frame away from its arrays.
        view = given.copy(deep=False)
        names, self._index = column_names(view.columns.tolist()), view.index
        self._view, self._names = view, names
        # Making a series of each column takes longer than a small fit.
        array = getattr(view, "_get_column_array", None) or (lambda index: view.iloc[:, index])
        self.data = _native.Data.frame(names, len(self._index), lambda index: convert(names[index], array(index)))

    def like(self, rows: _native.Rows) -> Any:
        return ResultFrame(self.aligned(rows, rows_before=0))

    def aligned(self, rows: _native.Rows, rows_before: int) -> Any:
        """The rows as a plain frame, each with the index label of the row that it is about."""
        columns = rows.columns(arrays=True)
        booleans = rows.booleans()
        for name, values in columns.items():
            if isinstance(values, list):
                columns[name] = pandas.array(values, dtype="boolean" if name in booleans else "string")
        is_whole = len(columns["row"]) == len(self._index)
        places = slice(None) if is_whole else columns["row"] - (rows_before + 1)
        # Taken from the frame itself, the copied columns keep their types.
        for name, shown in rows.kept:
            columns[shown] = self._view.iloc[places, self._names.index(name)].array.copy()
        return pandas.DataFrame(columns, index=self._index[places], copy=False)
