"""The parts of a result: records with attributes, and tables of them."""

from __future__ import annotations

import html
import keyword
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_SHOWN_ROWS = 60


def wrapped(value: Any) -> Any:
    """A value from JSON, with its objects as records and its lists of objects as tables."""
    if isinstance(value, dict):
        return Record(value)
    if isinstance(value, list) and (not value or any(isinstance(item, dict) for item in value)):
        return Table(value)
    return value


class Fields:
    """Named values that can be read as attributes or by key. `lambda`, being a keyword, is the attribute `lambda_`."""

    def _fields(self) -> dict[str, Any]:
        raise NotImplementedError

    def __getitem__(self, name: str) -> Any:
        value = self._fields()[name]
        return list(value) if name == "notes" else wrapped(value)

    def __contains__(self, name: object) -> bool:
        return name in self._fields()

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields())

    def __getattr__(self, name: str) -> Any:
        # Python and notebooks probe for private names, which must not start any work.
        if name.startswith("_"):
            raise AttributeError(name)
        if name.removesuffix("_") in self:
            return self[name.removesuffix("_")]
        advice = "; each of its .groups has its own results" if "groups" in self else ""
        raise AttributeError(f"{type(self).__name__} has no {name!r}, but has {', '.join(self)}{advice}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name + "_" * keyword.iskeyword(name) for name in self)]


class Record(Fields, Mapping[str, Any]):
    """One object in a result, such as `model.lambda_` or a row of `model.coefficients`."""

    def __init__(self, values: dict[str, Any]):
        self._values = values

    def _fields(self) -> dict[str, Any]:
        return self._values

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Record({', '.join(f'{_shown(name)}={_shown(value)}' for name, value in self._values.items())})"


class Table(Sequence[Any]):
    """Records with the same fields.

    `table[0]` is a row by position, `table["x"]` is the row whose first field is "x", and `table.estimate` is a column.
    """

    def __init__(self, rows: list[dict[str, Any] | None]):
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __eq__(self, other: object) -> bool:
        return self._rows == (other._rows if isinstance(other, Table) else other)

    def __getitem__(self, key: int | slice | str) -> Any:
        if not isinstance(key, str):
            return wrapped(self._rows[key])
        labels = [next(iter(row.values())) if row else None for row in self._rows]
        if labels.count(key) != 1:
            raise KeyError(f"{key!r} names {labels.count(key)} of the rows {labels[:_SHOWN_ROWS]}")
        return self[labels.index(key)]

    def __getattr__(self, name: str) -> list[Any]:
        field = name.removesuffix("_")
        if name.startswith("_") or (self._rows and field not in self._names()):
            raise AttributeError(f"the table has no column {name!r}")
        return [wrapped(row.get(field)) if row else None for row in self._rows]

    def _names(self) -> list[str]:
        return list(dict.fromkeys(name for row in self._rows for name in row or ()))

    def to_columns(self) -> dict[str, list[Any]]:
        """Each column by name. An interval `ci` becomes `ci_low` and `ci_high`."""
        columns: dict[str, list[Any]] = {}
        for name in self._names():
            values = [row.get(name) if row else None for row in self._rows]
            # A column that was copied from the data may have such a name too.
            is_named = name in ("ci", "pi") or name.endswith("_ci")
            if is_named and all(isinstance(value, list | None) for value in values):
                for place, end in enumerate(["low", "high"]):
                    columns[f"{name}_{end}"] = [interval and interval[place] for interval in values]
            else:
                columns[name] = values
        return columns

    def to_pandas(self) -> Any:
        """The table as a pandas frame."""
        import pandas

        return pandas.DataFrame(self.to_columns())

    def to_polars(self) -> Any:
        """The table as a polars frame."""
        import polars

        return polars.DataFrame(self.to_columns(), strict=False)

    def _cells(self) -> list[list[str]]:
        """The header and the first rows, as text."""
        columns = Table(self._rows[:_SHOWN_ROWS]).to_columns()
        more = [["…"] * len(columns)] if len(self) > _SHOWN_ROWS else []
        return [*(list(map(_shown, row)) for row in [columns, *zip(*columns.values(), strict=True)]), *more]

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join("  ".join(map(str.rjust, row, widths)) for row in cells) if widths else repr(self._rows)

    def _repr_html_(self) -> str:
        def line(tag: str, row: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"

        header, *rows = self._cells()
        return (
            f"<table><thead>{line('th', header)}</thead><tbody>{''.join(line('td', r) for r in rows)}</tbody></table>"
        )


def _shown(value: object) -> str:
    if isinstance(value, dict) or (isinstance(value, list) and any(isinstance(item, dict) for item in value)):
        return "…"
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    # A terminal would act on a control character.
    return "".join(own if own.isprintable() else ascii(own)[1:-1] for own in text)
