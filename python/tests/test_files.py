import gzip
import json
from datetime import timedelta
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather, ipc

TABLE = pd.DataFrame(
    {
        "y": [12.5, 23.25, 9.0, 41.5, 30.75, 18.0, None, 27.5],
        "dose µg": [1, 2, 3, 4, 5, 6, 7, 9],
        "site": ["a", "b", "a", "c", "b", "c", "a", "a"],
        "wet": [True, False, False, True, True, False, True, False],
    }
)
ARROW = pa.Table.from_pandas(TABLE, preserve_index=False)


def workbook(path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Results")
    sheet["A1"] = "Trial of 2024"
    rows = [list(TABLE), *TABLE.astype(object).where(TABLE.notna(), None).values.tolist(), [162.5, 37, "Total", None]]
    for row, values in enumerate(rows, start=3):
        for column, value in enumerate(values, start=2):
            sheet.cell(row, column, value)
    book.save(path)


def stream(path):
    with ipc.new_stream(path, ARROW.schema) as writer:
        writer.write_table(ARROW, max_chunksize=3)


def narrow_types(path):
    decimals = pa.array([None if y != y else Decimal(str(y)) for y in TABLE.y], pa.decimal128(6, 2))
    columns = [decimals, ARROW[1].cast(pa.uint8()), ARROW[2].cast(pa.string_view()), ARROW[3]]
    feather.write_feather(pa.table(columns, names=ARROW.column_names), path, compression="zstd")


WRITERS = {
    "indexed.csv": TABLE.to_csv,
    "european.csv": lambda path: TABLE.to_csv(path, sep=";", decimal=","),
    "unicode.txt": lambda path: TABLE.to_csv(path, sep="\t", encoding="utf-16", index=False),
    "packed.gz": lambda path: path.write_bytes(gzip.compress(TABLE.to_csv(index=False).encode())),
    "plain.xlsx": TABLE.to_excel,
    "titled.xlsx": workbook,
    "plain.ods": TABLE.to_excel,
    "indexed.parquet": lambda path: TABLE.set_axis(list("stuvwxyz")).to_parquet(path),
    "categories.parquet": lambda path: TABLE.astype({"site": "category", "y": "float32"}).to_parquet(path),
    "polars.arrow": lambda path: pl.from_arrow(ARROW).write_ipc(path, compression="lz4"),
    "stream.arrows": stream,
    "narrow.feather": narrow_types,
    "labelled.dta": lambda path: (
        TABLE.astype({"site": "category"})
        .rename(columns={"dose µg": "dose"})
        .to_stata(path, write_index=False, version=118)
    ),
    **{
        f"{codec}.parquet": lambda path, codec=codec: pq.write_table(ARROW, path, compression=codec, row_group_size=3)
        for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]
    },
}


@pytest.fixture
def coefficients(command):
    def fit(path):
        printed = command("fit", "log(y) ~ .", path, "--json")
        assert printed.returncode == 0, printed.stderr
        return {row["term"]: row["estimate"] for row in json.loads(printed.stdout)["coefficients"]}

    return fit


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_one_answer(name, tmp_path, coefficients):
    TABLE.to_csv(tmp_path / "clean.csv", index=False)
    WRITERS[name](tmp_path / name)
    want = list(coefficients(tmp_path / "clean.csv").values())
    assert list(coefficients(tmp_path / name).values()) == pytest.approx(want, rel=1e-11)


@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, pd.DataFrame.to_feather])
def test_an_ordered_categorical_keeps_its_order(write, tmp_path, coefficients):
    write(TABLE.astype({"site": pd.CategoricalDtype(["c", "unused", "b", "a"], ordered=True)}), tmp_path / "ordered")
    assert [term for term in coefficients(tmp_path / "ordered") if term.startswith("site")] == ["siteb", "sitea"]


def test_a_workbook_says_how_durations_and_uncalculated_formulas_were_read(tmp_path, command):
    book = openpyxl.Workbook()
    for row in [["wait", "cost"], [timedelta(hours=6), 3], [timedelta(hours=36), "=B2*2"], [timedelta(hours=12), 5]]:
        book.active.append(row)
    book.save(tmp_path / "waits.xlsx")
    read = json.loads(command("columns", tmp_path / "waits.xlsx", "--json").stdout)
    assert (read["columns"][0]["max"], read["columns"][1]["missing"]) == (1.5, 1)
    assert "as days" in read["notes"][0] and "1 formula," in read["notes"][1]
