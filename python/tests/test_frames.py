"""What frames may hold, and what becomes of bad ones."""

import datetime
import decimal
import tracemalloc

import numpy
import pandas
import polars
import pyarrow
import pytest
from support import FORMULA, make_frame

import unbend


def test_results_are_aligned_with_a_pandas_index(frame):
    frame.index = [f"case {number}" for number in range(len(frame), 0, -1)]
    model = unbend.fit("y ~ x", frame, where="z > 2")
    residuals = model.residuals()
    used = frame[frame.x.notna() & (frame.z > 2)]
    assert residuals.index.equals(used.index)
    assert (residuals["fitted"] + residuals["residual"]).tolist() == pytest.approx(used.y.tolist())
    assert model.predict(frame)["median"].isna().equals(frame.x.isna())
    assert residuals.to_dict("list")["row"] == residuals["row"].tolist()


def test_a_pandas_index_is_no_part_of_the_dot(frame):
    shuffled = frame[["y", "x"]].sample(frac=1, random_state=1)
    for data in shuffled, pyarrow.Table.from_pandas(shuffled):
        assert unbend.fit("y ~ .", data).coefficients.term == ["(Intercept)", "x"]


def test_nan_is_missing_in_arrow_too(frame):
    data = polars.from_pandas(frame, nan_to_null=False)
    assert unbend.fit("y ~ x", data).rows.missing == 2


@pytest.mark.parametrize("missing", [None, numpy.nan, pandas.NA])
def test_missing_cells_in_lists(missing):
    data = {"y": [1, 2, 4, 3, missing, 7, 9], "g": ["a", "b", "a", "b", "a", missing, "None"]}
    assert unbend.fit("y ~ g", data).rows.used == 5


def test_masked_cells_are_missing(frame):
    data = {"y": frame.y.to_numpy(), "z": numpy.ma.masked_less(frame.z.to_numpy(), 5)}
    assert unbend.fit("y ~ z", data).rows.missing == (frame.z < 5).sum()


@pytest.mark.parametrize(("ordered", "terms"), [(True, ["gb", "ga"]), (False, ["gb", "gc"])])
def test_only_an_ordered_categorical_sets_the_order(frame, ordered, terms):
    frame["g"] = pandas.Categorical(frame.g, ["c", "unused", "b", "a"], ordered=ordered)
    model = unbend.fit("y ~ g", frame)
    assert model.coefficients.term[1:] == terms
    assert model.to_dict() == unbend.fit("y ~ g", pyarrow.Table.from_pandas(frame)).to_dict()


@pytest.mark.parametrize(
    "convert",
    [
        lambda z: z.astype("float32"),
        lambda z: z.astype("uint8"),
        lambda z: z.astype("category"),
        lambda z: (z / 2).astype("category"),
        lambda z: z.map(decimal.Decimal),
        lambda z: z > 9,
        lambda z: (z > 9).astype("boolean").mask(z == 3),
        lambda z: (z > 9).astype(object).mask(z == 3, None),
        lambda z: z.astype(str).mask(z == 3, ""),
        lambda z: pandas.to_datetime(z % 3, unit="D"),
        lambda z: pandas.to_datetime(z % 3, unit="D").mask(z == 3).dt.date,
        lambda z: pandas.to_datetime(z % 3, unit="h").astype(object),
    ],
)
def test_pandas_types_mean_what_they_do_in_arrow(frame, convert):
    frame["z"] = convert(frame.z)
    assert unbend.fit("y ~ z", frame).to_dict() == unbend.fit("y ~ z", pyarrow.Table.from_pandas(frame)).to_dict()


@pytest.mark.parametrize("kind", [list, numpy.array, pandas.array, pyarrow.array])
def test_long_identifiers_stay_apart(kind):
    ids = [2**60, 2**60 + 1] * 2
    model = unbend.fit("y ~ factor(id)", {"y": [1, 2, 3, 5], "id": kind(ids)})
    assert model.coefficients.term[1:] == [f"factor(id){ids[1]}"]
    assert list(map(int, model.residuals(keep="id")["id"])) == ids


def test_strided_arrays_and_numbered_columns(frame):
    numbered = pandas.DataFrame(numpy.ascontiguousarray(frame[["y", "x"]]), copy=False)
    assert unbend.fit("`0` ~ `1`", numbered).fit == unbend.fit("y ~ x", frame).fit


def test_float_columns_are_not_copied_and_unused_ones_are_not_converted():
    frame = make_frame(100_000).assign(unusable=object())
    unbend.fit("y ~ x", frame.head(10))
    tracemalloc.start()
    model = unbend.fit("y ~ x + w", frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.rows.read == 100_000
    assert peak < frame.y.nbytes / 4


def test_a_mixed_column_is_an_error_unless_it_is_a_factor():
    data = {"y": [1, 2, 4, 3, 5, 7], "dose": [1, 2, "high", 2, 1, 2]}
    for given in data, pandas.DataFrame(data):
        with pytest.raises(unbend.UnbendError, match=r"row 3: .*'high' among numbers") as caught:
            unbend.fit("y ~ dose", given)
        assert caught.value.column == "dose"
        assert unbend.fit("y ~ factor(dose)", given).coefficients.term[1:] == ["factor(dose)2", "factor(dose)high"]


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, 2], "has 2 values"),
        (5, "is of type int"),
        ("abcd", "is of type str"),
        (numpy.ones((4, 2)), "2 dimensions"),
        (numpy.ones(4, complex), "cannot be modelled"),
        ([datetime.timedelta(days=1)] * 4, "row 1: .*datetime.timedelta"),
        ([1, 2, float("inf"), 4], "row 3"),
    ],
)
def test_bad_columns(x, message):
    with pytest.raises(unbend.UnbendError, match=message):
        unbend.fit("y ~ x", {"y": [1, 2, 4, 3], "x": x})


def test_ambiguous_column_names(frame):
    with pytest.raises(unbend.UnbendError, match="could be any of columns"):
        unbend.fit("y ~ x", frame.rename(columns={"z": "x"}))
    with pytest.raises(unbend.UnbendError, match="several levels"):
        unbend.fit("y ~ x", pandas.concat({"left": frame}, axis=1))


@pytest.mark.parametrize("data", [None, 3, [], [[1, 2], [3, 4]], numpy.ones((5, 2)), pandas.Series([1, 2])])
def test_what_is_not_data(data):
    with pytest.raises(TypeError, match="the data must be"):
        unbend.fit("y ~ x", data)


def test_series_with_different_indexes_are_not_paired_by_position(frame):
    with pytest.raises(unbend.UnbendError, match="different indexes"):
        unbend.fit("y ~ x", {"y": frame.y.sort_values(), "x": frame.x})


def test_types_that_only_polars_has(frame):
    data = polars.from_pandas(frame).with_columns(polars.col("z").cast(polars.Int128), blank=None)
    assert unbend.fit("y ~ z", data).to_dict() == unbend.fit("y ~ z", frame).to_dict()


def test_a_used_up_stream_is_not_taken_for_an_empty_one(frame):
    stream = pyarrow.Table.from_pandas(frame).to_reader()
    model = unbend.fit(FORMULA, stream)
    with pytest.raises(unbend.UnbendError, match="read only once"):
        model.predict(stream)


def test_editing_a_frame_after_the_fit_leaves_the_model_alone(frame):
    want = unbend.fit(FORMULA, make_frame()).residuals(keep="w").to_dict()
    model = unbend.fit(FORMULA, frame)
    frame.loc[0, ["y", "w"]] = 1000.0
    frame["x"] = 0.0
    assert model.residuals(keep="w").to_dict() == want


def test_writing_to_an_array_after_the_fit_is_an_error(frame):
    y = frame.y.to_numpy(copy=True)
    model = unbend.fit("y ~ z", {"y": y, "z": frame.z})
    y[[0, 8]] = y[[8, 0]]
    with pytest.raises(unbend.UnbendError, match="has been changed"):
        model.residuals()


def test_files_take_reading_options(tmp_path):
    paths = [tmp_path / "first.txt", tmp_path / "second.txt"]
    for path in paths:
        path.write_text("a title\ny|x\n1,5|1\n2,5|2\n-999|3\n4|4\n")
    model = unbend.fit("y ~ x", paths, delimiter="|", decimal=",", skip=1, na="-999")
    assert (model.rows.used, model.rows.missing) == (6, 2)
    with pytest.raises(unbend.UnbendError):
        model.save(paths[0])
    assert paths[0].read_text().startswith("a title")


def typed_frame():
    return pandas.DataFrame(
        {
            "y": [2.0, 4.1, None, 16.2, 31.0, 66.0],
            "x": [1.0, 2, 3, 4, 5, 6],
            "id": [1, 2, 3, 4, 5, 2**62 + 1],
            "small": pandas.array([1, None, 3, 4, 5, 6], dtype="Int16"),
            "seen": pandas.date_range("2024-03-30 12:00:00.123456", periods=6, tz="Europe/Oslo"),
            "day": pandas.array(pandas.date_range("2024-01-01", periods=6).date, dtype="date32[pyarrow]"),
        }
    )


def test_copied_columns_keep_their_types(tmp_path):
    frame, kept = typed_frame(), ["id", "small", "seen", "day"]
    pandas.testing.assert_frame_equal(
        unbend.fit("log(y) ~ x", frame).residuals(keep=kept)[kept], frame.dropna(subset="y")[kept]
    )
    table = polars.from_pandas(frame)
    want = table.drop_nulls("y").select(kept)
    assert unbend.fit("log(y) ~ x", table).residuals(keep=kept).select(kept).equals(want)
    table.write_parquet(tmp_path / "in.parquet")
    unbend.fit("log(y) ~ x", tmp_path / "in.parquet").predict(keep=kept, output=tmp_path / "out.parquet")
    written = polars.read_parquet(tmp_path / "out.parquet").select(kept)
    assert written.schema == want.schema and written.equals(want)
