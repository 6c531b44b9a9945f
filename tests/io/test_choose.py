import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from penalize_cli import InputError
from penalize_cli.io.choose import Roles, choose_series, choose_variables
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.read import open_table
from penalize_cli.io.series import choose_signals

PEOPLE = """id,name,age,town,code,visits,won
1,Ann,31,Ely,12A,3,True
2,Bo,45,Rye,13,4,False
3,Cy,27,Ely,12A,9,
4,Di,45,Rye,13,2,True
"""


@pytest.fixture
def table(tmp_path):
    def opened(text):
        (tmp_path / "data.csv").write_text(text, "utf-8")
        return open_table(str(tmp_path / "data.csv"), ReadOptions())

    return opened


@pytest.mark.parametrize(
    ("roles", "names"),
    [
        ({}, "age visits"),
        ({"drop": ["AGE"]}, "visits"),
        ({"x": ["id,age"]}, "id age"),
        ({"y": ["won"], "trials": "visits"}, "age"),
        ({"y": ["won"], "all_columns": True}, "age town code visits"),
        ({"y": ["age"], "drop": ["visits"]}, "id"),
    ],
)
def test_the_variables(table, roles, names):
    assert [column.name for column in choose_variables(table(PEOPLE), Roles(**roles))[0].x] == names.split()


@pytest.mark.parametrize("role", ["weights", "counts", "trials", "exposure"])
def test_each_role_fills_its_field(table, role):
    data = choose_variables(table(PEOPLE), Roles(**{role: "visits"}))[0]
    assert getattr(data, role).values.tolist() == [3, 4, 9, 2]


def test_booleans_and_codes_arrive_as_text(table):
    data = choose_variables(table(PEOPLE), Roles(y=["won"], all_columns=True))[0]
    assert (data.y[0].as_text(), data.x[2].as_text()) == (["True", "False", "", "True"], ["12A", "13", "12A", "13"])


def test_an_identifier_that_repeats_is_used_with_a_note(table):
    data = choose_variables(table("patientId,y\n1,2\n1,3\n2,5\n"), Roles())[0]
    assert (len(data.x), [doubt.name for doubt in data.doubts]) == (2, ["identifier.used"])


def test_a_column_has_one_role(table):
    with pytest.raises(InputError, match='"age" is named twice'):
        choose_variables(table(PEOPLE), Roles(x=["age"], drop=["age"]))


def test_an_index_of_dates_is_x_for_a_lone_response(table):
    data = choose_variables(table(",y\n1970-01-02,5\n1970-01-04,6\n"), Roles(y=["y"]))[0]
    assert data.matrix.tolist() == [[1], [3]]


def test_a_series_keeps_the_zone_of_its_times(table):
    times = ["2024-03-01T00:00:00+01:00", "2024-03-02T00:00:00+01:00"]
    data = choose_series(table(f"t,y\n{times[0]},5\n{times[1]},6\n"), Roles())[0]
    assert (data.labels.as_text(), str(data.labels.as_datetime()[0])) == (times, "2024-02-29T23:00:00.000")


def test_signals_are_ordered_in_utc_and_shown_in_their_zone(table):
    times = ["2024-03-31T00:00:00+01:00", "2024-04-01T00:00:00+02:00", "2024-04-02T00:00:00-03:30"]
    labels = choose_signals(table("t,y\n" + "".join(f"{time},5\n" for time in times)), Roles())[0].labels
    assert (labels.take(slice(1, None)).as_text(), np.diff(labels.values)[0]) == (times[1:], 23 * 3600)


def test_booleans_have_two_levels_however_they_are_spelt(table):
    (y,) = choose_variables(table("x,y\n1,True\n2,NA\n3,FALSE\n4,TRUE\n5,false\n"), Roles(y=["y"]))[0].y
    assert (y.levels, y.as_text()) == (["True", "FALSE"], ["True", "", "FALSE", "True", "FALSE"])


def test_a_linked_partition_is_read_once(tmp_path):
    for folder in ("table/k=1", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
        pq.write_table(pa.table({"y": [1.5]}), tmp_path / folder / "part.parquet")
    (tmp_path / "table/k=2").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "table/latest").symlink_to(tmp_path / "table/k=1")
    assert choose_variables(open_table(str(tmp_path / "table"), ReadOptions()), Roles(by="k"))[1].levels == ["1", "2"]


@pytest.mark.parametrize("mark", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/hoodie.properties"])
def test_a_folder_that_keeps_old_versions_is_refused(tmp_path, mark):
    (tmp_path / mark).parent.mkdir()
    (tmp_path / mark).touch()
    with pytest.raises(InputError, match="deleted rows"):
        open_table(str(tmp_path), ReadOptions())


def test_a_slip_in_another_column_does_not_stop_a_series(table):
    assert choose_series(table("a,y\n1,5\n2,6\noops,7\n4,8\n"), Roles())[0].y[0].values.tolist() == [5, 6, 7, 8]


def test_both_forms_of_an_accent_are_one_group(table):
    by = choose_variables(table("g,y\nCaf\u00e9,1\nCafe\u0301,2\n"), Roles(by="g"))[1]
    assert by.levels == ["Café"]


def test_a_partitioned_folder(tmp_path):
    for name, values in {
        "year=2024/part-10": [3.5],
        "year=2024/part-2": [2],
        "year=2023/a": [1],
        "_tmp/b": [9],
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pq.write_table(pa.table({"y": values, "key": [b"\xff" if "2023" in name else b"ok"]}), tmp_path / name)
    (tmp_path / "_SUCCESS").touch()
    for name, groups in (("year", ["2023", "2024", "2024"]), ("key", ["0xff", "ok", "ok"])):
        data, by = choose_variables(open_table(str(tmp_path), ReadOptions()), Roles(by=name))
        assert (data.matrix.tolist(), by.as_text()) == ([[1], [2], [3.5]], groups)


@pytest.mark.parametrize(
    ("header", "names", "doubts"),
    [
        ("X,a,b", "a b", ["identifier.left-out"]),
        ("_c0,a,b", "a b", ["identifier.left-out"]),
        ("S.No,a,b", "a b", ["identifier.left-out"]),
        (",,b", "b", ["identifier.left-out"]),
        (",X,b", "X b", ["identifier.used"]),
        ("run_number,a,b", "run_number a b", ["identifier.used"]),
        ("level_0,level_1,b", "b", ["identifier.left-out"]),
        ("level_1,level_2,b", "level_1 level_2 b", []),
        ("X,Z,Y", "X Z Y", []),
        (",X,Y", "X Y", []),
        ("V1,V2,V3", "V1 V2 V3", []),
    ],
)
def test_a_first_column_that_counts_the_rows(table, header, names, doubts):
    data = choose_variables(table(f"{header}\n1,4,2.5\n2,9,1.5\n3,7,8.5\n"), Roles())[0]
    assert ([column.name for column in data.x], [doubt.name for doubt in data.doubts]) == (names.split(), doubts)


def test_fractions_under_a_blank_header_are_no_index(table):
    data = choose_variables(table(",,b\n1,4.5,2.5\n2,9.25,1.5\n3,7,8.5\n"), Roles())[0]
    assert data.matrix.tolist() == [[4.5, 2.5], [9.25, 1.5], [7, 8.5]]


def test_columns_that_share_a_name_stay_apart(table):
    text = "a,a,A\n1,4,2.5\n2,9,1.5\n5,7,8.5\n"
    data = choose_variables(table(text), Roles())[0]
    assert [column.name for column in data.x] == ["a (column 1)", "a (column 2)", "A"]
    assert table(text).find_all(["a (column 2)", "A"]) == [1, 2]
    with pytest.raises(InputError, match=r'several columns named "a"; give a position instead: 1.* 2$'):
        table(text).find("a")
