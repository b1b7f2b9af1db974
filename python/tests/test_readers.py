"""Tables that other programs saved are read as those programs read them back."""

import bz2
import datetime
import lzma
import uuid
import zipfile
from decimal import Decimal

import dask.dataframe
import numpy
import openpyxl
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pyreadstat
import pytest

import unbend

ORDER = ["low", "mid", "high"]


@pytest.fixture
def table():
    # Each row's y is a power of two, so that a sum of them names the rows.
    return pandas.DataFrame({"y": 2.0 ** numpy.arange(6), "x": [1.0, 4, 2, 8, 5, 7]})


def chosen(data, where):
    """The rows, counted from 0, that meet a condition."""
    model = unbend.fit("y ~ 1", data, where=where)
    total = round(model.coefficients.estimate[0] * model.rows.used)
    return [row for row in range(6) if total >> row & 1]


def terms(formula, data):
    return list(unbend.fit(formula, data).coefficients.term)


def in_every_form(frame, folder):
    frame.to_parquet(folder / "a.parquet")
    frame.to_feather(folder / "a.arrow")
    return [frame, pyarrow.table(frame), folder / "a.parquet", folder / "a.arrow"]


def test_timestamps_are_compared_on_their_own_clock_or_as_instants(table, tmp_path):
    table["d"] = pandas.date_range("2020-01-01", periods=6, freq="12h", tz="Asia/Tokyo")
    table.to_csv(tmp_path / "a.csv")
    for data in [*in_every_form(table, tmp_path), polars.from_pandas(table), tmp_path / "a.csv"]:
        assert chosen(data, "d <= '2020-01-02'") == [0, 1, 2]
        assert chosen(data, "d >= '2020-01-02T00:00Z'") == [3, 4, 5]
        assert chosen(data, "days(d) == 18262.5") == [1]


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "W", "D", "h"])
def test_a_period_is_the_date_that_it_starts_on(table, tmp_path, frequency):
    table["d"] = pandas.period_range("1969-12-20", periods=6, freq=frequency)
    for data in in_every_form(table, tmp_path):
        assert chosen(data, f"d == '{table.d[2].start_time}'") == [2]


def test_date_objects_and_strings_are_dates(table):
    days = [datetime.datetime(2020, 1, day) for day in range(1, 7)]
    for column in days, [day.date() for day in days], [str(day) for day in days]:
        data = {"y": list(table.y), "d": column}
        assert chosen(data, "d == '2020-01-02' | d > '2020-01-05'") == [1, 5]
        model = unbend.fit("log2(y) ~ days(d)", data)
        assert model.predict(at={"d": datetime.date(2020, 1, 8)}).predictions[0].median == pytest.approx(128)


def test_a_far_timestamp_of_sparks_keeps_its_year(table, tmp_path):
    ends = pyarrow.array([datetime.datetime(year, 12, 31) for year in (2020, 9999) * 3], pyarrow.timestamp("us"))
    rows = pyarrow.table(table).append_column("d", ends)
    pyarrow.parquet.write_table(rows, tmp_path / "a", use_deprecated_int96_timestamps=True, store_schema=False)
    assert chosen(tmp_path / "a", "year(d) == 9999") == [1, 3, 5]


def test_ordered_levels_keep_their_order_and_are_compared_by_it(table, tmp_path):
    table["g"] = pandas.Categorical(["high", "low", "mid"] * 2, ORDER, ordered=True)
    enum = polars.from_pandas(table.astype({"g": str})).cast({"g": polars.Enum(ORDER)})
    enum.write_parquet(tmp_path / "enum.parquet")
    enum.write_ipc(tmp_path / "enum.arrow")
    for data in [*in_every_form(table, tmp_path), enum, tmp_path / "enum.parquet", tmp_path / "enum.arrow"]:
        assert terms("y ~ g", data)[1:] == ["gmid", "ghigh"]
        assert chosen(data, "g >= 'mid'") == [0, 2, 3, 5]
    with pytest.raises(unbend.UnbendError, match="low, mid and high"):
        chosen(table, "g > 'medium'")
    table["g"] = pandas.Categorical([10, 1, 2] * 2, [1, 2, 10], ordered=True)
    for data in in_every_form(table, tmp_path):
        assert terms("y ~ factor(g)", data)[1:] == ["factor(g)2", "factor(g)10"]
        assert chosen(data, "g >= 2") == [0, 2, 3, 5]


def test_a_single_precision_number_equals_the_way_it_is_written(table, tmp_path):
    table["d"] = numpy.float32([0.1, 0.2, 0.3] * 2)
    table.to_stata(tmp_path / "a.dta")
    for data in [*in_every_form(table, tmp_path), tmp_path / "a.dta"]:
        assert chosen(data, "d <= 0.2 & d != 0.1") == [1, 4]


def test_long_identifiers_stay_apart(table, tmp_path):
    ids = [10**30 + row % 2 for row in range(6)]
    wide = polars.from_pandas(table).with_columns(id=polars.Series(ids, dtype=polars.Int128), note=polars.lit([1]))
    wide.write_parquet(tmp_path / "wide.parquet")
    wide.write_ipc(tmp_path / "wide.arrow")
    decimals = pyarrow.table(table).append_column("id", pyarrow.array(map(Decimal, ids), pyarrow.decimal128(38, 0)))
    uuids = pyarrow.array([uuid.UUID(int=number).bytes for number in ids], pyarrow.uuid())
    pyarrow.parquet.write_table(pyarrow.table(table).append_column("id", uuids), tmp_path / "uuid.parquet")
    for data in wide, decimals, table.assign(id=ids):
        assert chosen(data, f"id == {ids[1]}") == [1, 3, 5]
    for data in wide, decimals, *(tmp_path / name for name in ("wide.parquet", "wide.arrow", "uuid.parquet")):
        assert len(terms("y ~ 0 + factor(id)", data)) == 2
    assert chosen(tmp_path / "uuid.parquet", f"id == '{uuid.UUID(int=ids[0])}'") == [0, 2, 4]


def test_folders_as_engines_write_them(table, tmp_path):
    want = list(unbend.fit("y ~ x", table).coefficients.estimate)
    table.assign(year=[2020, 2021] * 3).to_parquet(tmp_path / "hive", partition_cols=["year"])
    assert chosen(tmp_path / "hive", "year == 2021") == [1, 3, 5]
    dask.dataframe.from_pandas(table, 3).to_parquet(tmp_path / "dask")
    (tmp_path / "mixed").mkdir()
    table[:2].assign(g=None).to_parquet(tmp_path / "mixed/a.parquet")
    table.iloc[[4, 2, 5, 3]].assign(g="k").to_parquet(tmp_path / "mixed/b.parquet")
    assert list(unbend.fit("y ~ .", tmp_path / "dask").coefficients.estimate) == pytest.approx(want)
    assert list(unbend.fit("y ~ . - g", tmp_path / "mixed").coefficients.estimate) == pytest.approx(want)
    assert chosen(tmp_path / "mixed", "g == 'k'") == [2, 3, 4, 5]


def test_a_workbooks_errors_merged_cells_hidden_sheets_and_times(table, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["y"])
    book.active.append([99])
    sheet = book.create_sheet("data")
    book.worksheets[0].sheet_state, book.active = "hidden", 1
    sheet.append(["A merged title"])
    sheet.append(["y", "g", "h", "took", "at"])
    for row, y in enumerate(table.y):
        took = datetime.timedelta(hours=12 * row)
        sheet.append([y, "ab"[row // 3], "#DIV/0!" if row == 1 else "k", took, datetime.time(3 * row)])
    for cells in "A1:E1", "B3:B5", "B6:B8":
        sheet.merge_cells(cells)
    book.save(path := tmp_path / "a.xlsx")
    assert chosen(path, "g == 'b'") == [3, 4, 5]
    assert chosen(path, "h != 'z'") == [0, 2, 3, 4, 5]
    assert chosen(path, "took == 1.5 | at == 0.25") == [2, 3]


def test_an_opendocument_sheets_merged_cells(table, tmp_path):
    # pandas merges the cells of an index that repeats.
    table.assign(g=list("aaabbb")).set_index(["g", "x"]).to_excel(path := tmp_path / "a.ods")
    assert chosen(path, "g == 'b'") == [3, 4, 5]


def test_statas_codes_labels_and_dates(table, tmp_path):
    table = table.assign(g=[1, 2, 3] * 2, d=pandas.date_range("2020-01-01", periods=6))
    labels = {"g": {1: "naïve", 2: "other", 3: "other"}}
    table.to_stata(path := tmp_path / "a.dta", value_labels=labels, convert_dates={"d": "td"}, version=118)
    assert chosen(path, "g != 3 & d >= '2020-01-02'") == [1, 3, 4]
    assert chosen(path, "g != 'other'") == [0, 3]
    assert chosen(path, "g != '3'") == [0, 1, 3, 4]
    with pytest.raises(unbend.UnbendError, match="no such label"):
        chosen(path, "g != 'others'")
    assert terms("y ~ 0 + g", path) == ["gnaïve", "gother (2)", "gother (3)"]
    path.write_bytes(path.read_bytes().replace("ïv".encode(), b"iv\xc3"))
    assert len(terms("y ~ 0 + g", path)) == 3


@pytest.mark.parametrize("compress", [False, True])
def test_spss_labels_declared_missing_values_and_dates(table, tmp_path, compress):
    table = table.assign(g=[2.0, 1, 9] * 2, scale=[1.0, 2] * 3, age=[30.0, -1, 40, 50, 998, 60], s=list("aabbzz"))
    pyreadstat.write_sav(
        table.assign(d=[datetime.date(2020, 1, day) for day in range(1, 7)]),
        path := tmp_path / "a.sav",
        compress=compress,
        variable_value_labels={"g": {1: "treated", 2: "control", 9: "refused"}, "scale": {1: "poor", 2: "good"}},
        missing_ranges={"g": [9], "age": [-1, {"lo": 900, "hi": 999}], "s": ["z"]},
        variable_measure={"g": "nominal", "scale": "scale"},
    )
    assert terms("y ~ g + scale", path) == ["(Intercept)", "gcontrol", "scale"]
    assert terms("y ~ factor(scale)", path)[1] == "factor(scale)good"
    assert chosen(path, "g == 2 | g == 'treated'") == [0, 1, 3, 4]
    assert chosen(path, "age < 1000 & s != 'a' & d > '2020-01-03'") == [3]


def test_a_cell_of_another_kind_can_be_left_out():
    data = {"y": ["kg", 1, 2, 4]}
    assert unbend.fit("y ~ 1", data, drop_rows=[1]).rows.used == 3
    assert chosen(data, "y != 'kg'") == [0, 1, 2]


def test_other_archives_are_named(tmp_path):
    (tmp_path / "xz").write_bytes(lzma.compress(b"y\n1\n"))
    (tmp_path / "bz2").write_bytes(bz2.compress(b"y\n1\n"))
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        archive.writestr("a.csv", "y\n1\n")
    for name, called in ("xz", "with xz"), ("bz2", "bzip2"), ("zip", "a zip archive"):
        with pytest.raises(unbend.UnbendError, match=called):
            unbend.fit("y ~ 1", tmp_path / name)


def test_the_labelled_ends_of_a_scale_can_be_named_in_a_condition(table, tmp_path):
    table.assign(p=[1, 2, 3] * 2).to_stata(path := tmp_path / "a.dta", value_labels={"p": {1: "never"}})
    assert chosen(path, "p != 'never'") == [1, 2, 4, 5]
    assert terms("y ~ p", path) == ["(Intercept)", "p"]


@pytest.mark.parametrize("unit", ["td", "tc"])
def test_a_model_of_dates_predicts_statas(table, tmp_path, unit):
    table = table.assign(d=pandas.date_range("2020-01-01", periods=6))
    table.to_stata(path := tmp_path / "a.dta", convert_dates={"d": unit})

    def predicted(fitted, new):
        return [row["median"] for row in unbend.fit("y ~ days(d)", fitted).predict(new).to_dict()["predictions"]]

    medians = [predicted(a, b) for a, b in [(table, path), (path, table)]]
    assert medians[0] == pytest.approx(medians[1])
    assert medians[0][0] == pytest.approx(-27 / 7)


def test_formulas_that_were_never_worked_out_are_not_zeros(table, tmp_path):
    polars.from_pandas(table).write_excel(path := tmp_path / "a.xlsx", column_totals=True)
    assert unbend.fit("y ~ x", path).rows.used == 6


def test_a_kept_timestamp_shows_its_zone_in_text(table, tmp_path):
    table = table.assign(d=pandas.date_range("2024-01-01 00:30", periods=6, tz="Europe/Berlin"))
    table.to_parquet(path := tmp_path / "a.parquet")
    unbend.fit("y ~ x", path).residuals(keep=["d"], output=tmp_path / "out.csv")
    assert "2024-01-01T00:30:00+01:00" in (tmp_path / "out.csv").read_text()


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for area in merged:
        book.active.merge_cells(area)
    book.save(path)
    return path


def test_stored_numbers_prove_nothing_of_the_mark_in_typed_ones(tmp_path):
    path = workbook(tmp_path / "a.xlsx", [["x", "y"], [0.5, "1,250"], [1.5, "2,250"], [2.5, "3,250"]])
    with pytest.raises(unbend.UnbendError, match="thousands or decimals"):
        unbend.fit("y ~ x", path)
    assert unbend.fit("y ~ x", path, decimal=",").coefficients.estimate == pytest.approx([0.75, 1])
    assert unbend.fit("y ~ x", path, decimal=".").coefficients.estimate == pytest.approx([750, 1000])


def test_a_sheet_is_skipped_by_rows_and_says_what_merging_filled(tmp_path):
    rows = [["Trial\nof 2024"], ["a", "b"], ["x", "y", "z"], [1, 2, 5], [2, 4], [3, 7, 1]]
    model = unbend.fit("y ~ x", workbook(tmp_path / "a.xlsx", rows, ["B5:C5"]), skip=2, sheet=1)
    assert model.rows.used == 3 and "merged across columns: 1 cell" in model.notes[0]


def test_options_are_used_or_refused_unless_they_are_meant_for_other_data(table, tmp_path):
    table.to_csv(tmp_path / "a.csv", index=False, sep="\t")
    table.to_parquet(tmp_path / "a.parquet")
    for option in [{"delimiter": ";"}, {"decimal": ","}, {"encoding": "latin1"}]:
        with pytest.raises(unbend.UnbendError, match="and this is none"):
            unbend.fit("y ~ x", tmp_path / "a.parquet", **option)
    for option in [{"delimiter": "\n"}, {"decimal": "x"}, {"skip": -1}]:
        with pytest.raises(unbend.UnbendError, match=next(iter(option))):
            unbend.fit("y ~ x", tmp_path / "a.csv", **option)
    model = unbend.fit("y ~ x", tmp_path / "a.csv", delimiter="tab", na=-999, drop_rows=2)
    assert len(model.predict(tmp_path / "a.parquet")["mean"]) == 6
    model.save(tmp_path / "model.json")
    with pytest.raises(unbend.UnbendError, match="no sheet"):
        unbend.load(tmp_path / "model.json", sheet="nope").predict(workbook(tmp_path / "a.xlsx", [["x"], [1]]))


def test_long_identifiers_keep_their_digits_with_a_sign_and_in_folders(tmp_path):
    keys = ["1234567890123456781", "1234567890123456782"]
    for key in keys:
        (tmp_path / "data" / f"key={key}").mkdir(parents=True)
        (tmp_path / "data" / f"key={key}" / "a.csv").write_text(f"id,x,y\n-{key},1,2\n-{key},2,5\n")
    unbend.fit("y ~ x", tmp_path / "data").residuals(keep=["id", "key"], output=tmp_path / "a.parquet")
    kept = pandas.read_parquet(tmp_path / "a.parquet")
    assert list(kept.key.unique()) == keys and list(kept.id.unique()) == [f"-{key}" for key in keys]


def test_copied_text_stays_text_in_a_table(table):
    table["a_ci"] = ["low\x1b[31m"] * 6
    rows = unbend.fit("y ~ x", table).residuals(keep="a_ci", as_frame=False).residuals
    assert rows.to_columns()["a_ci"] == list(table.a_ci) and "\x1b" not in repr(rows) + repr(rows[0])
