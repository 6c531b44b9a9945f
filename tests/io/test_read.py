import gzip
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from penalize_cli import InputError
from penalize_cli.io.choose import Roles, choose_variables
from penalize_cli.io.read import open_table
from penalize_cli.io.table import ReadOptions

CLEAN = "a,b\n1.5,1200\n-2.25,3\n4,50.5\n"
VALUES = [[1.5, 1200], [-2.25, 3], [4, 50.5]]


def read(content, roles=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return choose_variables(open_table(str(path), ReadOptions(**options)), roles or Roles())[0]


def parquet(**columns):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue().to_pybytes()


FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": "   a      b\n  1.5  1200\n-2.25     3\n    4  50.5\n",
    "decimal comma": "a;b\r\n1,5;1200\r\n-2,25;3\r\n4;50,5\r\n",
    "thousands": "a;b\n1,5;1.200,0\n-2,25;3\n4;50,5\n",
    "quoted thousands": 'a,b\n1.5,"1,200.0"\n−2.25,3\n4,50.5\n',
    "R's write.csv": '"","a","b"\n"1",1.5,1200\n"2",-2.25,3\n"3",4,50.5\n',
    "R's write.table": '"a" "b"\n"1" 1.5 1200\n"2" -2.25 3\n"3" 4 50.5\n',
    "pandas": ",a,b\n0,1.5,1200\n1,-2.25,3\n2,4,50.5\n",
    "title": "Results, 2024\n\n" + CLEAN,
    "padded title": "Results,\n,\n" + CLEAN,
    "two header rows": "Details,Values\n" + CLEAN,
    "row of units": CLEAN.replace("b\n", "b\n(cm),[kg]\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,\n"),
    "comments": "# made by a script\n" + CLEAN + "# end\n",
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "units": "a,b\n1.5 %,$1200\n-2.25 %,$3\n4 %,$50.5\n",
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "Parquet": parquet(a=[1.5, -2.25, 4], b=[1200, 3, 50.5]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(form):
    sample = read(FORMS[form])
    assert ([column.name for column in sample.x], sample.matrix.tolist()) == (["a", "b"], VALUES)


@pytest.mark.parametrize("names", [["µg", "°C"], ["año", "größe"], ["durée", "poids"]])
def test_a_header_in_the_windows_code_page(names):
    assert [column.name for column in read(CLEAN.replace("a,b", ",".join(names)).encode("cp1252")).x] == names


def test_no_header():
    assert read(CLEAN[4:]).matrix.tolist() == VALUES


def test_columns_by_letter_case_and_position():
    assert read(CLEAN, Roles(x=["B,1"])).matrix.tolist() == [row[::-1] for row in VALUES]


@pytest.mark.parametrize("cell", ["", "NA", "nan", "#N/A", ".", "Inf"])
def test_missing_values_are_dropped_and_reported(cell):
    sample = read(f"a\n1\n{cell}\n3\n4\n").complete(1)
    assert sample.rows.tolist() == [1, 3, 4]
    assert sample.doubts[-1].code == "rows-dropped"


@pytest.mark.parametrize("days", ["2024-01-30 2024-02-02", "30.01.2024 02.02.2024", "1/30/2024 2/2/2024"])
def test_dates(days):
    (column,) = read("when,y\n" + "".join(f"{day},1\n" for day in days.split()), Roles(x=["when"])).x
    assert column.as_text() == ["2024-01-30", "2024-02-02"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4\n5,6O\n7,8\n", 'column "b": row 3 is "6O"'),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "3 cells"),
        ("a\tb\n1,234\t2\n5,678\t4\n", "`decimal`"),
        ("d\n01/02/2024\n03/02/2024\n", "`date_format`"),
        ("a,b\nx,y\nz,w\n", "no numeric column"),
        (bytes(range(256)) * 4, "binary"),
        (b"PK\x03\x04", "Excel"),
        (gzip.compress(CLEAN.encode() * 50)[:-12], "truncated"),
        (FORMS["Parquet"][:-20], "truncated"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@given(
    st.lists(st.tuples(*[st.floats(-1e6, 1e6)] * 2), min_size=3, max_size=8),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), (" ", "."), ("|", ".")]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_numbers_survive_any_dialect(rows, marks, newline, encoding):
    lines = [marks[0].join(f"{value:.5f}".replace(".", marks[1]) for value in row) for row in rows]
    content = newline.join([marks[0].join("ab"), *lines]).encode(encoding)
    assert read(content).matrix == pytest.approx(np.array(rows), abs=1e-5)


@given(st.one_of(st.binary(max_size=60), st.text('ab1.,;-"# \t\r\n', max_size=60)))
def test_any_bytes_give_columns_or_a_message(content):
    try:
        outcome = len({len(column.values) for column in read(content).columns})
    except InputError as error:
        outcome = "file" in str(error)
    assert outcome == 1
