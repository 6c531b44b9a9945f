"""Reading in blocks against reading whole, with blocks of a few rows."""

import gzip
import io
import pickle
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from penalize_cli import InputError
from penalize_cli.io import parquet, source, table, text
from penalize_cli.io.choose import Roles, choose_variables
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.read import open_table
from penalize_cli.io.stream import Stream

ROWS = range(240)
COLUMNS = {
    "plain": [f"{i / 8}" if i % 50 else "NA" for i in ROWS],
    "late floats": [f"{i}" if i < 200 else f"{i}.5" for i in ROWS],
    "late values": ["" if i < 100 else "ab"[i % 2] for i in ROWS],
    "day or month": [f"{1 + i // 12:02}/01/2024" for i in ROWS],
    "unit": [f"{i} kg" for i in ROWS],
    "lines": [f'"a\n{i % 7}\nb"' for i in ROWS],
}
TEXT = "\t".join(COLUMNS) + "\n" + "".join("\t".join(row) + "\n" for row in zip(*COLUMNS.values(), strict=True))
EVERY = Roles(all_columns=True)


@pytest.fixture
def opened(tmp_path):
    def open_with(content, block_bytes=None):
        (tmp_path / "file").write_bytes(content)
        found = open_table(str(tmp_path / "file"), ReadOptions())
        found.block_bytes = block_bytes or found.block_bytes
        return found

    return open_with


@pytest.fixture(autouse=True)
def short_tails(monkeypatch):
    monkeypatch.setattr(source, "TAIL_BYTES", 60)


def cells(blocks):
    return [row for data in blocks for row in zip(*(column.as_text() for column in data.columns), strict=True)]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_block_is_read_as_the_whole_file_is(opened, newline):
    content = gzip.compress((TEXT + "\nSource: us\n").replace("\n", newline).encode())
    whole = cells([choose_variables(opened(content), EVERY)[0]])
    blocks = list(Stream.of(opened(content, 1001), EVERY).blocks())
    assert whole[13] == ("1.625", "13", "", "2024-01-02", f"a{newline}6{newline}b", "13")
    assert (len(whole), len(blocks) > 5) == (len(ROWS), True)
    assert cells(blocks) == whole == cells([choose_variables(opened(content, 1001), EVERY)[0]])


def test_a_decimal_mark_that_shows_far_down_holds_from_the_start(opened):
    content = ("x\ty\n" + "1,234\t1\n" * 400 + "1,5\t1\n").encode()
    assert cells(Stream.of(opened(content, 500), Roles()).blocks()) == [("1.234", "1")] * 400 + [("1.5", "1")]


def test_a_stray_cell_far_down_is_named_by_its_row(opened):
    content = ("x\n" + "1.5\n" * 900 + "1.5O\n2\n").encode()
    with pytest.raises(InputError, match=r'row 901 is "1\.5O"'):
        list(Stream.of(opened(content, 500), Roles()).blocks())


def test_a_pipe_can_be_read_again_but_has_no_parts(opened, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    stream = Stream.of(open_table("-", ReadOptions()), EVERY)
    assert cells(stream.blocks()) == cells(stream.blocks()) == cells(Stream.of(opened(TEXT.encode()), EVERY).blocks())
    assert stream.parts() == []


def test_the_parts_of_a_folder_pickle_and_hold_its_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "PART_ROWS", 20)
    for k in range(2):
        pq.write_table(pa.table({"x": np.arange(50) + 50 * k}), tmp_path / f"{k}.parquet", row_group_size=10)
    parts = pickle.loads(pickle.dumps(Stream.of(open_table(str(tmp_path), ReadOptions()), Roles()).parts()))
    assert len(parts) == 5
    assert [value for part in parts for data in part.blocks() for value in data.x[0].values] == list(range(100))


def test_a_wide_table_reads_like_a_narrow_one(opened, monkeypatch):
    content = b"id,a,b\nx,1.5,NA\ny, 2,3e2\nx,4,5\n"
    narrow = cells([choose_variables(opened(content), EVERY)[0]])
    monkeypatch.setattr(text, "WIDE", 2)
    assert cells([choose_variables(opened(content), EVERY)[0]]) == narrow
    assert narrow == [("x", "1.5", ""), ("y", "2", "300"), ("x", "4", "5")]


def test_the_limit_counts_expanded_bytes(opened, monkeypatch):
    monkeypatch.setattr(table, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="once expanded"):
        choose_variables(opened(gzip.compress(b"x\n" + b"1.5\n" * 5000)), Roles())
