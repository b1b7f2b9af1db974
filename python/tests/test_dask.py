"""Dask, on a cluster of worker processes, gives the single-machine answer."""

import os
from itertools import pairwise

import dask
import dask.dataframe
import distributed
import numpy
import pandas
import pytest
from support import FORMULA, VERBS, assert_close, assert_same_rows, make_frame

import unbend


@pytest.fixture(scope="module", autouse=True)
def client():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, dashboard_address=None) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def spread(frame):
    """Uneven partitions, of which the first and the third are empty, and the last alone holds the baseline level."""
    parts = [dask.delayed(frame.iloc[start:end]) for start, end in pairwise([0, 0, 25, 25, 70, len(frame)])]
    return dask.dataframe.from_delayed(parts, meta=frame.iloc[:0])


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb(verb, frame):
    call = VERBS[verb][0]
    assert_close(call(spread(frame)).to_dict(), call(frame).to_dict())


def test_per_row_results_stay_distributed_and_keep_the_index(frame):
    frame.index += 100
    model, local = unbend.fit(FORMULA, spread(frame), drop_rows=[30]), unbend.fit(FORMULA, frame, drop_rows=[30])
    for got, want in [
        (model.residuals(keep="g"), local.residuals(keep="g")),
        (model.predict(spread(frame)), local.predict(frame)),
        (model.solve("x", new=spread(frame), keep="g"), local.solve("x", new=frame, keep="g")),
        (local.predict(dask.dataframe.from_pandas(frame, npartitions=3)), local.predict(frame)),
    ]:
        assert isinstance(got, dask.dataframe.DataFrame)
        computed = got.compute()
        assert_same_rows(computed, want)
        assert computed.index.equals(want.index) and computed.dtypes.equals(got.dtypes)
    with pytest.raises(unbend.UnbendError, match="not collected"):
        model.residuals(as_frame=False)


def test_a_total_whose_means_adapt_to_more_rows_than_are_held():
    rng = numpy.random.default_rng(3)
    frame = pandas.DataFrame({"x": rng.normal(size=21_000), "g": rng.choice(["a", "b"], 21_000)})
    errors = numpy.where(frame.g == "a", rng.normal(scale=0.2, size=21_000), -rng.exponential(size=21_000))
    frame["y"] = numpy.exp(frame.x / 2 + errors)
    got = unbend.fit("log(y) ~ x + g", dask.dataframe.from_pandas(frame, npartitions=2)).predict(total=True)
    assert "unequal" in got.spread and "observed totals" in got.spread
    assert got.total.estimate == pytest.approx(frame.y.sum(), rel=1e-6)
    assert got.total.ci == pytest.approx(unbend.fit("log(y) ~ x + g", frame).predict(total=True).total.ci, rel=1e-6)


def test_a_saved_model_knows_its_rows_on_any_machine(frame, tmp_path):
    model = unbend.fit(FORMULA, spread(frame))
    model.save(tmp_path / "fit.json")
    assert_close(unbend.load(tmp_path / "fit.json").check(frame).to_dict(), model.check().to_dict())


def test_the_report(frame):
    got, want = unbend.fit(FORMULA, spread(frame)).report(), unbend.fit(FORMULA, frame).report()
    assert_close(got.to_dict(), want.to_dict())
    assert got.plots.keys() == want.plots.keys()


def test_parquet_files_and_ordered_levels(frame, tmp_path):
    frame["g"] = pandas.Categorical(frame.g, ["c", "b", "a"], ordered=True)
    dask.dataframe.from_pandas(frame, npartitions=6).to_parquet(tmp_path)
    got = unbend.fit(FORMULA, dask.dataframe.read_parquet(tmp_path), drop_rows=[77])
    assert_close(got.to_dict(), unbend.fit(FORMULA, frame, drop_rows=[77]).to_dict())


def test_what_comes_back_does_not_grow_with_the_rows(monkeypatch):
    sizes, compute = [], dask.compute

    def measured(*tasks):
        results = compute(*tasks)
        sizes.extend(len(result) if isinstance(result, bytes) else result.bit_length() for result in results)
        return results

    monkeypatch.setattr(dask, "compute", measured)
    model = unbend.fit(FORMULA, dask.dataframe.from_pandas(make_frame(100_000), npartitions=2))
    assert model.rows.read == 100_000
    assert max(sizes) < 50_000


def test_errors_name_the_row_in_the_whole_frame(frame):
    frame.loc[[60, 80], "y"] = -1
    with pytest.raises(unbend.UnbendError, match="row 61"):
        unbend.fit(FORMULA, spread(frame))


def test_a_task_that_is_retried_after_its_worker_dies_counts_once(frame, tmp_path):
    def die_on_the_second_visit(part):
        if len(part) == 45:
            visits = len(list(tmp_path.iterdir())) + 1
            (tmp_path / str(visits)).touch()
            if visits == 2:
                os._exit(1)
        return part

    got = unbend.fit(FORMULA, spread(frame).map_partitions(die_on_the_second_visit, meta=frame.iloc[:0]))
    assert (tmp_path / "3").exists()
    assert_close(got.to_dict(), unbend.fit(FORMULA, frame).to_dict())


def test_a_generalised_model_of_more_rows_than_are_held():
    rng = numpy.random.default_rng(4)
    frame = pandas.DataFrame({"x": rng.normal(size=60_000), "w": rng.uniform(1, 2, 60_000)})
    frame["y"] = rng.gamma(2 * frame.w, numpy.exp(frame.x / 2) / frame.w)
    parts = dask.dataframe.from_pandas(frame, npartitions=2)
    got, want = (unbend.fit("gamma(y) ~ x", data, weights="w").to_dict() for data in (parts, frame))
    assert_close(got, want)
