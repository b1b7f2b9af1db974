"""What Python users expect of a package."""

import _thread
import copy
import json
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy
import polars
import pyarrow
import pytest
from support import FORMULA, VERBS

import unbend


@pytest.fixture
def model(frame):
    return unbend.fit(FORMULA, frame)


def test_attributes_and_tables_hold_the_json(model):
    want = model.to_dict()
    assert model.lambda_.estimate == model["lambda"]["estimate"] == want["lambda"]["estimate"]
    assert model.coefficients == want["coefficients"]
    assert model.coefficients["x"] == model.coefficients[1] == want["coefficients"][1]
    assert model.anova.term == ["x", "z", "g"]
    assert model.coefficients.to_pandas().ci_low.tolist() == [row["ci"][0] for row in want["coefficients"]]
    assert model.coefficients.to_polars()["term"].to_list() == model.coefficients.term
    assert {"lambda_", "coefficients", "predict"} <= set(dir(model))
    with pytest.raises(AttributeError, match="coefficients"):
        _ = model.params


def test_groups_are_found_by_level(frame):
    groups = unbend.fit("boxcox(y) ~ x", frame, by="site").groups
    alone = unbend.fit("boxcox(y) ~ x", frame[frame.site == "south"])
    assert groups["south"].lambda_.estimate == pytest.approx(alone.lambda_.estimate)


@pytest.mark.parametrize("verb", VERBS)
def test_results_show_themselves_and_survive_pickling(verb, frame):
    result = VERBS[verb][0](frame)
    restored = pickle.loads(pickle.dumps(result))
    assert restored.to_dict() == result.to_dict()
    assert repr(restored) == repr(result) and "y" in repr(result)
    assert restored._repr_html_() == result._repr_html_() and "</" in result._repr_html_()


def test_tables_escape_their_cells():
    data = {"y": [1, 2, 4, 3], "g": ["<b>", "<i>", "<b>", "<i>"]}
    table = unbend.fit("y ~ g", data).coefficients
    assert "<td>g&lt;i&gt;</td>" in table._repr_html_()
    assert repr(table).splitlines()[0].split()[:2] == ["term", "estimate"]


def test_per_row_frames_and_errors_survive_pickling(model, frame):
    for rows in model.residuals(), model.predict(polars.from_pandas(frame)):
        assert pickle.loads(pickle.dumps(rows)).equals(rows)
    error = pickle.loads(pickle.dumps(unbend.UnbendError("no", 3, "x", "yes")))
    assert (str(error), error.row, error.column, error.hint) == ("no", 3, "x", "yes")


def test_a_restored_model_predicts_alone_and_takes_only_its_own_rows(model, frame):
    restored = copy.deepcopy(model)
    assert restored.predict(frame.dropna()).drop(columns="row").equals(model.predict().drop(columns="row"))
    assert restored.residuals(data=frame).equals(model.residuals())
    for needs_rows in restored.check, restored.residuals, restored.effects, restored.report:
        with pytest.raises(unbend.UnbendError, match="data="):
            needs_rows()
    for either in model, restored:
        with pytest.raises(unbend.UnbendError, match="not the data"):
            either.residuals(data=frame.assign(y=frame.y + 1))


def test_other_levels_and_tests_need_no_new_fit(model, frame):
    assert model.at_level(0.8).to_dict() == unbend.fit(FORMULA, frame, level=0.8).to_dict()
    assert model.summary(anova=1, robust="hc1").to_dict() == unbend.fit(FORMULA, frame, anova=1, robust="hc1").to_dict()


def test_advice_fits_its_formula_with_its_options(frame):
    advice = unbend.advise("y ~ x + z + g", frame, where="z > 0")
    assert advice.formula.startswith("sqrt(y)")
    assert advice.fit().to_dict() == unbend.fit(advice.formula, frame, where="z > 0").to_dict()


def test_the_report_is_written_and_shown(model, tmp_path):
    report = model.report(tmp_path / "fit.html", plots=tmp_path / "plots")
    assert (tmp_path / "fit.html").read_text(encoding="utf-8") == report.html
    assert report.plots and {path.stem for path in (tmp_path / "plots").iterdir()} == set(report.plots)
    assert all("<svg" in plot._repr_svg_() for plot in model.plots().values())
    assert report._repr_html_().startswith("<iframe")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"weights": numpy.ones(90)}, TypeError, "a column's name"),
        ({"wieghts": "w"}, TypeError, "no option wieghts="),
        ({"skip": 1}, TypeError, "applies to files"),
        ({"drop_rows": [-1]}, unbend.UnbendError, "from 1"),
        ({"drop_rows": [True, False]}, unbend.UnbendError, "from 1"),
        ({"threads": 0}, unbend.UnbendError, "from 1"),
        ({"level": 95}, unbend.UnbendError, "between 0 and 1"),
        ({"anova": 4}, unbend.UnbendError, "1, 2 or 3"),
        ({"robust": "hc9"}, unbend.UnbendError, "hc3"),
    ],
)
def test_bad_options(frame, options, error, message):
    with pytest.raises(error, match=message):
        unbend.fit(FORMULA, frame, **options)


def test_the_formula_comes_first(frame):
    with pytest.raises(TypeError, match="before the data"):
        unbend.fit(frame, FORMULA)


def test_ctrl_c_stops_a_fit_while_other_threads_run():
    """The stream repeats one batch, for a fit of hours, so this ends only if the timer's thread can interrupt it."""
    rng = numpy.random.default_rng(1)
    batch = pyarrow.record_batch({name: rng.uniform(1, 2, 50_000) for name in ["y", *"abcdefghij"]})
    endless = pyarrow.Table.from_batches([batch] * 10_000)
    # A process that a shell starts in the background ignores the signal until it is given a handler.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(1, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            unbend.fit("boxcox(y) ~ .^2", endless, threads=1)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, inherited)


def test_the_package_needs_no_other_library():
    script = """
import sys
sys.modules.update(dict.fromkeys(["numpy", "pandas", "polars", "pyarrow", "sklearn", "typing_extensions"]))
import unbend
print(unbend.fit("y ~ x", {"y": [1, 3, 5, 7.0], "x": range(4)}).predict({"x": [10]})["median"][0])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr == ""
    assert float(done.stdout) == pytest.approx(21)


def test_the_package_installs_the_command(csv, command_json):
    script = Path(sys.executable).with_name("unbend")
    done = subprocess.run([script, "fit", FORMULA, csv, "--json"], capture_output=True, check=True)
    assert json.loads(done.stdout) == command_json("fit", FORMULA)
    assert subprocess.run([script, "fit", "y ~ nothing", csv], capture_output=True).returncode == 2
