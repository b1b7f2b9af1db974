"""PySpark, in local mode, gives the single-machine answer."""

import os
import sys

import pyarrow
import pytest
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from support import FORMULA, VERBS, assert_close, assert_same_rows, make_frame

import unbend


@pytest.fixture(scope="module")
def spark():
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    # Two threads, two attempts at each task, and several batches in a partition.
    builder = SparkSession.builder.master("local[2, 2]").config("spark.sql.execution.arrow.maxRecordsPerBatch", 16)
    session = builder.config("spark.ui.enabled", False).config("spark.ui.showConsoleProgress", False).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


def spread(spark, frame):
    """Three partitions, of which the second is empty, and the last alone holds the baseline level."""
    rows = frame.astype(object).values.tolist()
    parts = spark.sparkContext.parallelize([rows[:37], [], rows[37:]], 3).flatMap(list)
    return spark.createDataFrame(parts, "y double, x double, z long, g string, site string, w double").cache()


@pytest.fixture(scope="module")
def data(spark):
    return spread(spark, make_frame())


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb(verb, data, frame):
    call = VERBS[verb][0]
    assert_close(call(data).to_dict(), call(frame).to_dict())


def test_the_report(data, frame):
    assert_close(unbend.fit(FORMULA, data).report().to_dict(), unbend.fit(FORMULA, frame).report().to_dict())


def test_per_row_results_stay_distributed(data, frame):
    model, local = unbend.fit(FORMULA, data), unbend.fit(FORMULA, frame)
    for got, want in (model.residuals(keep="g"), local.residuals(keep="g")), (model.predict(), local.predict()):
        assert isinstance(got, DataFrame)
        # Coalescing runs every partition in one task, which must not change the rows' numbers.
        assert_same_rows(got.coalesce(1).toArrow().to_pandas(), want)


def test_errors_name_the_row_in_the_whole_frame(spark, frame):
    frame.loc[[60, 80], "y"] = -1
    with pytest.raises(unbend.UnbendError, match="row 61"):
        unbend.fit("log(y) ~ `x.1`", spread(spark, frame).withColumnRenamed("x", "x.1"))


def test_a_retried_task_counts_once(data, frame):
    def fail_at_first(batches):
        yield from batches
        if TaskContext.get().partitionId() == 2 and TaskContext.get().attemptNumber() == 0:
            raise pyarrow.ArrowIOError("a passing fault")

    got = unbend.fit(FORMULA, data.mapInArrow(fail_at_first, data.schema))
    assert_close(got.to_dict(), unbend.fit(FORMULA, frame).to_dict())


def test_timestamps_are_dates_and_an_unused_column_may_be_of_any_type(spark):
    columns = (
        "cast(id * id as double) as y",
        "timestamp_seconds(id * 86400) as d",
        "map(id, array(current_timestamp())) as nested",
        "make_ym_interval(1) as span",
    )
    rows = spark.range(6).selectExpr(*columns)
    model = unbend.fit("y ~ days(d)", rows, where="d >= '1970-01-02T00:00Z'")
    assert (model.rows.used, model.coefficients.estimate[1]) == (5, pytest.approx(6))
    assert model.residuals(keep="d").schema["d"].dataType == rows.schema["d"].dataType
