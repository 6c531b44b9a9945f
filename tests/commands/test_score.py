import csv
import io

import numpy as np
import pytest
from sklearn import metrics

from penalize_cli.losses import BINOMIAL, GAUSSIAN, Gamma, Quantile
from penalize_cli.models import scores


def predicted(run, options=""):
    rows = list(csv.DictReader(io.StringIO(run(f"predict m.json test.csv {options}").out)))
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


@pytest.fixture
def fit(run, save, random):
    def fit_and_score(response, options):
        for name in ("train.csv", "test.csv"):
            x = random.uniform(-2, 2, 400)
            save(name, x=x, g=np.tile(["p", "q"], 200), n=np.tile([1, 5, 20, 9], 100), y=response(x))
        assert run(f"slope train.csv --x x --y y {options} --save m.json --format json").code == 0
        return run("score m.json test.csv --format json").records

    return fit_and_score


def test_numbers(run, fit, random):
    (record,) = fit(lambda x: 3 * x + random.standard_normal(400), "--shape D")
    out = predicted(run, "--interval 0.9")
    y, mean = (out[name].astype(float) for name in ("y", "fitted"))
    inside = out["outside"] == "0"
    low, high = (out[name][inside].astype(float) for name in ("new_lower", "new_upper"))
    assert record["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, mean))
    assert record["explained"] == pytest.approx(metrics.r2_score(y, mean))
    assert record["cover"] == np.mean((low <= y[inside]) & (y[inside] <= high)) == pytest.approx(0.9, abs=0.05)
    assert [run(f"score m.json test.csv --min-explained {least}").code for least in (0.8, 0.99)] == [0, 3]
    assert run("score m.json - --strict", "x,y\n-1,3\n1,-3\n").code == 3  # worse than a constant


@pytest.mark.parametrize("edges", [[0], [-1, 1]])
def test_classes(run, fit, random, edges):
    names = np.array(["low", "mid", "top"])
    (record,) = fit(lambda x: names[np.digitize(x + random.logistic(0, 0.5, 400), edges)], "--family ridge")
    out = predicted(run)
    if len(edges) == 1:
        chances = out["fitted"].astype(float)
        likeliest = names[chances.round().astype(int)]
        assert record["auc"] == pytest.approx(metrics.roc_auc_score(out["y"], chances))
    else:
        chances = np.transpose([out[f"probability_{name}"] for name in names]).astype(float)
        likeliest = out["fitted"]
    assert record["loss"] == pytest.approx(metrics.log_loss(out["y"], chances))
    assert record["confusion"]["counts"] == metrics.confusion_matrix(out["y"], likeliest).tolist()
    assert "true class" in run("score m.json test.csv").out
    assert '"other", which this model cannot predict' in run("score m.json -", "x,y\n1,LOW\n1,other\n").err


def test_counts_over_an_exposure(run, fit, random):
    (record,) = fit(lambda x: random.poisson(np.exp(x) * np.tile([1, 5, 20, 9], 100)), "--shape D --exposure n")
    y, n, mean = (predicted(run)[name].astype(float) for name in ("y", "n", "fitted"))
    assert record["explained"] == pytest.approx(metrics.d2_tweedie_score(y / n, mean, sample_weight=n, power=1))


@pytest.mark.parametrize("role", ["weights", "counts"])
def test_rows_are_weighed_as_in_fitting(run, fit, random, role):
    (record,) = fit(lambda x: x + random.standard_normal(400), f"--shape D --{role} n")
    y, n, mean = (predicted(run)[name].astype(float) for name in ("y", "n", "fitted"))
    assert record["explained"] == pytest.approx(metrics.r2_score(y, mean, sample_weight=n))
    assert "lacks what weighed" in run("score m.json - --format json", "x,y\n0,0\n1,2\n").out
    assert run("score m.json -", "x,y,n\n0,0,1\n1,2,-1\n").code == 2


def test_each_group_has_its_record(run, fit, random):
    records = fit(lambda x: x + np.tile([0.1, 2], 200) * random.standard_normal(400), "--shape D --by g")
    assert [(record["keys"], record["n"]) for record in records] == [({"g": "p"}, 200), ({"g": "q"}, 200)]
    assert [record["rmse"] for record in records] == pytest.approx([0.1, 2], rel=0.2)
    ran = run("score m.json - --min-explained 0.5", "g,x,y\nP,0,0\np,1,1\nq,0,9\nq,1,-9\nr,1,1\np,1,\n")
    assert (ran.code, "q: it explains" in ran.out, "2 of 6" in " ".join(ran.out.split())) == (3, True, True)


@pytest.mark.parametrize("loss", [GAUSSIAN, Gamma(), BINOMIAL, Quantile(0.9)])
def test_blocks_give_what_the_whole_does(monkeypatch, random, loss):
    mean = loss.mean(np.sort(random.standard_normal(20_000))) + (1e9 if loss is GAUSSIAN else 0)
    y = 1.0 * (random.random(20_000) < mean) if loss is BINOMIAL else mean + random.exponential(size=20_000)
    whole = scores.Scores(loss)
    whole.add(y, mean, np.ones(20_000))
    monkeypatch.setattr(scores, "MOST_EXACT", 500)
    streamed = scores.Scores(loss)
    for rows in np.split(np.arange(20_000), 20):
        streamed.add(y[rows], mean[rows], np.ones(1000))
    assert streamed.fields() == pytest.approx(whole.fields(), abs=1e-4)
