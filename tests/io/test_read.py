import bz2
import gzip
import io
import json
import lzma
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from penalize_cli import InputError
from penalize_cli.io.choose import Roles, choose_variables
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.read import open_table
from penalize_cli.report.wording import sentence

CLEAN = "a,b\n1.5,1200\n-2.25,3\n4,50.5\n"
VALUES = [[1.5, 1200], [-2.25, 3], [4, 50.5]]


def read(content, roles=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return choose_variables(open_table(str(path), ReadOptions(**options)), roles or Roles())[0]


def parquet(index=(), **columns):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, metadata={"pandas": json.dumps({"index_columns": index})}), sink)
    return sink.getvalue().to_pybytes()


def workbook(sheets, corner="B9", merged=None):
    def cell(value):
        if isinstance(value, tuple):
            return f"<c><f>{value[0]}</f><v>{value[1]}</v></c>"
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if isinstance(value, str) else f"<c><v>{value}</v></c>"

    content, schemas = io.BytesIO(), "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
    links = "".join(f'<Relationship Id="{s}" Type="{schemas}/worksheet" Target="worksheets/{s}.xml"/>' for s in sheets)
    with zipfile.ZipFile(content, "w") as archive:
        link = f'<Relationship Id="book" Type="{schemas}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
        book = f'<workbook xmlns:r="{schemas}"><sheets>{listed}</sheets><calcPr fullCalcOnLoad="1"/></workbook>'
        archive.writestr("xl/workbook.xml", book)
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, rows in sheets.items():
            cells = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            merges = f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>' if merged else ""
            sheet = f'<worksheet><dimension ref="A1:{corner}"/><sheetData>{cells}</sheetData>{merges}</worksheet>'
            archive.writestr(f"xl/worksheets/{name}.xml", sheet)
    return content.getvalue()


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return content.getvalue()


def said(data):
    """The names of the doubts, each of which must make a sentence."""
    assert all(sentence(doubt).endswith(".") for doubt in data.doubts)
    return [doubt.name for doubt in data.doubts]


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
    "gzip with padding": gzip.compress(CLEAN.encode()) + bytes(512),
    "xz": lzma.compress(CLEAN.encode()),
    "zip of one file": zipped({"data.csv": CLEAN, "__MACOSX/._data.csv": ""}),
    "JSON array": json.dumps([{"a": a, "b": b} for a, b in VALUES], indent=1),
    "bzip2": bz2.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "JSON Lines": '{"a": 1.5, "b": 1200}\n\n{"b": "3", "a": -2.25, "c": [1]}\n{"a": 4, "b": 50.5, "c": null}\n',
    "workbook": workbook({"empty": [], "data": [["Title"], [], ["a", "b"], *VALUES, ["Total", 1253.5]]}),
    "cover sheet": workbook({"cover": [["Read me"]], "data": [["a", "b"], *VALUES]}),
    "formulas": workbook({"data": [["a", "b"], [("3/2", 1.5), 1200], *VALUES[1:]]}),
    "totals never calculated": workbook({"data": [["a", "b"], *VALUES, [("SUM(A2:A4)", 0), ("SUM(B2:B4)", 0)]]}),
    "half an emoji": "".join(json.dumps({"a": a, "b": b, "c": "\ud83d"}) + "\n" for a, b in VALUES),
    "ruled": " a | b\n---+---\n" + CLEAN[4:].replace(",", " | "),
    "R's escaped quotes": 'c,a,b\n"x",1.5,1200\n"a \\"b\\", c",-2.25,3\n"z",4,50.5\n',
    "inches in a footer": CLEAN + 'Note: 5" pipes\n',
    "count of rows": CLEAN + "\nRows,3\n",
    "saved twice by pandas": ",Unnamed: 0.1,Unnamed: 0,a,b\n0,0,0,1.5,1200\n1,1,1,-2.25,3\n2,2,2,4,50.5\n",
    "trailing commas": "a,b\n1.5,1200,\n-2.25,3,\n4,50.5,\n",
    "one trailing comma": CLEAN.replace("3\n", "3,\n"),
    "optional last cell": "a,b,note\n1.5,1200\n-2.25,3,hi\n4,50.5\n",
    "missing last cell": "a,b,note\n1.5,1200\n-2.25,3,hi\n4,50.5,ho\n",
    "footer": CLEAN + "\nSource: ONS, 2024\n* provisional\n",
    "padded footer": CLEAN + ",\nPrinted by Ann,\n",
    "footer with a comma": CLEAN + "Values are provisional, see notes\n",
    "rule below": CLEAN + "-----,-----\n",
    "row commented out": CLEAN.replace("-2.25", "#7,7\n-2.25"),
    "row count": CLEAN + "(3 rows)\n",
    "total of means": "n,a,b\np,1.5,1200\nq,-2.25,3\nr,4,50.5\nAverage,1.08,417.8\n",
    "cells of several lines": 'c,a,b\n"1 High St\nLeeds",1.5,1200\n"x\n\ny",-2.25,3\n"z\nNote: w",4,50.5\n',
    "last cell ends its line": 'a,b,c\n1.5,1200,x\n-2.25,3,y\n4,50.5,"z\n  see: notes, page two\n"\n\nSource: us\n',
    "last cell of two lines": 'a,b,c\n1.5,1200,x\n-2.25,3,y\n4,50.5,"z\nsee the notes"\n\nSource: us\n',
    "unused codes": "a,b,c\n1.5,1200,12345\n-2.25,3,1234A\n4,50.5,54321\n".replace(",c", ",zip"),
    "unused odd dates": "a,b,c\n1.5,1200,01/02/2024\n-2.25,3,03/04/2024\n4,50.5,05/06/2024\n",
    "unused empty column": "a,b,c\n1.5,1200,\n-2.25,3,\n4,50.5,\n",
    "identifier": "record_id,a,b\n7,1.5,1200\n3,-2.25,3\n9,4,50.5\n",
    "unused lists and bytes": parquet(a=[1.5, -2.25, 4], b=[1200, 3, 50.5], c=[[1]] * 3, d=[b"\xff"] * 3),
    "pandas index": parquet(["k"], a=[1.5, -2.25, 4], b=[1200, 3, 50.5], k=[5, 5, 6]),
    "Parquet": parquet(a=[1.5, -2.25, 4], b=[1200, 3, 50.5]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(form):
    sample = read(FORMS[form])
    assert ([column.name for column in sample.x], sample.matrix.tolist()) == (["a", "b"], VALUES)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("names", [["µg", "°C"], ["año", "größe"], ["durée", "poids"], ["É", "À"], ["…x", "€"]])
def test_a_header_with_too_few_words_for_a_detector(names, encoding):
    assert [column.name for column in read(CLEAN.replace("a,b", ",".join(names)).encode(encoding)).x] == names


@pytest.mark.parametrize("header", ["name,y", ",y"])
@pytest.mark.parametrize("cell", ["NA", "n/a", "-", ""])
def test_a_first_row_that_lacks_its_number_is_no_header(header, cell):
    (column,) = read(f"{header}\np,{cell}\nq,1.5\nr,2\ns,4\n").x
    assert (column.name, len(column.values)) == ("y", 4)


@pytest.mark.parametrize("label", ["Total Recall", "Colgate Total", "mean", "Maximum", "sum"])
def test_a_last_row_named_like_a_total_stays_if_its_numbers_are_none(label):
    data = read(f"name,a,b\np,1.5,10\nq,2.5,30\nr,8,80\n{label},1.1,15\n")
    assert (data.n, said(data)[0]) == (4, "last-row-sum.label")


@pytest.mark.parametrize(
    "footer",
    [
        "Total sales;12;1.200",
        "Mean;4;400\nMedian;2,5;300\nStd Dev;3,5;361",
        "Total;7;7",
        "Total;12;1200\nAverage;7;7",
        "\nMean;7;7",
        "Overall;4;400\nSD;3,5;361\nMax;8;800\nN;3;3",
    ],
)
def test_summaries_below_a_table(footer):
    assert read(f"name;a;b\np;1,5;100\nq;2,5;300\nr;8;800\n{footer}\n").n == 3


@pytest.mark.parametrize("last", ["SD,1,1", "Max,8,80", "Total Recall,1,1\nTotal Eclipse,1,1", "Total,1,1\n" * 40])
def test_last_rows_that_are_names_stay(last):
    assert read(f"name,a,b\np,1.5,10\nq,2.5,30\nr,8,80\n{last}").n == 3 + len(last.splitlines())


@pytest.mark.parametrize(("last", "kept"), [("Total Recall,7", 1), ("Mean,4999.5", 0)])
def test_the_size_of_a_file_does_not_change_its_last_row(monkeypatch, last, kept):
    content = "name,y\nTotal,0\n" + "".join(f"p,{i}\n" for i in range(1, 10_000)) + last
    whole = read(content).n
    monkeypatch.setattr("penalize_cli.io.text.BLOCK_BYTES", 20_000)
    monkeypatch.setattr("penalize_cli.io.source.HEAD_BYTES", 1000)
    assert read(content).n == whole == 10_000 + kept


BODY = "a,1.5,12\nb,2.5,30\na,8.5,41\nb,3.5,17\n"


@pytest.mark.parametrize(
    ("top", "name", "rows", "doubts"),
    [
        ("p,NA,NA", "column 2", 5, ["no-header"]),
        ("NA,NA,NA", "column 2", 5, ["no-header"]),
        ("p,2.5,900", "column 2", 5, ["no-header"]),
        ("country,2020,2021", "2020", 4, ["no-header.possible"]),
        ("Sales,,\nwhere,2021,2020", "2021", 4, ["lines-skipped.above", "no-header.possible"]),
        ('"","400","410"', "400", 4, ["no-header.possible"]),
        ("where,2024-01-31,2024-02-29", "2024-01-31", 4, ["no-header.possible"]),
        ("sample,2.5,20", "column 2", 5, ["no-header"]),
        ("p,timeout,failed", "timeout", 4, ["no-header.possible"]),
        (",2023,2024\ng,y,y", "2023 y", 4, ["lines-skipped.headings"]),
        ("g,Before,After\n,x,x", "Before x", 4, ["lines-skipped.headings"]),
    ],
)
def test_a_first_row_is_compared_with_the_others(top, name, rows, doubts):
    data = read(f"{top}\n{BODY}", Roles(x=["2"]))
    assert (data.x[0].name, data.n, said(data)) == (name, rows, doubts)


@pytest.mark.parametrize("top", ["name,y\np,timeout\nq,"])
def test_a_word_in_the_first_row_of_data_is_no_name(top):
    with pytest.raises(InputError, match=r'row 1 is "(timeout|oops)"'):
        read(top + "1\n" + (top.splitlines()[-1] + "2\n") * 3)


def test_numbers_as_pandas_names_columns():
    rows = "".join(f"{i}.5,{i}.25,{i}.75\n" for i in range(5))
    assert read("0,1,2\n" + rows).n == read(",0,1\n0,0,1\n1,1,0\n").n + 3 == 5


def test_r_quotes_names_that_are_numbers():
    assert read('"","1.5","3"\n"1",1.5,2\n"2",2.5,4\n').n == 2
    assert said(read('"1,200.5"\n950.5\n800\n')) == ["no-header"]


def test_a_merged_cell_holds_for_all_its_rows():
    book = workbook({"data": [["g", "y"], ["p", 1], ["", 2], ["q", 3]]}, merged="A2:A3")
    assert read(book, Roles(x=["g"])).x[0].as_text() == ["p", "p", "q"]


def test_nested_and_late_keys_of_json_lines():
    lines = (json.dumps({"x": 1, "m": {"y": 2}, "pad": "." * 100_000}) + "\n") * 50 + '{"x": 3, "z": 4}\n'
    assert "columns-ignored.late" in said(read(lines))
    assert np.nansum(read(lines, Roles(x=["m.y", "z"])).matrix, axis=0).tolist() == [100, 4]


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-16-le", "utf-32-be", "utf-32-le"])
def test_a_long_file_of_wide_characters(encoding):
    assert read(("\ufeffa,b\n" + "1.25,2.5\n3.25,4.5\n" * 65_000).encode(encoding)).n == 130_000


@pytest.mark.parametrize("encoding", ["cp850", "mac_roman"])
def test_a_garbled_name_leads_to_the_encoding(encoding):
    content, roles = "durée\n1\n".encode(encoding), Roles(x=["durée"])
    with pytest.raises(InputError, match="`encoding`"):
        read(content, roles)
    assert read(content, roles, encoding=encoding).n == 1


def test_index_further_right_is_a_measurement_unless_it_counts_the_rows():
    tables = "y,index\n1,104\n2,99\n3,120\n", "y,index\n1,0\n2,2\n3,1\n", "index,y\n104,1\n99,2\n120,3\n"
    assert [len(read(table).x) for table in tables] == [2, 1, 1]


def test_a_counter_within_groups_is_used_with_a_note():
    assert said(read("y,index\n" + "5,1\n7,2\n6,3\n" * 2)) == ["identifier.used"]


def test_days_as_a_spreadsheet_counts_them_are_noted():
    assert said(read("date,y\n45292,1\n45293,2\n")) == ["serial-dates"]


def test_no_header():
    data = read(CLEAN[4:])
    assert (data.matrix.tolist(), said(data)) == (VALUES, ["no-header"])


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
        ('\n"', "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4\n5,6O\n7,8\n", 'column "b": row 3 is "6O"'),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "3 cells"),
        ("a\tb\n1,234\t2\n5,678\t4\n", "`decimal`"),
        ("d\n01/02/2024\n03/02/2024\n", "`date_format`"),
        ("a,b\nx,y\nz,w\n", "no numeric column"),
        (bytes(range(256)) * 4, "binary"),
        (b"PK\x03\x04", "damaged"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "several files; unpack"),
        ('a,b,c\n1.5,1200,"cut, off\n-2.25,3,x\n4,50.5,"y"\n', "row 1 opens a quote"),
        ('a,b,c\n1.5,1200,x\n-2.25,3,x\n4,50.5,"y\n', "row 3 opens a quote"),
        (gzip.compress(FORMS["Parquet"]), "compressed Parquet file"),
        ('[{"a": 1}, 2]', "JSON array"),
        ('{"a": {"0": 1, "1": 2}}', "one JSON object"),
        (workbook({"far": [["a"], [1]]}, "XFD1048576"), "over the limit"),
        (CLEAN.encode("utf-16-le"), "`encoding`"),
        ('{"a": 1}\n{"a": 2', "line 2"),
        ('a,b,c\n1,2,x\n3,"open\n5,6,y\n7,8,z\n', "row 2 opens a quote"),
        ('a,"b\n1,2\n3,4\n', "line 1 opens a quote"),
        ('["a", "b"]\n[1, 2]\n', "JSON"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", "row 2.*2 cells"),
        (gzip.compress(CLEAN.encode() * 50, mtime=0)[:-12], "truncated"),
        (FORMS["Parquet"][:-20], "truncated"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("cell", "meaning"),
    [
        ("2024-03-01 00:00:00.482028761", "2024-03-01T00:00:00.482"),
        ("2024-03-01T00:30:00+01:00", "2024-03-01T00:30:00+01:00"),
        ("1/31/24 12:05 AM", "2024-01-31T00:05:00"),
        ("31-Jan-2024 14:05:09-03:30", "2024-01-31T14:05:09-03:30"),
        ("01.02.2024", "2024-02-01"),
        ("September 2024", "2024-09-01"),
        ("2:05 PM", "14:05:00"),
        ("0:05:01.25 am", "00:05:01.250"),
        ("Tue Jan 30 10:00:00 UTC 2024", "2024-01-30T10:00:00"),
        ("2024M02", "2024-02-01"),
    ],
)
def test_forms_of_dates_and_times(cell, meaning):
    assert read(f"t,y\n{cell},1\n", Roles(x=["t"])).x[0].as_text() == [meaning]


def test_a_date_format_settles_the_order_with_any_time_or_separator():
    for form, meaning in (("%d/%m/%Y", "2024-02-01T10:00:00"), ("%m-%d-%Y %H:%M", "2024-01-02T10:00:00")):
        assert read("t\n01-02-2024 10:00\n", date_format=form).x[0].as_text() == [meaning]


def test_dates_of_digits_alone_follow_their_format():
    roles = Roles(x=["t,y"])
    data = read("t,y\n31012024,1012024\n01022024,5\n", roles, date_format="%d%m%Y")
    assert [column.as_text() for column in data.x] == [["2024-01-31", "2024-02-01"], ["1012024", "5"]]
    data = read(parquet(t=[20240131], y=[7]), roles, date_format="%Y%m%d")
    assert [column.as_text() for column in data.x] == [["2024-01-31"], ["7"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("cell", ["£1,200.5", "1\xa0200.5\xa0€", "1’200.5", "1200.5°", "1200.5 m²"])
def test_signs_beside_numbers_in_each_encoding(cell, encoding):
    assert read(f"a\tb\n{cell}\t2\n".encode(encoding)).matrix.tolist() == [[1200.5, 2]]


def test_the_mark_of_a_footnote_is_no_digit():
    assert read("a\n1.5\n１２．５\n3\n").matrix[1] == 12.5
    with pytest.raises(InputError, match="row 2"):
        read("a\n1.5\n12.5¹\n3\n")


def test_a_missing_duration_is_missing():
    lasted = pa.array([1000, -(2**63), None], pa.int64()).cast(pa.duration("ms"))
    assert read(parquet(lasted=lasted)).x[0].as_text() == ["1", "", ""]


@pytest.mark.parametrize(
    ("last", "rows", "doubt"),
    [("t,10,45", 10, "last-row-sum"), (",,45.02", 9, "lines-skipped.sums"), ("Summe:,,44", 9, "lines-skipped.below")],
)
def test_a_total_goes_by_its_label_and_not_by_arithmetic_alone(last, rows, doubt):
    data = read("n,t,y\n" + "".join(f"p,{i},{i}\n" for i in range(1, 10)) + last, Roles(x=["y"]))
    assert (data.n, said(data)) == (rows, [doubt])


@pytest.mark.parametrize(
    ("labels", "rows", "warns"),
    [("Total,Part,Total", 3, [False]), ("a,Subtotal,b", 3, [True]), ("Total Wine,b,Total,Total", 2, [False])],
)
def test_totals_within_a_table_are_data_and_those_below_it_are_not(labels, rows, warns):
    data = read("kind,y\n" + "".join(f"{label},1\n" for label in labels.split(",")))
    assert (data.n, [doubt.is_warning for doubt in data.doubts if doubt.code != "columns-ignored"]) == (rows, warns)


@pytest.mark.parametrize(
    ("form", "doubt"),
    [
        ("title", "lines-skipped.above"),
        ("row of units", "lines-skipped.units"),
        ("units", "unit-removed"),
        ("optional last cell", "ragged-rows.short"),
        ("workbook", "sheet-chosen"),
        ("totals never calculated", "columns-ignored.formulas"),
        ("pandas index", "identifier.left-out"),
        ("unused codes", "columns-ignored.text"),
        ("unused empty column", "columns-ignored.empty"),
    ],
)
def test_what_was_dealt_with_is_noted(form, doubt):
    assert doubt in said(read(FORMS[form]))


def test_other_encodings():
    assert said(read("größe\n1\n".encode("cp1252"))) == ["encoding-assumed"]
    assert read("気温\n1\n".encode("shift_jis"), encoding="shift_jis").x[0].name == "気温"


def test_a_sheet_by_name_or_position():
    book = workbook({"First": [["a"], [1]], "Second": [["a"], [2]]})
    assert [read(book, sheet=sheet).matrix.item() for sheet in (None, "second", "2")] == [1, 2, 2]
    with pytest.raises(InputError, match='did you mean "Second"'):
        read(book, sheet="Secnd")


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


PIECES = [*'a1.,;-"# \t\r\n{}:|é\0', "2024-01-31", "1/2/24", "10:30", "Total", "Mean", "NA", "sep=", "```", "1,2\n"]
TEXTS = [form.encode() for form in FORMS.values() if isinstance(form, str)]


@st.composite
def damaged(draw, *contents):
    """One of these files, with a stretch of it replaced."""
    content = draw(st.sampled_from(contents))
    start = draw(st.sampled_from(range(len(content) + 1)))
    patch = draw(st.binary(max_size=2) | st.sampled_from(PIECES).map(str.encode))
    return content[:start] + patch + content[start + draw(st.sampled_from([len(patch), 0, 3])) :]


@st.composite
def damaged_sheet(draw):
    """A checksum would turn away damage to the archive before any sheet is parsed."""
    book = zipfile.ZipFile(io.BytesIO(FORMS["formulas"]))
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in book.namelist():
            archive.writestr(name, draw(damaged(book.read(name))) if "worksheets" in name else book.read(name))
    return content.getvalue()


DAMAGE = {
    "any": st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=30).map("".join),
    "text": damaged(*TEXTS, FORMS["UTF-16"]),
    "compressed": damaged(FORMS["gzip"], FORMS["xz"], FORMS["zip of one file"], FORMS["bzip2"], FORMS["zstd"])
    | damaged(*TEXTS).map(bz2.compress),
    "JSON Lines": damaged(FORMS["JSON Lines"].encode(), FORMS["half an emoji"].encode()),
    "workbook": damaged(FORMS["workbook"]) | damaged_sheet(),
    "Parquet": damaged(FORMS["pandas index"], FORMS["unused lists and bytes"], parquet(a=["p", "q"], b=[1, 2])),
}


@pytest.mark.parametrize("kind", DAMAGE)
@settings(max_examples=100)
@given(data=st.data())
def test_any_bytes_give_columns_or_a_message_that_names_the_file(kind, data):
    try:
        outcome = len({len(column.values) for column in read(data.draw(DAMAGE[kind])).columns})
    except InputError as error:
        outcome = "file" in str(error)
    assert outcome == 1


def test_parquet_text_that_is_not_utf8():
    text = pa.array([b"\xff"], pa.binary()).view(pa.string())
    assert read(parquet(a=text, b=[1.5])).matrix.item() == 1.5
    with pytest.raises(InputError, match=r'column "a".*damaged'):
        read(parquet(a=text), Roles(x=["a"]))


@pytest.mark.parametrize(
    ("last", "rows"),
    [
        ("Alien: Covenant,3,4", 10),
        ("Total Recall,1,2", 10),
        ("Source: ONS, 2020", 9),
        ("Min,1,2,\nMax,9,18,", 9),
        ("N,9,9,\nMean,5,10,\nSD,2.7,5.5,", 9),
        ("Max,9,18,\nTotal,54,108,", 10),
    ],
)
def test_last_rows_that_may_be_data(last, rows):
    assert read("name,a,b,remark\n" + "".join(f"p{i},{i},{2 * i},q\n" for i in range(1, 10)) + last).n == rows


def test_a_slow_first_run_is_no_pair_of_years():
    data = read("1850,1900\n" + "".join(f"{1500 + i},{1600 + 3 * i}\n" for i in range(9)))
    assert (data.n, said(data)) == (10, ["no-header"])


def test_a_name_that_is_shaped_like_its_labels_heads_them(run, save, random):
    file = save(**{"5a": [f"{k}a" for k in range(40)], "y": random.random(40)})
    record = run(f"slope {file} --shape D --format json").record
    assert (record["n"], record["assumed"][0]) == (40, "polynomial regression of y on 5a")  # a is a unit


SITES = "site,a,b\n" + "".join(f"s{i},{i}.5,{i * i}.25\n" for i in range(1, 8))  # means 4.5, 20.25; sums 31.5, 141.75


@pytest.mark.parametrize(
    ("last", "rows", "doubts"),
    [
        (",4.5,20.25", 8, ["last-row-sum"]),
        (",31.5,141.75", 7, ["lines-skipped.sums"]),
        ("World,31.5,141.75", 8, ["last-row-sum"]),
        ("Median,4.5,16.25", 8, ["last-row-sum.label"]),
        (",,20", 8, ["last-row-sum"]),
        (",4.5,22.25", 8, []),
        ("s8,4.5,20.25", 8, []),
        ("**Total**,1,1", 7, ["lines-skipped.below"]),
        ("Weighted average,4.5,20.3", 7, ["lines-skipped.sums"]),
    ],
)
def test_a_last_row_of_sums_or_means(last, rows, doubts):
    data = read(SITES + last, Roles(x=["a,b"]))
    assert (data.n, said(data)) == (rows, doubts)


def test_sums_in_parquet_are_doubted():
    data = read(parquet(y=[1, 2, 4, 8, 16, 32, 33, 96]))
    assert (data.n, said(data)) == (8, ["last-row-sum"])


@pytest.mark.parametrize(("cell", "warns"), [('"Flat 2\n140, High Street"', False), ('"\n3,"', True)])
def test_a_quoted_cell_is_one_cell_even_if_its_lines_look_like_rows(cell, warns):
    data = read(f"x,c\n1,p\n2,{cell}\n4,q\n5,r\n", Roles(x=["x"]))
    assert (data.matrix.ravel().tolist(), [doubt.is_warning for doubt in data.doubts]) == ([1, 2, 4, 5], [warns])


def test_a_line_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("penalize_cli.io.source.LONGEST_LINE", 1 << 20)
    with pytest.raises(InputError, match="line over the limit"):
        read("a\n" + "1" * (3 << 20))


@pytest.mark.parametrize(("last", "rows"), [("2024,total,30.5", 8), ("2024,Total,20.25", 7), ("2024,Total,142", 7)])
def test_total_in_a_later_column_needs_numbers_to_match(last, rows):
    assert read("year,loss,y\n" + "".join(f"2024,partial,{i * i}.25\n" for i in range(1, 8)) + last).n == rows


def test_a_value_that_was_filled_in_with_the_mean_is_data():
    assert said(read("y\n" + "".join(f"{y}\n" for y in [1, 2, 7 / 3, 4, 1, 2, 4, 7 / 3]))) == []


def test_total_after_the_index_of_pandas_is_a_label():
    assert read(",site,y\n0,p,1\n1,q,2\n2,r,4\n3,Total,1\n").n == 3


@pytest.mark.parametrize("at", [0, 1, 4, 8])
@pytest.mark.parametrize("comment", ["# s9,1.5,99", "# one, two, three", "#moved,here,then", '# 5" of rain'])
def test_a_comment_as_wide_as_the_table(comment, at):
    lines = SITES.splitlines()
    data = read("\n".join([*lines[:at], comment, *lines[at:]]), Roles(x=["a,b"]))
    assert (data.matrix.sum(axis=0).tolist(), data.doubts[0].code) == ([31.5, 141.75], "lines-skipped")


@pytest.mark.parametrize(
    ("last", "doubts"),
    [("#1 Crush", []), ('"# 5"', []), ("#N/A", [])],
)
def test_a_last_label_with_a_hash_is_a_row(last, doubts):
    data = read(f"{SITES}{last},1.5,99\n", Roles(x=["a,b"]))
    assert (data.n, said(data)) == (8, doubts)


def test_a_named_index_of_dates_is_no_identifier():
    data = read(parquet(["day"], y=[1.5, 2.5], day=pa.array([1, 3], pa.date32())), Roles(y=["y"]))
    assert (data.matrix.tolist(), said(data)) == ([[1], [3]], [])


def test_the_centre_of_a_design_is_no_row_of_means():
    corners = [f"{a},{b},{c},{a + b}.5\n" for a in (150, 200) for b in (20, 60) for c in (100, 500)]
    data = read("heat,time,load,y\n" + "".join(corners) + "175,40,300,222.25\n")
    assert (data.n, said(data)) == (9, [])


@pytest.mark.parametrize("row", ["#8,1.5,<5", "#8,1.5,99,"])
def test_a_label_with_a_hash_beside_a_stray_cell_is_a_row(row):
    data = read(SITES.replace("s4,", f"{row}\ns4,"), Roles(x=["a"]))
    assert (data.n, data.matrix.sum(), said(data)) == (8, 33, [])


def test_labels_with_a_hash_in_a_table_of_text():
    assert read("tag,won\np,yes\n#q,no\nr,no\n#s,yes\nt,no\n", Roles(x=["tag"], y=["won"]), header=True).n == 5


@pytest.mark.parametrize("error", ["#WERT!", "#SPILL!", "#¡VALOR!", "#NOM?"])
def test_an_unknown_error_of_a_spreadsheet_is_no_comment(error):
    with pytest.raises(InputError, match=f'row 3 is "{error[:-1]}'):
        read(f"y\n1.5\n2\n{error}\n4\n7\n")


@pytest.mark.parametrize(("label", "kind"), [("Subtotal", "warnings"), ("Total", "notes")])
def test_a_total_within_the_table_stays_and_is_named(run, save, random, label, kind):
    shops = [f"shop {k}" for k in range(40)]
    shops[20] = label
    record = run(f"pco {save(shop=shops, sales=random.normal(50, 5, 40).round(2))} --format json").record
    assert record["n"] == 40
    assert [label in said["message"] for said in record[kind] if said["code"] == "inner-totals"] == [True]
