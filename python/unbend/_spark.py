"""Spark data frames: `mapInArrow` folds each partition, and only its state comes back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy
import pyarrow
from pyspark.sql import functions, types
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_type

from . import _native
from ._errors import refusal
from ._frames import Frame
from ._results import Result

# Spark's increasing id is a row's partition, above this many bits that hold its place there. Unlike the task's own
# partition number, it stays true when the results are later coalesced or joined to others.
_PLACE_BITS = 33
# A task holds no more rows than this at once, and a batch.
_RUN_ROWS = 1 << 20


class Spark(Frame):
    """A Spark data frame."""

    def __init__(self, given: Any):
        self._partitions = _Partitions(given)
        zone = given.sparkSession.conf.get("spark.sql.session.timeZone")
        schema = pyarrow.schema([(field.name, _arrow_type(field.dataType, zone)) for field in given.schema])
        self._schema = _native.Data.arrow(pyarrow.Table.from_batches([], schema))
        self.data = _native.Data.cluster(self._schema, self._partitions.fold)

    def per_row(self, model: _native.Model, plan: _native.Plan, result: Callable[[], Result]) -> Any:
        schema = from_arrow_schema(pyarrow.table(plan.empty(self._schema).arrow()).schema)
        return self._partitions.map(_rows, plan.encode(), plan.inputs(), schema)


def _arrow_type(spark_type: Any, zone: str) -> Any:
    """The type that a column comes to a task in. Any but the simple ones is refused only if it is used."""
    if isinstance(spark_type, types.TimestampType):
        return pyarrow.timestamp("us", zone)
    simple = (types.NumericType, types.StringType, types.BooleanType, types.BinaryType, types.NullType)
    temporal = (types.DateType, types.TimestampNTZType, types.DayTimeIntervalType)
    return to_arrow_type(spark_type) if isinstance(spark_type, simple + temporal) else pyarrow.struct([])


class _Layout(NamedTuple):
    """What a task needs to name its columns and number its rows."""

    names: list[str]
    # For each partition that has rows: how many come before it, and how many it has.
    places: dict[int, tuple[int, int]]


class _Partitions:
    """The partitions of some columns, with their lengths, which number the rows."""

    def __init__(self, frame: Any):
        self._names: list[str] = frame.columns
        # Spark would read a dot or a back-quote in a name as syntax.
        self._frame = frame.toDF(*(f"c{index}" for index in range(len(self._names))))
        # Spark may cut the rows differently for each choice of columns, so each is counted.
        self._counted: dict[frozenset[str], tuple[Any, _Layout]] = {}

    def map(self, task: Callable[..., Iterator[Any]], work: bytes, columns: list[str], schema: Any) -> Any:
        """The data frame that `task(work, layout, batches)` makes of the columns."""
        key = frozenset(columns)
        if key not in self._counted:
            chosen = {f"c{index}": name for index, name in enumerate(self._names) if name in key}
            frame = self._frame.select(*chosen, functions.monotonically_increasing_id().alias("id"))
            lengths = sorted(map(tuple, frame.mapInArrow(_count, "partition long, length long").collect()))
            starts = accumulate((length for _, length in lengths), initial=0)
            places = {partition: (start, length) for (partition, length), start in zip(lengths, starts, strict=False)}
            self._counted[key] = frame, _Layout(list(chosen.values()), places)
        frame, layout = self._counted[key]
        return frame.mapInArrow(partial(task, work, layout), schema)

    def fold(self, job: bytes, columns: list[str]) -> list[bytes]:
        """The states of all the rows, in order. Spark returns those of one attempt at each task."""
        states = self.map(_fold, job, columns, "rows_before long, state binary").collect()
        return [bytes(state) for _, state in sorted(map(tuple, states))]


def _pieces(batches: Iterator[Any]) -> Iterator[tuple[int, int, Any]]:
    """Cuts batches where the partition changes, and gives each piece with its partition and its place there."""
    for batch in batches:
        ids = batch.column("id").to_numpy()
        cuts = [0, *(numpy.flatnonzero(numpy.diff(ids) != 1) + 1).tolist(), len(ids)] if len(ids) else []
        for start, end in pairwise(cuts):
            yield *divmod(int(ids[start]), 1 << _PLACE_BITS), batch.slice(start, end - start)


def _count(batches: Iterator[Any]) -> Iterator[Any]:
    lengths: Counter[int] = Counter()
    for partition, _, piece in _pieces(batches):
        lengths[partition] += len(piece)
    for partition, length in lengths.items():
        yield pyarrow.record_batch({"partition": [partition], "length": [length]})


def _runs(layout: _Layout, batches: Iterator[Any]) -> Iterator[tuple[int, _native.Data]]:
    """Runs of consecutive rows, each with the number of rows before it."""
    changed = refusal("a partition's rows changed between passes", "cache() the data frame first")
    held: list[Any] = []
    rows = place = length = 0
    for partition, place, piece in _pieces(batches):
        start, length = layout.places.get(partition, (0, 0))
        held.append(piece)
        rows, place = rows + len(piece), place + len(piece)
        if place > length:
            raise changed
        if place == length or rows >= _RUN_ROWS:
            table = pyarrow.Table.from_batches(held).drop_columns("id").rename_columns(layout.names)
            yield start + place - rows, _native.Data.arrow(table)
            held, rows = [], 0
    if place != length:
        raise changed


def _fold(job: bytes, layout: _Layout, batches: Iterator[Any]) -> Iterator[Any]:
    for rows_before, data in _runs(layout, batches):
        yield pyarrow.record_batch({"rows_before": [rows_before], "state": [data.fold(job, rows_before)]})


def _rows(encoded: bytes, layout: _Layout, batches: Iterator[Any]) -> Iterator[Any]:
    plan = _native.Plan(encoded)
    for rows_before, data in _runs(layout, batches):
        yield from pyarrow.table(plan.run(data, rows_before).arrow()).to_batches()
