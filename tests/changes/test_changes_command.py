import numpy as np
import pytest

TIMINGS = "changes sample_data/timings.csv --x commit --y ms --by benchmark --min-change 10% --within 5"


def test_the_nile(run):
    ran = run("changes sample_data/nile.csv --format json --output out.csv")
    (change,) = ran.record["selected"]["changes"]
    assert (change["at"], change["before"], change["after"]) == ("1899", pytest.approx(1097.75), pytest.approx(849.972))
    assert np.genfromtxt("out.csv", delimiter=",", names=True)["last_row"].tolist() == [28, 100]
    assert "-22.6%" in run("changes sample_data/nile.csv --x year --all").out


@pytest.mark.parametrize("options", ["", "--y ms", "--x day"])
def test_the_newest_date_may_come_first(run, save, random, options):
    days, ms = np.datetime64("2024-01-01") + np.arange(60), np.repeat([100, 115], 30) + random.standard_normal(60)
    record = run(f"changes {save(day=days[::-1], ms=ms[::-1])} {options} --format json").record
    (change,) = record["selected"]["changes"]
    assert (change["at"], change["percent"]) == ("2024-01-31", pytest.approx(15, abs=1))


def test_hashes_that_look_like_numbers_keep_their_order(run, save):
    commits = [str(9000 - i) for i in range(29)] + ["12ab34f"]
    record = run(f"changes {save(commit=commits, size=np.repeat([5, 8], 15))} --x commit --format json").record
    assert [(change["at"], change["size"]) for change in record["selected"]["changes"]] == [("8985", pytest.approx(3))]


def test_pass_and_fail(run, save, random):
    outcomes = np.where(random.random(200) < np.repeat([0.97, 0.3], 100), "pass", "fail")
    ran = run(f"changes {save(result=outcomes)} --fail-on fall --format json")
    assert (ran.code, ran.record["selected"]["kind"]) == (3, "binary")
    assert 'result = "pass"' in ran.record["assumed"][0]


def test_a_batch_puts_its_failures_first_and_exits_3(run):
    ran = run(f"{TIMINGS} --fail-on rise")
    assert ran.code == 3
    assert ran.out.index("render: ms rose") < ran.out.index("query") < ran.out.index("parse")
    assert run(f"{TIMINGS} --fail-on fall").code == 0


def test_markdown_keeps_users_text_as_text(run, save):
    name = "[a](b) @c | `d` <i>\x1b"
    path = save(g=[name] * 20, x=[f"*{i}*" for i in range(20)], y=np.repeat([5, 8], [19, 1]))
    lines = run(f"changes {path} --by g --x x --fail-on rise --format markdown").out.splitlines()
    assert lines[0] == "## Changes: the gate failed"
    assert lines[-1].startswith("| `` [a](b) @c ¦ `d` <i>\\x1b `` | `y` | `*19*` | provisional | 5 | 8 | +60.0% |")


def test_the_figure_has_commits_the_season_and_the_spikes(run, save, random, tmp_path):
    y = 8.0 * (np.arange(140) % 7 > 4) + 6 * (np.arange(140) >= 77) + random.standard_normal(140)
    y[30] += 30
    run(f"changes {save(commit=[f'c{i}x' for i in range(140)], y=y)} --x commit --plot out.svg")
    figure = (tmp_path / "out.svg").read_text()
    assert [text for text in ("c77x", "season of 7", "spikes", "segments") if text not in figure] == []


def test_a_column_that_rises_evenly_is_the_x_and_a_note_says_so(run, save, random, codes):
    path = save(**{"": np.arange(1, 41)}, year=np.arange(1980, 2020), y=np.repeat([0, 9], 20) + random.random(40))
    record = run(f"changes {path} --format json").record
    assert (record["x"], record["selected"]["changes"][0]["at"], codes(record)) == ("year", "2000", {"taken-as-x"})
    assert len(run(f"changes {path} --y year,y --format json").record["selected"]["columns"]) == 2


@pytest.mark.parametrize(("options", "size", "warned"), [("", 9, True), ("--y y", 9, True), ("--x left", -9, False)])
def test_a_column_that_falls_evenly_sorts_the_rows_only_if_named(run, save, options, size, warned):
    path = save(left=np.arange(40, 0, -1), y=np.repeat([1, 10], 20))
    record = run(f"changes {path} {options} --format json").record
    assert [change["size"] for change in record["selected"]["changes"]] == [pytest.approx(size)]
    assert [warning["code"] for warning in record["warnings"]] == ["unordered"] * warned


def test_markdown_blames_only_the_column_that_fails(run, save):
    path = save(up=np.repeat([5, 8], 10), down=np.repeat([8, 5], 10))
    failures, others = run(f"changes {path} --fail-on rise --format markdown").out.split("### Other changes")
    assert ("`up`" in failures, "`down`" in failures, "`down`" in others) == (True, False, True)


def test_a_fraction_of_a_year_is_shortened_on_the_screen_only(run, save, random):
    line = f"changes {save(t=1970 + np.arange(100) / 12, y=9 * (np.arange(100) >= 46) + random.standard_normal(100))}"
    assert " 1973.83333 " in run(line).out
    assert run(f"{line} --format json").record["selected"]["changes"][0]["at"] == "1973.83333333333"
