"""A column means the same whichever way each file, fitted or new, has stored it."""

import datetime

import numpy
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pyreadstat
import pytest

import unbend

LABELS = {1: "low", 2: "mid", 3: "high"}


def frame(values):
    rng = numpy.random.default_rng(3)
    return pandas.DataFrame({"y": rng.normal(size=12), "x": rng.normal(size=12), "c": values})


@pytest.fixture
def save(tmp_path):
    def write(name, values, labels=LABELS):
        path, data = tmp_path / name, frame(values)
        match path.suffix:
            case ".dta":
                data.to_stata(path, write_index=False, value_labels={"c": labels})
            case ".sav":
                pyreadstat.write_sav(data, path, variable_value_labels={"c": labels}, variable_measure={"c": "scale"})
            case ".csv":
                data.to_csv(path, index=False)
            case _:
                data.to_parquet(path)
        return path

    return write


def terms(formula, data):
    return list(unbend.fit(formula, data).coefficients.term)


def means(formula, fitted, new):
    return [row["mean"] for row in unbend.fit(formula, fitted).predict(new).to_dict()["predictions"]]


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_a_code_is_one_level_where_only_one_file_labels_all_its_codes(save, suffix):
    files = [save(f"a.{suffix}", [1, 2, 3] * 4), save(f"b.{suffix}", [1, 2, 4] * 4)]
    for data in files, files[::-1]:
        assert terms("y ~ 0 + factor(c)", data) == [f"factor(c){code}" for code in (1, 2, 3, 4)]
        for where in "c == 1", "c == 'low'":
            assert unbend.fit("y ~ x", data, where=where).rows.used == 8


def test_a_code_with_two_labels_is_refused(save):
    files = [save("a.dta", [1, 2, 3] * 4), save("b.dta", [1, 2, 3] * 4, LABELS | {1: "none"})]
    with pytest.raises(unbend.UnbendError, match="the code 1 has the label"):
        unbend.fit("y ~ c", files)


@pytest.mark.parametrize("formula", ["y ~ c", "y ~ factor(c)", "y ~ I(c == 1)"])
def test_new_rows_may_hold_codes_or_labels(save, formula):
    codes = [1, 2, 3] * 4
    labelled, plain, partly = save("a.dta", codes), save("a.csv", codes), save("b.dta", codes, {1: "low"})
    for fitted in labelled, plain, partly:
        want = means(formula, fitted, fitted)
        assert None not in want
        for new in labelled, plain, partly:
            assert means(formula, fitted, new) == pytest.approx(want)


def test_single_precision_matches_double(save):
    values = numpy.array([0.1, 0.2, 0.3] * 4)
    files = [save("a.parquet", values.astype("float32")), save("b.parquet", values)]
    for data in files, files[::-1]:
        assert unbend.fit("y ~ x", data, where="c <= 0.2").rows.used == 16
        assert terms("y ~ 0 + factor(c)", data) == ["factor(c)0.1", "factor(c)0.2", "factor(c)0.3"]
    assert means("y ~ factor(c)", *files) == pytest.approx(means("y ~ factor(c)", files[0], files[0]))


def test_a_day_is_one_level_as_a_date_or_a_timestamp(save):
    days = pandas.to_datetime(["2020-01-01", "2020-01-02", "2020-02-01"] * 4)
    files = [save("a.parquet", days), save("b.parquet", days.date), save("c.csv", days)]
    assert terms("y ~ 0 + c", files) == ["c2020-01-01", "c2020-01-02", "c2020-02-01"]
    for fitted in files:
        for new in [*files, frame(days)]:
            assert means("y ~ c", fitted, new) == pytest.approx(means("y ~ c", fitted, fitted))


def test_the_order_of_levels_is_not_guessed(save):
    def ordered(*levels):
        return save(f"{'-'.join(levels)}.parquet", pandas.Categorical((levels * 6)[:12], levels, ordered=True))

    parts = [ordered("low", "high"), ordered("mid", "high")]
    with pytest.raises(unbend.UnbendError, match="no file says whether"):
        unbend.fit("y ~ c", parts)
    for data in [*parts, ordered("low", "mid", "high")], [parts[1], ordered("low", "mid")]:
        assert terms("y ~ 0 + c", data) == ["clow", "cmid", "chigh"]


def test_a_later_file_may_not_repeat_a_name(save, tmp_path):
    (tmp_path / "b.csv").write_text("x,x,y,c\n1,2,3,4\n5,6,7,9\n")
    with pytest.raises(unbend.UnbendError, match="it repeats"):
        unbend.fit("y ~ x", [save("a.csv", range(12)), tmp_path / "b.csv"])


def test_infinite_dates_are_refused(tmp_path):
    path, table = tmp_path / "a.parquet", pyarrow.table(frame(range(12)))
    for kind, counts in (pyarrow.date32(), "int32"), (pyarrow.timestamp("us"), "int64"):
        values = numpy.array([*range(11), numpy.iinfo(counts).max], counts)
        pyarrow.parquet.write_table(table.set_column(2, "c", pyarrow.array(values).cast(kind)), path)
        with pytest.raises(unbend.UnbendError, match="infinite"):
            unbend.fit("y ~ days(c)", path)


def test_128_bit_integers_are_numbers(tmp_path):
    plain = polars.from_pandas(frame(range(-5, 7)))
    wide = plain.cast({"c": polars.Int128})
    wide.write_parquet(tmp_path / "a.parquet")
    wide.write_ipc(tmp_path / "a.arrow")
    for path in tmp_path.iterdir():
        assert means("y ~ c", path, path) == pytest.approx(means("y ~ c", plain, plain))


def test_a_missing_number_of_the_fitted_text_is_missing_in_new_parquet(save):
    model = unbend.fit("y ~ c", save("a.csv", range(12)), na=-999)
    rows = model.predict(save("b.parquet", [1, -999, 3] * 4)).to_dict()["predictions"]
    assert [row["mean"] is None for row in rows] == [False, True, False] * 4


def test_categorical_booleans_and_kept_periods(save, tmp_path):
    assert terms("y ~ c", save("a.parquet", pandas.Categorical([True, False] * 6)))[1] == "cTRUE"
    model = unbend.fit("y ~ x", save("b.parquet", pandas.period_range("2020-01", periods=12, freq="M")))
    model.residuals(keep="c", output=tmp_path / "c.parquet")
    assert pandas.Timestamp(pandas.read_parquet(tmp_path / "c.parquet").c[1]) == datetime.datetime(2020, 2, 1)


def test_a_missing_number_is_missing_in_new_files_of_either_precision(save):
    model = unbend.fit("y ~ c", save("a.csv", range(12)), na=-99.9)
    new = [save(f"{kind}.parquet", numpy.array([1, -99.9, 3] * 4, kind)) for kind in ("float32", "float64")]
    for data in new, new[:1]:
        rows = model.predict(data).to_dict()["predictions"]
        assert [row["mean"] is None for row in rows] == [False, True, False] * 4 * len(data)


def test_single_precision_levels_have_the_names_that_were_typed(save):
    values = numpy.array([0.1, 0.2, 0.3] * 4)
    single, double = save("a.parquet", values.astype("float32")), save("b.csv", values)
    assert terms("y ~ 0 + factor(c)", single) == terms("y ~ 0 + factor(c)", double)
    assert means("y ~ factor(c)", double, single) == pytest.approx(means("y ~ factor(c)", single, double))
    assert unbend.fit("y ~ factor(c)", single, where="c != '0.2'").rows.used == 8


def test_percentages_beside_bare_numbers_are_refused(save):
    files = [save("a.csv", [f"{value}%" for value in range(12)]), save("b.parquet", range(12))]
    with pytest.raises(unbend.UnbendError, match=r"b\.parquet.*bare numbers"):
        unbend.fit("y ~ c", files)


@pytest.mark.parametrize(
    ("first", "second", "want"),
    [
        ([None], [1.5], [None, 1.5]),
        ([None], ["a"], [None, "a"]),
        (pandas.array([None], "string"), [1.5], [None, 1.5]),
        ([None], [True], [None, True]),
        ([2.5], ["a"], ["2.5", "a"]),
        (numpy.array([1], "int32"), [2**62 + 1], [1, 2**62 + 1]),
        ([numpy.inf], [-numpy.inf], [numpy.inf, -numpy.inf]),
    ],
)
def test_a_kept_column_has_one_type_for_all_the_files(save, tmp_path, first, second, want):
    files = [save("a.parquet", pandas.Series(first).repeat(12).array), save("b.parquet", second * 12)]
    for order in 1, -1:
        unbend.fit("y ~ x", files[::order]).residuals(keep="c", output=tmp_path / "c.parquet")
        assert pyarrow.parquet.read_table(tmp_path / "c.parquet")["c"].to_pylist()[::12] == want[::order]


def test_a_kept_infinity_reaches_csv_and_frames(save, tmp_path):
    values = [numpy.inf, -numpy.inf, 1.0] * 4
    unbend.fit("y ~ x", save("a.parquet", values)).residuals(keep="c", output=tmp_path / "b.csv")
    assert list(pandas.read_csv(tmp_path / "b.csv").c) == values
    assert list(unbend.fit("y ~ x", frame(values)).residuals(keep="c").c) == values


def test_an_early_spss_date_with_a_time_of_day_keeps_its_day(tmp_path):
    born = pandas.to_datetime(["1955-03-01 18:00", "1985-03-01 18:00"] * 6)
    options = {"column_labels": ["Height", None, "Day of birth"], "missing_ranges": {"x": [-99, {"lo": 98, "hi": 99}]}}
    pyreadstat.write_sav(frame(born), tmp_path / "a.sav", variable_format={"c": "DATE11"}, **options)
    assert means("y ~ days(c)", frame(born), tmp_path / "a.sav") == pytest.approx(
        means("y ~ days(c)", frame(born), frame(born))
    )


@pytest.mark.parametrize(
    "formula", ["y ~ I(c <= 0.2)", "y ~ I(c == '0.2') + c", "y ~ factor(I(c))", "y ~ factor(c) + x:c"]
)
def test_a_formula_treats_either_precision_alike(save, formula):
    values = numpy.array([0.1, 0.2, 0.3] * 4)
    files = [save("a.csv", values), *(save(name, values.astype("float32")) for name in ("b.parquet", "c.dta"))]
    want = means(formula, files[0], files[0])
    for fitted in *files, frame(values.astype("float32")):
        for new in files:
            assert means(formula, fitted, new) == pytest.approx(want)
    at = "c=0.2,x=1" if "x:" in formula else "c=0.2"
    single, double = (unbend.fit(formula, data).predict(at=at).to_dict()["predictions"][0] for data in files[1::-1])
    assert single["mean"] == pytest.approx(double["mean"])


def test_a_categorical_of_single_precision_has_the_levels_that_were_typed(save):
    values = numpy.array([0.1, 0.2, 0.3] * 4)
    coded = pandas.Categorical(values.astype("float32"), ordered=True)
    table = pyarrow.table(frame(values)).set_column(2, "c", pyarrow.array(coded))
    for data in frame(coded), table:
        assert terms("y ~ 0 + c", data) == ["c0.1", "c0.2", "c0.3"]
        assert unbend.fit("y ~ x", data, where="c <= 0.2").rows.used == 8


def test_a_missing_number_does_not_stand_for_its_neighbours(save):
    model = unbend.fit("y ~ c", save("a.csv", range(12)), na=99_999_999)
    assert model.predict(save("b.parquet", [1e8] * 12)).to_dict()["predictions"][0]["mean"] is not None


def test_new_rows_may_not_give_the_labels_other_codes(save):
    model = unbend.fit("y ~ c", save("a.dta", [1, 2, 3] * 4))
    with pytest.raises(unbend.UnbendError, match="the code 1 has the label"):
        model.predict(save("b.sav", [1, 2, 3] * 4, {1: "high", 2: "mid", 3: "low"}))


def test_a_moment_is_one_level_however_it_is_spelled(save):
    days = pandas.to_datetime(["2020-01-01", "2020-01-02", "2020-02-01"] * 4)
    zoned = days.tz_localize("Asia/Tokyo")
    named = [save("a.csv", days), save("b.csv", days.strftime("%d %b %Y"))]
    for files in named, [save("c.csv", zoned), save("d.parquet", zoned)]:
        assert len(terms("y ~ 0 + factor(c)", files)) == 3


def test_counts_of_time_in_different_units_are_refused_unless_read_as_dates(tmp_path):
    data, files = frame(pandas.date_range("2024-01-01", periods=12)), [tmp_path / "td.dta", tmp_path / "tc.dta"]
    for path in files:
        data.to_stata(path, write_index=False, convert_dates={"c": path.stem})
    assert means("y ~ days(c)", files, files[1]) == pytest.approx(means("y ~ days(c)", data, data))
    with pytest.raises(unbend.UnbendError, match="count of days"):
        unbend.fit("y ~ c", files)
    with pytest.raises(unbend.UnbendError, match="count of days"):
        means("y ~ c", *files)


def test_a_kept_column_is_copied_beside_labelled_codes(save, tmp_path):
    files = [save("a.csv", ["007"] * 12), save("b.dta", [1, 2, 3] * 4)]
    unbend.fit("y ~ x", files).residuals(keep="c", output=tmp_path / "c.csv")
    assert pandas.read_csv(tmp_path / "c.csv", dtype=str).c[0] == "007"


def test_the_model_does_not_change_which_single_precision_rows_a_condition_keeps():
    data = frame(numpy.array([1 / 3, 2**-12, 1] * 4, "float32"))
    for formula in "y ~ x", "y ~ factor(c)", "y ~ I(c > 0.5)":
        for where in "c != 1/3", "c != 0.000244140625":
            assert unbend.fit(formula, data, where=where).rows.used == 8


def test_slots_of_time_are_not_moments_with_offsets(save):
    slots = [f"2024-03-01 {slot}" for slot in ("09:00-10:00", "08:00-11:00", "10:00-11:00")]
    assert terms("y ~ 0 + c", save("a.csv", slots * 4)) == [f"c{slot}" for slot in sorted(slots)]


@pytest.mark.parametrize("spelling", ["{} 09:00:00-05", "{}T09:00:00-0500", "{} 09:00:00 -05:00"])
def test_a_moment_west_of_greenwich_is_one_level_however_it_is_stored(save, spelling):
    days = ["2024-03-13", "2024-03-14"] * 6
    zoned = pandas.to_datetime([f"{day} 14:00Z" for day in days])
    files = [save("a.csv", [spelling.format(day) for day in days]), save("b.parquet", zoned)]
    assert terms("y ~ 0 + c", files) == [f"c{day} 14:00:00" for day in days[:2]]


def test_a_categorical_of_dates_matches_plain_dates():
    days = pandas.to_datetime(["2020-01-01", "2020-01-02", "2020-02-01"] * 4)
    for plain in frame(days), frame(days.tz_localize("America/Lima")):
        assert means("y ~ c", plain.astype({"c": "category"}), plain) == pytest.approx(means("y ~ c", plain, plain))


def test_new_rows_may_not_give_the_codes_new_labels(save):
    model = unbend.fit("y ~ I(c == 2)", save("a.dta", [1, 2, 3] * 4))
    with pytest.raises(unbend.UnbendError, match="the code 1 has the label"):
        model.predict(save("b.dta", [1, 2, 3] * 4, {1: "Low", 2: "Mid", 3: "High"}))
