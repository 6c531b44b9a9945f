"""The page, the first screen and the charts."""

from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.losses import BINOMIAL
from penalize_cli.models.held_out import HeldOut
from penalize_cli.report.checks import check_charts
from penalize_cli.report.content import Chart, Series
from penalize_cli.report.document import Charts, Section
from penalize_cli.report.page import print_page

NAME = '<script>&"><img src=x>'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags = []
        self.attributes = []
        self.text = ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.append(dict(attributes))

    def handle_data(self, data):
        self.text += f" {data}"

    def paths(self, kind):
        return [each["d"] for each in self.attributes if each.get("class", "").startswith(kind) and "d" in each]


@pytest.fixture
def table(save, random):
    a, b, idle = random.standard_normal((3, 200))
    level = random.choice([NAME[:9], "plain"], 200)
    y = 3 * a + b + (level == "plain") + random.standard_normal(200)
    return save(**{NAME.replace('"', "'"): a, "b": b, "idle": idle, "level": level, "y": y})


@pytest.mark.parametrize(
    "line",
    [
        "slope {} --family lasso",
        "slope {} --family lasso --by level",
        "pco {} --x 1,2",
        "lepski {} --x 1 --y y",
        "changes {} --y 1 --by level",
        "oracle-check {} --x 1 --y y --rule cp --reps 3",
    ],
)
def test_a_page_has_figures_and_nothing_that_loads_or_runs(run, table, line):
    ran = run(f"{line.format(table)} --format html")
    page = Page(ran.out)
    assert ran.code == 0
    assert "figure" in page.tags
    assert "<script>" in page.text
    assert not {"script", "img", "link", "a"} & set(page.tags)
    assert not any({"src", "href"} & set(attributes) for attributes in page.attributes)
    assert not any("nan" in attributes.get("d", "") for attributes in page.attributes)


def test_the_page_says_all_that_the_screen_says(run, table):
    line = f"slope {table} --family lasso"
    screen = run(line).out
    before_sketch = screen[: screen.index("Contrast against shape")]
    assert set(before_sketch.split()) <= set(Page(run(f"{line} --format html").out).text.split())


def test_the_first_screen_leads_with_the_answer(run, table):
    screen = run(f"slope {table} --family lasso --cv 5").out
    places = [screen.index(word) for word in ("Predicts", "constant", "█", "Verdict", "Selected", "criterion")]
    assert places == sorted(places)
    assert "held-out rows; accumulated local effects" in screen
    assert "No share: idle." in " ".join(screen.split())
    assert max(map(len, screen.splitlines())) <= 80


@pytest.mark.parametrize(("y", "shown"), [("Species", "virginica: Sepal.Length"), ("Petal.Width", "97.5%")])
def test_the_terms_of_a_linear_model_are_shown(run, y, shown):
    assert shown in run(f"slope sample_data/iris.csv --x 1,2 --y {y} --family ridge").out


def test_a_thousand_long_series_fit_in_ten_megabytes_and_keep_their_spikes(capsys, random):
    y = random.standard_normal(3000)
    y[1234] = 30
    x = np.arange(3000.0)
    chart = Chart("t", "x", "y", [Series("points", x, y), Series("line", x, 1.0 * (x > 2000))], wide=True)
    print_page([Section("run", [Charts([chart])]), *[Section("", [])] * 999], "")
    page = capsys.readouterr().out
    assert len(page[page.index("<section") : page.index("</section")].encode()) < 9000
    assert min(int(point.split()[1][:-2]) for point in Page(page).paths("points")[0].split("M")[1:]) == 45
    assert Page(page).paths("line")[0].count(" ") == 7  # the four corners of a step


def test_the_roc_curve_and_calibration_of_true_chances(random):
    link = np.round(2 * random.standard_normal(5000), 1)
    y = random.binomial(1, BINOMIAL.mean(link)) * 1.0
    data = Data((Column("x", link),), (Column("y", y),), loss=BINOMIAL)
    calibration, roc = check_charts(HeldOut("rows", data, link, np.zeros(5000, int)), ["yes"], "rows")
    assert (calibration.title, roc.title) == ("Calibration, rows", "ROC, rows")
    assert calibration.series[-1].y == pytest.approx(calibration.series[-1].x, abs=0.05)
    assert np.trapezoid(roc.series[-1].y, roc.series[-1].x) == pytest.approx(roc_auc_score(y, link))
