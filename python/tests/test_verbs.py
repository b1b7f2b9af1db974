"""Every verb gives the command's JSON, on every kind of frame."""

import math
import pickle

import duckdb
import numpy
import pandas
import polars
import pyarrow
import pytest
from support import FORMULA, VERBS, assert_same_rows

import unbend


def arrow(frame):
    return pyarrow.Table.from_pandas(frame)


KINDS = {
    "pandas": lambda frame: frame,
    "pandas objects": lambda frame: frame.astype(object),
    "pandas nullable": lambda frame: frame.convert_dtypes(),
    "pandas on arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "polars": polars.from_pandas,
    "polars lazy": lambda frame: polars.from_pandas(frame).lazy(),
    "pyarrow": arrow,
    "one-shot stream": lambda frame: arrow(frame).to_reader(),
    "duckdb": lambda frame: duckdb.from_arrow(arrow(frame)),
    "lists": lambda frame: frame.to_dict("list"),
    "arrays": lambda frame: {name: frame[name].to_numpy() for name in frame},
    "series": lambda frame: polars.from_pandas(frame).to_dict(),
}


@pytest.fixture(params=[*KINDS, "path"])
def data(request, frame, csv):
    """Makes the shared data anew, in one of their forms."""
    return lambda: csv if request.param == "path" else KINDS[request.param](frame)


@pytest.mark.parametrize("verb", VERBS)
def test_to_dict_is_the_commands_json(verb, data, command_json):
    call, arguments = VERBS[verb]
    assert call(data()).to_dict() == command_json(*arguments)


def test_the_report_is_the_commands_json(data, command_json):
    assert unbend.fit(FORMULA, data()).report().to_dict() == command_json("report", FORMULA)


def test_per_row_results_are_the_commands_json(data, csv, command_json):
    model = unbend.fit(FORMULA, data())
    assert model.residuals(as_frame=False).to_dict() == command_json("residuals", FORMULA)
    assert model.predict(data(), as_frame=False).to_dict() == command_json("predict", FORMULA, f"--new={csv}")


@pytest.mark.parametrize("kind", ["pandas", "polars", "lists", "arrays"])
def test_result_frames_have_the_commands_json_too(kind, frame, csv, command_json):
    model = unbend.fit(FORMULA, KINDS[kind](frame))
    predictions, want = model.predict(KINDS[kind](frame)), command_json("predict", FORMULA, f"--new={csv}")
    assert predictions.to_dict() == want
    assert (predictions.notes, predictions.accuracy) == (want["notes"], want["accuracy"])
    assert model.residuals().to_dict() == command_json("residuals", FORMULA)


@pytest.mark.parametrize(
    ("kind", "expected", "to_pandas"),
    [
        ("pandas", pandas.DataFrame, pandas.DataFrame),
        ("polars", polars.DataFrame, lambda rows: rows.to_pandas()),
        ("polars lazy", polars.LazyFrame, lambda rows: rows.collect().to_pandas()),
        ("pyarrow", pyarrow.Table, lambda rows: rows.to_pandas()),
        ("duckdb", duckdb.DuckDBPyRelation, lambda rows: rows.df()),
        ("lists", dict, pandas.DataFrame),
        ("arrays", dict, pandas.DataFrame),
    ],
)
def test_per_row_results_are_of_the_kind_given(kind, expected, to_pandas, frame):
    model = unbend.fit(FORMULA, KINDS[kind](frame))
    residuals, predictions = model.residuals(keep=["g"]), model.predict(KINDS[kind](frame))
    assert isinstance(residuals, expected) and isinstance(predictions, expected)
    for got, want in [
        (residuals, model.residuals(keep=["g"], as_frame=False).residuals.to_pandas()),
        (predictions, model.predict(frame, as_frame=False).predictions.to_pandas()),
    ]:
        assert_same_rows(to_pandas(got)[want.columns], want)
    assert len(to_pandas(model.predict(KINDS[kind](frame.iloc[:0])))) == 0


def test_rows_are_streamed_to_a_file(csv, tmp_path):
    model = unbend.fit(FORMULA, csv)
    assert model.residuals(output=tmp_path / "residuals.csv").rows == model.rows
    assert_same_rows(pandas.read_csv(tmp_path / "residuals.csv"), pandas.DataFrame(model.residuals()))
    model.predict(csv, output=tmp_path / "predictions.parquet")
    assert_same_rows(pandas.read_parquet(tmp_path / "predictions.parquet"), pandas.DataFrame(model.predict(csv)))


def test_errors_carry_the_commands_message(frame, csv, command):
    with pytest.raises(unbend.UnbendError) as caught:
        unbend.fit("log(z) ~ x", frame)
    assert caught.value.row == frame.index[frame.z == 0][0] + 1
    assert caught.value.hint in str(caught.value)
    printed = command("fit", "log(z) ~ x", csv).stderr
    assert " ".join(str(caught.value).split()) in " ".join(printed.replace("--where", "where=").split())


def test_remedies_and_notes_are_in_pythons_terms(frame):
    model = unbend.fit("y ~ z", frame.assign(y=frame.y + 50 * numpy.sin(frame.index / 9)), where="z > 1")
    text = " ".join(repr(model.check()).split())
    assert 'unbend.fit("y ~ z", data, where="z > 1", robust="hac")' in text
    assert "--" not in text


def test_robust_errors_reach_every_answer_and_survive_pickling(frame):
    model = unbend.fit("log(y) ~ x", frame, cluster="site")
    ends = [math.exp(end) for end in model.coefficients[1].ci]
    assert list(model.effects(plus={"x": 1}).effects[0].ratio_ci) == pytest.approx(ends)
    assert pickle.loads(pickle.dumps(model)).to_dict() == model.to_dict()
    assert unbend.fit("log(y) ~ x", frame).with_errors(cluster="site").to_dict() == model.to_dict()


def test_the_command_and_the_package_read_each_others_models(frame, csv, command, command_json, tmp_path):
    unbend.fit(FORMULA, frame).save(tmp_path / "python.json")
    assert command_json("check", tmp_path / "python.json") == command_json("check", FORMULA)
    assert command("fit", FORMULA, csv, "--save", tmp_path / "command.json").returncode == 0
    assert unbend.load(tmp_path / "command.json").check(data=frame).to_dict() == command_json("check", FORMULA)


def test_an_interval_across_very_negative_links_does_not_depend_on_the_order_of_rows():
    data = pandas.DataFrame(
        {"x": [1, 2, 4, 6, 8, 10] * 2, "g": ["a", "b"] * 6, "c": [1, 2, 0, 2, 6, 21, 0, 0, 2, 3, 9, 27]}
    )
    for seed in range(8):
        model = unbend.fit('poisson(c, link="boxcox") ~ x + g', data.sample(frac=1, random_state=seed))
        row = model.predict(at="x=10,g=b").to_dict()["predictions"][0]
        # Profiling the likelihood over the mean gives 17.9 to 31.5.
        assert row["mean_ci"] == pytest.approx([17.9, 31.5], rel=0.04)


def test_a_link_whose_fits_near_the_pole_keeps_its_interval_on_the_profile():
    rng = numpy.random.default_rng(1)
    for _ in range(12):
        x = rng.uniform(size=300)
        data = {"x": x, "y": rng.gamma(5, 2000 * (1 / 900 + x) ** -0.5)}
        fit = unbend.fit('gamma(y, link="boxcox") ~ x', data).to_dict()
        for end in fit["lambda"]["ci_chi2"]:
            at_end = unbend.fit(f"gamma(y, link={end}) ~ x", data).to_dict()
            assert 2 * (fit["fit"]["log_likelihood"] - at_end["fit"]["log_likelihood"]) == pytest.approx(3.84, abs=0.05)


def test_overdispersed_counts_widen_the_interval_of_a_link_by_the_root_of_their_dispersion():
    rng = numpy.random.default_rng(2)
    for rows in 300, 30_000:
        x = rng.uniform(size=rows)
        data = {"x": x, "y": 60 * rng.poisson(1000 * (1 - 0.77 * x) ** (-1 / 0.7) / 60)}
        fits = [unbend.fit('poisson(y, link="boxcox") ~ x', data, robust=robust) for robust in (None, "hc3")]
        classical, robust = (numpy.ptp(fit.to_dict()["lambda"]["ci"]) for fit in fits)
        assert robust / classical == pytest.approx(60**0.5, rel=0.25)


def test_lambda_without_a_row_estimates_the_power_of_a_predictor_again():
    rng = numpy.random.default_rng(3)
    x = rng.uniform(1, 10, 40)
    data = {"x": x, "y": numpy.where(numpy.arange(40) == 20, 1000, 5 + x + rng.normal(size=40) / 2)}
    found = unbend.fit("boxcox(y) ~ boxcox(x)", data).check().to_dict()["lambda_influence"]
    refit = unbend.fit("boxcox(y) ~ boxcox(x)", data, drop_rows=found["rows"]).to_dict()
    assert found["lambda_without"] == pytest.approx(refit["lambda"]["estimate"], abs=1e-4)


def test_the_search_for_a_link_goes_on_where_the_least_mean_nears_zero():
    rng = numpy.random.default_rng(5)
    x = rng.uniform(size=80)
    data = {"x": x, "y": rng.poisson(1000 * 3**x * rng.gamma(1, size=80))}
    heights = [
        unbend.fit(f"negbin(y, link={link}) ~ x", data).to_dict()["fit"]["log_likelihood"]
        for link in ('"boxcox"', 0, 2, 3, 4)
    ]
    assert heights[0] == max(heights)
