"""One column of a pandas frame or a dict, converted for the extension. No library is imported unless it is in use."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from ._errors import UnbendError, refusal
from ._native import LONG, Column


def is_instance(value: object, module: str, name: str) -> bool:
    """Whether `value` is of a class in a module, which it cannot be unless that module has been imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def column_names(labels: Iterable[object]) -> list[str]:
    """The names that formulas know the columns by: a label such as 0 is written `0`."""
    labels = list(labels)
    if tuple in map(type, labels):
        raise refusal("the columns have several levels of names", "give each column one name")
    return list(map(str, labels))


def convert(name: str, values: Any) -> Column:
    """A column from an array, a series or a list. Contiguous float64 is not copied."""
    if type(values).__name__ == "ndarray" and (lent := Column.lent(values)):
        return lent
    if is_instance(values, "numpy", "ndarray"):
        return _from_numpy(name, values)
    if type(values).__module__.startswith("pandas") and hasattr(values, "dtype"):
        return _from_pandas(name, getattr(values, "array", values))
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return Column.arrow(name, values)
    return Column.cells(name, list(values))


def _from_numpy(name: str, values: Any) -> Column:
    import numpy

    if values.ndim != 1:
        raise UnbendError(f'column "{name}" has {values.ndim} dimensions, where it needs one')
    kind = values.dtype.kind
    if hasattr(values, "mask") or kind in "OUT":
        return Column.cells(name, values.tolist())
    if kind in "fiu":
        return _from_numbers(name, values, numpy.asarray(values, numpy.float64))
    if kind == "b":
        return Column.coded(name, values.astype(numpy.int32), [False, True], False)
    return _through_arrow(name, values)


def _from_pandas(name: str, values: Any) -> Column:
    import numpy
    import pandas

    if isinstance(values, pandas.Categorical):
        levels = values.categories
        plain = levels if levels.dtype.kind in "fiub" or levels.dtype == object else levels.astype(str)
        codes, dates = values.codes.astype(numpy.int32), levels.dtype.kind == "M"
        return Column.coded(name, codes, plain.tolist(), bool(values.ordered), _is_single(levels.dtype), dates)
    if isinstance(values.dtype, pandas.PeriodDtype):
        return _from_pandas(name, values.to_timestamp())
    if isinstance(values.dtype, pandas.ArrowDtype):
        return Column.arrow(name, values.__arrow_array__())
    if isinstance(values.dtype, pandas.StringDtype):
        codes, levels = values.factorize()
        return Column.coded(name, codes.astype(numpy.int32), levels.tolist(), False)
    if type(values).__name__ in ("NumpyExtensionArray", "PandasArray"):  # The second is its name before pandas 2.1.
        return _from_numpy(name, numpy.asarray(values))
    if values.dtype.kind in "fiu":
        return _from_numbers(name, values, values.to_numpy(numpy.float64, na_value=numpy.nan))
    if isinstance(values, pandas.arrays.BooleanArray):
        return Column.coded(name, values.astype("Int32").to_numpy(numpy.int32, na_value=-1), [False, True], False)
    if values.dtype.kind in "bO":
        return Column.cells(name, values.tolist())
    return _through_arrow(name, values)


def _from_numbers(name: str, values: Any, numbers: Any) -> Column:
    """A column from numeric `values`, which are `numbers` as float64."""
    is_long = values.dtype.kind != "f" and (abs(numbers) >= LONG).any()
    single = _is_single(values.dtype)
    lent = None if is_long else Column.lent(numbers, single) or Column.lent(numbers.copy(), single)
    return lent or Column.cells(name, values.tolist())


def _is_single(dtype: Any) -> bool:
    return bool(dtype.kind == "f" and getattr(dtype, "itemsize", None) == 4)


def _through_arrow(name: str, values: Any) -> Column:
    """Dates and rarer types mean what they do in Arrow."""
    try:
        import pyarrow

        array = pyarrow.array(values)
    except (ImportError, NotImplementedError, TypeError, ValueError) as cause:
        needs = " without pyarrow" if isinstance(cause, ImportError) else ""
        message = f'column "{name}" has the type {values.dtype}, which cannot be modelled{needs}'
        raise refusal(message, "convert it to numbers or to text", name) from cause
    return Column.arrow(name, array)
