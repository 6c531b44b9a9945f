"""A saved density gives the estimate again, and a damaged one is refused."""

import json
from pathlib import Path

import numpy as np
import pytest

FAITHFUL = "sample_data/faithful.csv"
KINDS = {
    "pco --x eruptions --lower 1.5 --weights waiting": "kernel-density",
    "pco --matrix full": "kernel-density",
    "pco --adaptive": "grid-density",
    "lepski --x eruptions --loss pointwise": "grid-density",
    "slope --x eruptions --family cosine-density": "grid-density",
}
DAMAGE = [
    ("pco", "covariance", [[1, 2], [2, 1]]),
    ("pco", "weights", [1]),
    ("pco", "kernel", "biweight"),
    ("pco", "support", {"lower": [0, 0], "upper": [None, None], "periodic": [True, False]}),
    ("pco --x waiting --adaptive", "axes", [[3, 2]]),
    ("pco --x waiting --adaptive", "values", [[1]]),
    ("slope --x waiting", "edges", [0, 1]),
    ("slope --family mixture --max-dim 3", "covariances", [[[1, 0], [0, -1]]]),
    ("slope --family mixture --max-dim 3", "means", [1, 2]),
]


def table(text):
    return np.genfromtxt(text.splitlines(), delimiter=",", names=True)


@pytest.mark.parametrize("command", KINDS)
def test_predictions_are_the_output(run, command):
    run(f"{command} {FAITHFUL} --save m.json --output out.csv")
    header, *rows = Path("out.csv").read_text().splitlines()
    Path("new.csv").write_text("\n".join([header.replace("density", "expected"), *rows[:: 1 + len(rows) // 500]]))
    predicted = table(run("predict m.json new.csv").out)
    assert json.loads(Path("m.json").read_text())["models"][0]["function"]["kind"] == KINDS[command]
    assert predicted["density"] == pytest.approx(predicted["expected"], abs=0.01 * predicted["expected"].max())


@pytest.mark.parametrize("family", ["histogram", "irregular-histogram"])
def test_a_histogram_gives_each_row_its_bin(run, family):
    record = run(f"slope {FAITHFUL} --x waiting --family {family} --save m.json --format json").record
    (row,) = (row for row in record["table"] if row["selected"])
    assert -np.log(table(run(f"predict m.json {FAITHFUL}").out)["density"]).mean() == pytest.approx(row["contrast"])


@pytest.mark.parametrize(("command", "field", "value"), DAMAGE)
def test_damage_is_refused(run, command, field, value):
    run(f"{command} {FAITHFUL} --save m.json --format json")
    content = json.loads(Path("m.json").read_text())
    content["models"][0]["function"][field] = value
    Path("m.json").write_text(json.dumps(content))
    ran = run(f"predict m.json {FAITHFUL}")
    assert (ran.code, "damaged" in ran.err) == (2, True)


def test_where_no_grid_fits_the_density_is_given_at_the_rows(run, save, random, codes):
    file = save(**dict(zip("abcdef", random.standard_normal((6, 60)), strict=True)))
    assert "density-at-rows" in codes(run(f"pco {file} --save m.json --output out.csv --format json").record)
    assert table(run(f"predict m.json {file}").out)["density"] == pytest.approx(
        table(Path("out.csv").read_text())["density"]
    )
