"""A column means what its writer meant, when it is fitted and when it is predicted from."""

import csv
import io
import zipfile
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import penalize_cli
from penalize_cli import InputError
from penalize_cli.io.arrays import column_of
from penalize_cli.io.choose import Roles, choose_variables
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.read import open_table
from penalize_cli.io.stream import Stream

TOKYO = timezone(timedelta(hours=9))
# Each way to write a row's four predictors. A reader of the fitted file would take any of them for the same row.
TIMES = [
    datetime.isoformat,
    lambda t: f"{t:%d/%m/%y %H:%M %z}",
    lambda t: f"{t:%a %b %d %H:%M:%S %Y %z}",
    lambda t: f"{t:%m/%d/%Y %I:%M %p +09:00}",
]
NEW_TIMES = [
    *TIMES[::2],
    lambda t: f"{t:%Y-%m-%d %H:%M}",
    lambda t: t.astimezone(timezone(timedelta(hours=-3))).isoformat(),
]
AMOUNTS = ["{:.1f}".format, "{:,.1f}".format, "{:.1f} kg".format, "{:.4e}".format]
CITIES = [str, str.upper, " {} ".format]
FLAGS = [str, lambda flag: str(flag).upper(), lambda flag: str(int(flag)), lambda flag: str(float(flag))]


def spelt(path, rows, random, times):
    ways = [random.choice(ways) for ways in (times, AMOUNTS, CITIES, FLAGS)]
    cells = [[*(way(value) for way, value in zip(ways, row, strict=False)), f"{row[4]:.3f}"] for row in rows]
    delimiter = random.choice([",", ";", "\t"])
    for row in cells if delimiter == ";" else ():
        row[1::3] = [cell.translate(str.maketrans(".,", ",.")) for cell in row[1::3]]
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([["t", "amount", "city", "flag", "y"], *cells])


def fitted(ran):
    assert ran.code == 0, ran.err
    return [float(row["fitted"] or "nan") for row in csv.DictReader(io.StringIO(ran.out))]


@pytest.mark.parametrize("seed", range(16))
def test_one_spelling_predicts_from_another(run, seed):
    random = np.random.default_rng(seed)
    hours = np.arange(60) * 11
    amount = random.integers(5000, 30_000, 60) / 10
    city = random.choice(["London", "Rome", "São Paulo"], 60)
    flag = random.random(60) < 0.5
    mean = hours / 10 + amount / 100 + 20 * (city == "Rome") + 10 * flag
    times = [datetime(2024, 3, 1, tzinfo=TOKYO) + timedelta(hours=int(hour)) for hour in hours]
    rows = list(zip(times, amount, city, flag.tolist(), mean + 0.01 * random.standard_normal(60), strict=True))
    spelt(Path("fit.csv"), rows, random, TIMES)
    spelt(Path("new.csv"), rows[:9], random, NEW_TIMES)
    assert run("slope fit.csv --y y --family ridge --noise constant --save m.json").code == 0
    assert fitted(run("predict m.json new.csv")) == pytest.approx(mean[:9], abs=0.1)


def line(run, cells, options=""):
    """Fits y = 0, 1, 2, … to these cells of x."""
    Path("fit.csv").write_text("x;y\n" + "".join(f"{cell};{i}\n" for i, cell in enumerate(cells)))
    ran = run(f"slope fit.csv --x x --y y --shape D --max-dim 2 --noise constant --save m.json {options}")
    assert ran.code == 0, ran.err


@pytest.mark.parametrize(
    ("form", "options", "new", "outcome"),
    [
        ("{} kg", "", "5", 4),
        ("{} kg", "", "5 lb", '"kg"'),
        ("{}%", "", "0.05", "fractions or percentages"),
        ("{}", "", "5%", "bare numbers"),
        ("{}.000", "--decimal ,", "5.000", 4),
        ("{}.5", "", "5.500", 4),
        ("{},000.0", "", "5,000", "--decimal"),
        ("202401{:02}", "--date-format %Y%m%d", "2024-01-05", 4),
        ("{}/01/2024", "--date-format %d/%m/%Y", "05/01/24", 4),
        ("{}/01/50", "", "1950-01-05", 4),
        ("2024-01-{:02} 00:00", "", "2024-01-05T09:00+09:00", "with a zone"),
        ("2024-01-{:02} 00:00+09:00", "", "2024-01-05", 4),
        ("2024-01-{0:02} 00:00+00:{0:02}", "", "2024-01-05 00:00", "no zone"),
        ("{}", "--na=-999", "-999.0", np.nan),
    ],
)
def test_new_cells_are_read_as_the_fitted_ones_or_refused(run, form, options, new, outcome):
    line(run, map(form.format, range(1, 21)), options)
    ran = run("predict m.json -", f"id;x\na;{new}\n")
    if isinstance(outcome, str):
        assert (ran.code, outcome in ran.err) == (2, True)
    else:
        assert fitted(ran) == pytest.approx([outcome], abs=1e-3, nan_ok=True)


def test_a_workbook_shows_a_half_as_fifty_percent(run):
    line(run, (f"{i}%" for i in range(60)))
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="s" Type="' + links + '/{}" Target="{}"/></Relationships>'
    cells = '<row><c r="A1" t="inlineStr"><is><t>x</t></is></c></row><row><c r="A2" s="1"><v>0.5</v></c></row>'
    with zipfile.ZipFile("new.xlsx", "w") as book:
        book.writestr("_rels/.rels", link.format("officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", link.format("worksheet", "worksheets/s.xml"))
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{links}"><sheets><sheet name="s" r:id="s"/></sheets></workbook>'
        )
        book.writestr(
            "xl/styles.xml", '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="9"/></cellXfs></styleSheet>'
        )
        book.writestr("xl/worksheets/s.xml", f"<worksheet><sheetData>{cells}</sheetData></worksheet>")
    assert fitted(run("predict m.json new.xlsx")) == pytest.approx([50])


@pytest.fixture
def read(tmp_path):
    def first_column(cells=None, **options):
        if cells is not None:
            (tmp_path / "file").write_text("x;y\n" + "".join(f"{cell};1\n" for cell in cells))
        return choose_variables(open_table(str(tmp_path / "file"), ReadOptions(**options)), Roles(x=["x"]))[0].x[0]

    return first_column


@pytest.mark.parametrize(
    ("cells", "first", "last"),
    [
        ([f"31/01/{year % 100:02}" for year in range(1935, 2025)], "1935-01-31", "2024-01-31"),
        ([f"31/01/{year % 100:02}" for year in range(2024, 1935, -1)], "2024-01-31", "1936-01-31"),
        ([f"{day:02}/{month:02}/2024" for month in (1, 2, 3) for day in (1, 8)], "2024-01-01", "2024-03-08"),
        (["04/2023", "11/2023"], "2023-04-01", "2023-11-01"),
        (["2019-Q4", "Q1 2020"], "2019-10-01", "2020-01-01"),
        (["Thu Apr 7 15:13:13 2005 -0700"], *["2005-04-07T15:13:13-07:00"] * 2),
        (["Fri, 08 Apr 2005 01:00:00 +0200"], *["2005-04-08T01:00:00+02:00"] * 2),
        (["2. Middle Atlantic"] * 3, *["2. Middle Atlantic"] * 2),
    ],
)
def test_what_cells_mean(read, cells, first, last):
    text = read(cells).as_text()
    assert (text[0], text[-1]) == (first, last)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([f"31/01/{year}" for year in (45, 62, 38, 71, 55, 49, 80)], "century"),
        ([f"{year}/{month:02}/01" for year in (23, 24) for month in range(1, 13)], "date_format"),
        (["24-01-10", "24-03-28", "24-02-15", "24-01-21"], "date_format"),
        ([f"24-01-{day}" for day in range(13, 25)], "date_format"),
        (["12.345", "7.250"], "`decimal`"),
        (["1", "2", "3", "4+"], "`text`"),
        (["1234567", "7654321", "1234567e8901"], "not a number"),
    ],
)
def test_what_is_in_doubt_is_refused(read, cells, cause):
    with pytest.raises(InputError, match=cause):
        read(cells)


def test_text_and_na_say_what_cells_mean(read):
    assert read(["1", "2", "4+", "x"], text="x", na="x").as_text() == ["1", "2", "4+", ""]
    assert read(["1.5", "-999.0", "n.d."], na=["-999", "n.d."]).as_text() == ["1.5", "", ""]


@pytest.mark.parametrize(
    ("cells", "text"),
    [
        (pa.array(["02134", "NA", None]), ["02134", "NA", ""]),
        (pa.array(["a", None, "b"]).dictionary_encode(), ["a", "", "b"]),
        (pl.Series(["a", None], dtype=pl.Categorical), ["a", ""]),
        (pa.array([0], pa.timestamp("s", "Asia/Tokyo")), ["1970-01-01T09:00:00+09:00"]),
        (pd.Series(pd.period_range("2020-01", periods=2, freq="M")), ["2020-01-01", "2020-02-01"]),
        (pd.Series(pd.period_range("2020Q1", periods=1, freq="Q-MAR")), ["2019-04-01"]),
        (pd.Series(pd.period_range("2024-01-03", periods=1, freq="W")), ["2024-01-01"]),
    ],
)
def test_typed_columns_mean_the_same_in_python_parquet_and_feather(read, tmp_path, cells, text):
    assert column_of("x", cells).as_text() == text
    table = pa.table({"x": cells})
    with pa.ipc.new_file(tmp_path / "file", table.schema) as writer:
        writer.write(table)
    assert read().as_text() == text
    if not isinstance(cells, pl.Series):
        pq.write_table(table, tmp_path / "file")
        assert read().as_text() == text


def test_the_parts_of_a_folder_do_not_wrap(tmp_path):
    late = pa.array([datetime(9999, 12, 31)], pa.timestamp("us"))
    pq.write_table(pa.table({"t": late, "n": [-1]}), tmp_path / "0.parquet", use_deprecated_int96_timestamps=True)
    early = pa.table({"t": pa.array([0], pa.timestamp("ns")), "n": pa.array([2**63], pa.uint64())})
    pq.write_table(early, tmp_path / "1.parquet")
    t, n = choose_variables(open_table(str(tmp_path), ReadOptions()), Roles(x=["t,n"]))[0].x
    assert (t.as_text(), n.values.tolist()) == (["9999-12-31", "1970-01-01"], [-1, 2**63])


def test_a_named_zone_follows_summer_time():
    times = pd.date_range("2024-03-25", periods=300, freq="h", tz="Europe/Paris")
    model = penalize_cli.slope(pd.Series(times), np.arange(300.0), shape="D").model
    assert model.predict(["2024-03-25 05:00", "2024-04-01 00:00"]) == pytest.approx([5, 7 * 24 - 1])


@pytest.mark.parametrize(("gap", "levels"), [(0, ["c=b"]), (1, ["c=a", "c=b"])])
def test_spellings_are_one_level_unless_the_response_tells_them_apart(random, gap, levels):
    c = random.choice(["A", "A", "a", "b"], 300)
    x = 100 * random.standard_normal(300)
    y = x + 5 * (c == "b") + gap * (c == "a") + random.standard_normal(300)
    record = penalize_cli.slope({"c": c, "x": x}, y, family="nested")
    assert list(record["selected"]["coefficients"]) == [*levels, "x"]


@pytest.mark.parametrize(
    ("levels", "new"), [([10**10, 2 * 10**10], [2e10]), (["2024-01-01", "2024-01-02"], [datetime(2024, 1, 2)])]
)
def test_a_level_matches_in_another_type(random, levels, new):
    y = np.tile([0, 5], 50) + 0.01 * random.standard_normal(100)
    model = penalize_cli.slope({"g": levels * 50}, y, family="ridge", text="g").model
    assert model.predict({"g": new}) == pytest.approx([5], abs=0.01)


def test_an_unseen_level_is_marked_named_and_as_uncertain_as_the_known_ones_differ(run, save, random):
    city = np.tile(["Ely", "Rye"], 50)
    name = save(city=city, idle=random.choice(["p", "q"], 100), y=100 * (city == "Rye") + random.standard_normal(100))
    run(f"slope {name} --y y --family ridge --save m.json")
    ran = run("predict m.json - --interval 0.9", "city,idle\nely,p\nEly,r\nHull,p\n")
    known, idle, unseen = csv.DictReader(io.StringIO(ran.out))
    assert [row["outside"] for row in (known, idle, unseen)] == ["0", "0", "1"]
    assert float(unseen["new_lower"]) < 0 < 100 < float(unseen["new_upper"])
    assert '"Hull" in "city"' in ran.err


def test_outside_is_rare_however_many_columns_there_are(random):
    x = random.standard_normal((2200, 60))
    model = penalize_cli.slope(x[:200], x[:200, 0] + random.standard_normal(200), family="ridge").model
    assert model.predict_columns(x[200:])["outside"].mean() < 0.03
    assert model.predict_columns(np.full((1, 60), 7))["outside"] == 1


@pytest.mark.parametrize(("value", "doubted"), [(-999, True), (5000, True), (0, False)])
def test_an_extreme_that_many_rows_share_is_doubted(random, codes, value, doubted):
    x = random.normal(50, 5, (200, 2))
    y = 3 * x[:, 0] + random.standard_normal(200)
    x[:20, 0] = value
    assert ("sentinel" in codes(penalize_cli.slope(x, y, family="ridge"))) == doubted
    record = penalize_cli.slope(x, y, family="ridge", na=value, missing="drop")
    assert record["selected"]["coefficients"]["x1"] == pytest.approx(3, abs=0.05)


def test_groups_of_several_columns_match_in_python_as_in_the_command(run, save, random):
    x, a, b = random.random(200), np.arange(200) % 2, np.repeat(["p", "q"], 100)
    name = save(a=a, b=b, x=x, y=x + a + 10 * (b == "q") + 0.01 * random.standard_normal(200))
    records = run(f"slope {name} --by a,b --shape D --save m.json --format json").records
    assert (records[1]["group"], records[1]["keys"]) == ("1, p", {"a": "1", "b": "p"})
    rows = {"a": [1.0, 0.0, 2.0], "b": ["Q", "p", "p"], "x": [0.5] * 3}
    expected = pytest.approx([11.5, 0.5, np.nan], abs=0.02, nan_ok=True)
    assert penalize_cli.load("m.json").predict(rows) == expected
    assert fitted(run(f"predict m.json {save(**rows)}")) == expected


@pytest.mark.parametrize("label", [lambda i: i % 3000, lambda i: min(i, 7000 + i % 1000)], ids=["early", "late"])
def test_a_stream_uses_the_columns_that_a_held_file_does(tmp_path, monkeypatch, label):
    monkeypatch.setattr("penalize_cli.io.stream.MOST_HASHES", 500)
    rows = (f"{i},c{label(i)},{label(i)},{i / 7}\n" for i in range(9000))
    (tmp_path / "file").write_text("id,name,user_id,y\n" + "".join(rows))
    roles = Roles(y=["y"], all_columns=True)
    held, streamed = (open_table(str(tmp_path / "file"), ReadOptions()) for _ in range(2))
    streamed.block_bytes = 20_000
    for data in (choose_variables(held, roles)[0], Stream.of(streamed, roles).like):
        assert [column.name for column in data.x] == ["name", "user_id"]


@pytest.mark.parametrize("command", ["slope f.csv --y y --shape D", "slope f.csv --y y --shape D --numeric-columns"])
@pytest.mark.parametrize(
    ("cell", "way"),
    [
        (lambda i: "oops" if i == 8000 else i % 7, "held"),
        (lambda i: "oops" if i == 5 else i % 7, "streamed"),
        (lambda i: f"{i % 7}A" if i > 2000 and i % 2 else i % 7, "held"),
        (lambda i: "" if i < 2000 else i % 7, "streamed"),
        (lambda i: "pending" if i < 600 else i % 7, "held"),
        (lambda i: f"{i % 3}A" if i < 600 and i % 3 else i % 7, "held"),
        (lambda i: "ab"[i > 4000], "streamed"),
    ],
    ids=["late slip", "early slip", "late codes", "late values", "early words", "early codes", "sorted text"],
)
def test_stray_cells_have_the_same_effect_at_any_size(run, monkeypatch, random, command, cell, way):
    x = random.random(9000)
    y = x + np.arange(9000) % 7 + random.standard_normal(9000)
    Path("f.csv").write_text("x,z,y\n" + "".join(f"{x[i]:.3f},{cell(i)},{y[i]:.3f}\n" for i in range(9000)))

    ways = []

    def outcome():
        ran = run(f"{command} --format json")
        if ran.code:
            return ran.code, '"z"' in ran.err
        ways.extend(note["code"] for note in ran.record["notes"] if note["code"] in ("held", "streamed"))
        doubted = "read-as-text" in [warning["code"] for warning in ran.record["warnings"]]
        return ran.record["n"], doubted, {name.partition("=")[0] for name in ran.record["selected"]["coefficients"]}

    held = outcome()
    monkeypatch.setattr("penalize_cli.batch.runs.MOST_HELD_ROWS", 1000)
    monkeypatch.setattr("penalize_cli.io.text.BLOCK_BYTES", 5000)
    monkeypatch.setattr("penalize_cli.io.source.HEAD_BYTES", 1000)
    monkeypatch.setattr("penalize_cli.io.source.TAIL_BYTES", 100)
    assert outcome() == held
    assert ways == ([] if held[0] == 2 else [way])


def test_merged_levels_and_filled_rows_are_noted(run, save, random, codes):
    city = np.tile(["Ely", "Ely", "ely.", "Rye"], 25)
    name = save(city=city, x=random.random(100), y=(city == "Rye") + random.standard_normal(100))
    assert "levels-merged" in codes(run(f"slope {name} --y y --family ridge --save m.json --format json").record)
    assert "predicted without it: 1 of 1" in run("predict m.json -", "city,x\nEly,\n").err
