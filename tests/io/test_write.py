import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from penalize_cli.data.columns import Column
from penalize_cli.io import write
from penalize_cli.io.source import arrow_reader


def test_text_is_defused_and_quoted_only_where_needed(tmp_path):
    column = Column("=at", np.array([1, np.nan, 0]), "text", ["=2", "a"])
    write.write_columns(path := tmp_path / "out.csv", [[column], [Column.of_text("=at", ["b,\r\nc"])]])
    assert path.read_bytes() == b"'=at\na\n\n'=2\n\"b,\r\nc\"\n"


def test_a_cell_in_quotes_leaves_the_others_as_they_are():
    table = pa.table({"a": ["1.5", "2", None], "b": ['5" pipe', "p", "q,r"], "c": [0.5, None, 2]})
    lines = b'a,b,c\n1.5,"5"" pipe",0.5\n2,p,\n,"q,r",2\n'
    assert (
        b"".join(write.csv_blocks([table])) == b"".join(write.csv_blocks(table.slice(i, 1) for i in range(3))) == lines
    )


@pytest.mark.parametrize("command", ["slope parts --shape D", "pco parts --x x", "predict m.json parts"])
@pytest.mark.parametrize("output", ["parts/a.parquet", "parts/new.parquet", "link/a.parquet", "elsewhere/b.parquet"])
def test_no_output_goes_inside_an_input_folder(run, random, command, output):
    for path in map(Path, ("parts/a.parquet", "elsewhere/b.parquet")):
        path.parent.mkdir()
        pq.write_table(pa.table({"x": random.random(30), "y": random.random(30)}), path)
    Path("link").symlink_to("parts")
    Path("parts/k=2").symlink_to("../elsewhere")
    before = {path: path.read_bytes() for path in Path().glob("*/*.parquet")}
    ran = run(f"{command} --output {output}")
    assert (ran.code, "add to the input" in ran.err) == (2, True)
    assert {path: path.read_bytes() for path in Path().glob("*/*.parquet")} == before


def test_no_thread_of_arrow_holds_a_python_object():
    content = b"1,2\n" * 100
    references = sys.getrefcount(content)
    reader = arrow_reader(content)
    assert (sys.getrefcount(content), reader.read()) == (references, content)


def test_estimates_that_waited_on_disk_are_written_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(write, "BLOCK_BYTES", 40)
    stack = write.Stack(tmp_path / "out.csv")
    for group in "abcde":
        stack.add([Column.of_text("group", [group] * 2), Column("x", np.array([1.0, 2.0]))])
    stack.write(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "group,x\n" + "".join(f"{g},1\n{g},2\n" for g in "abcde")
