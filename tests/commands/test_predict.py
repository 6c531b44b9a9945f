import csv
import io
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def rows(ran):
    assert ran.code == 0, ran.err
    return list(csv.DictReader(io.StringIO(ran.out)))


def fitted(ran):
    return pytest.approx([float(row["fitted"] or "nan") for row in rows(ran)], abs=0.05, nan_ok=True)


@pytest.fixture
def lines(save, random):
    """y = x in the group "a" and 10 + x in "b", where the flag is true."""
    x, later = random.random(200), np.arange(200) % 2 == 1
    return save(g=np.where(later, "b", "a"), flag=later, x=x, y=x + 10 * later + 0.02 * random.standard_normal(200))


@pytest.fixture
def model(run, lines):
    assert run(f"slope --shape D {lines} --x x,flag --y y --missing drop --save m.json").code == 0
    return "m.json"


def test_rows_keep_their_place_and_standard_error_counts_them(run, model):
    ran = run(f"predict {model} -", "FLAG,x\nTRUE,0.5\n,\nfalse,NA\nperhaps,0.5\nFalse,2\n,\n")
    assert fitted(ran) == [10.5, np.nan, np.nan, 5.5, 2, np.nan]
    assert [row["outside"] for row in rows(ran)] == ["0", "", "", "1", "1", ""]
    assert [line.rpartition(": ")[2] for line in ran.err.splitlines()] == ["3 of 6.", "1 of 6.", "1 of 6."]


def test_a_last_row_with_only_a_name_keeps_its_place(run, model):
    ran = run(f"predict {model} -", "name,flag,x\nAnn Lee,true,0.5\nBo,false,0.5\nJohn Smith,,\n")
    assert fitted(ran) == [10.5, 0.5, np.nan]


def test_groups_match_as_other_programs_write_them(run, save, random):
    x, g = random.random(200), np.arange(200) % 2
    assert (
        run(f"slope --shape D {save(g=g, x=x, y=x + g + 0.01 * random.standard_normal(200))} --by g --save m.json").code
        == 0
    )
    assert fitted(run("predict m.json -", "g,x\n1.0,0.5\n0,0.5\n1.5,0.5\n")) == [1.5, 0.5, np.nan]


def test_cells_pass_through_but_formulas_are_defused(run, model):
    notes = ["007", "-1e-3", 'a "b", c', "two\nlines", "é", "=SUM(A1)", "\x1b[2J"]
    text = io.StringIO()
    csv.writer(text).writerows([["fitted", "x", "flag"], *([note, "0.50", "True"] for note in notes)])
    ran = run(f"predict {model} -", text.getvalue())
    assert [row["fitted_"] for row in rows(ran)] == [*notes[:5], "'=SUM(A1)", r"\x1b[2J"]
    assert {row["x"] for row in rows(ran)} == {"0.50"}
    assert "underscore" in ran.err


def test_groups_are_matched_by_name(run, lines):
    run(f"slope --shape D {lines} --x x --y y --by G --save m.json")
    ran = run("predict m.json - --delimiter ;", "x;g\n0,25;b\n0,5;c\n0,75;a\n")
    assert fitted(ran) == [10.25, np.nan, 0.75]
    assert "group with no model, whose new cells are empty: 1 of 3" in ran.err


def test_parquet_in_and_out_keeps_the_types(run, model):
    given = pa.table({"x": pa.array([0.5, None], pa.float32()), "flag": [True, False], "n": [2**60 + 1, 2]})
    pq.write_table(given, "new.parquet")
    assert run(f"predict {model} new.parquet --output out.parquet").out == ""
    written = pq.read_table("out.parquet")
    assert written.select(given.column_names) == given
    assert written["fitted"].to_pylist() == [pytest.approx(10.5, abs=0.05), None]


def test_a_model_of_dates_takes_times_too(run, save, random):
    days = np.datetime64("2024-01-01") + np.arange(60)
    run(f"slope --shape D {save(t=days, y=np.arange(60) + 0.02 * random.standard_normal(60))} --y y --save m.json")
    assert fitted(run("predict m.json -", "t\n21/01/2024 12:00\n")) == [20.5]


@pytest.mark.parametrize(
    ("options", "text", "cause"),
    [
        ("", "z,flag\n1,True\n", "lacks what the model needs: x"),
        ("", "x,flag\n1,True\nabc,True\n2,True\n", 'row 2 is "abc"'),
        ("--interval 95", "x,flag\n1,True\n", "between 0 and 1"),
        ("another.csv", "", "one FILE"),
    ],
)
def test_a_failure_leaves_the_output_as_it_was(run, model, options, text, cause):
    Path("out.csv").write_text("old")
    ran = run(f"predict {model} - {options} --output out.csv", text)
    assert (ran.code, cause in ran.err) == (2, True)
    assert (Path("out.csv").read_text(), list(Path().glob(".*"))) == ("old", [])


def test_one_model_file_is_of_one_data_file(run, lines):
    assert "one FILE" in run(f"slope --shape D {lines} {lines} --save m.json").err
