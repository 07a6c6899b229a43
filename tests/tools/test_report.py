import base64
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

from rbfedge.firmware_export import build_header
from rbfedge.runtime import Model, Output, RbfEdgeError, Signal, Taps
from rbfedge.tools.cli import main
from rbfedge.tools.plants import Tank
from rbfedge.tools.report import Report
from rbfedge.tools.report.drawing import BINS, envelope
from rbfedge.trainer import evaluate, fit
from tests.oracle import random_model

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

TRAINING, TEST = Tank(seed=0).log(1500), Tank(seed=1).log(200)


class Page(HTMLParser):
    """What a browser would find in a page."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.parts = set(), [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.parts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.parts.append(data)

    def values(self, attribute):
        return [value for name, value in self.attributes if name == attribute]

    def words_in_figures(self):
        images = (base64.b64decode(url.partition(",")[2]) for url in self.values("src"))
        return [text.strip() for svg in images for text in ElementTree.fromstring(svg).itertext()]


@pytest.fixture(scope="module")
def tank():
    return fit(*TRAINING, method="multiscale", sample_time=5.0)


def report_on(model, *data):
    return Report(model, evaluate(model, *data))


def lines(axes):
    return {line.get_label(): line.get_ydata() for line in axes.lines}


def test_the_page_is_whole_and_loads_nothing(tank):
    report = report_on(tank, *TEST)
    page = Page(report.html())
    assert [url[:18] for url in page.values("src")] == ["data:image/svg+xml"] * 6
    assert {link.removeprefix("#") for link in page.values("href")} == set(page.values("id"))
    assert page.tags.isdisjoint({"script", "link", "iframe"})
    assert f"{report.evaluation.outputs[0].free_run.fit:.1%} fit in free run" in page.text
    assert "not on this record" in page.text
    assert "flatter" not in page.text
    cost = build_header(tank, "tank").cost
    assert f"{cost.flash:,} {cost.ram:,} {cost.step['cortex-m4f']:,}" in page.text


def test_the_figures_hold_the_models_own_numbers(tank):
    figures = report_on(tank, *TEST).figures()
    u, y = TEST[0], TEST[1][:, 0]
    drawn = lines(figures["fit"].axes[0])
    np.testing.assert_array_equal(drawn["measured"], y)
    np.testing.assert_array_equal(drawn["one step"], tank.predict(u, y))
    np.testing.assert_array_equal(drawn["free run"], tank.simulate(u, y[: tank.warmup]))
    assert list(lines(figures["size"].axes[0])["tried"]) == tank.provenance["size_curve"]["error"]


def test_every_horizon_is_scored_on_the_same_rows(tank):
    errors = report_on(tank, *TEST).horizons
    u, y, rows = TEST[0], TEST[1][:, 0], slice(-errors.rows, None)
    for k, h in enumerate(errors.horizons):
        for name, predicted in {"model": tank.predict(u, y, h), "persistence": y[:-h]}.items():
            rmse = np.sqrt(np.mean((y[rows] - predicted[rows]) ** 2))
            assert errors.rmse[name][k, 0] == pytest.approx(rmse)


def test_the_linear_baseline_does_not_learn_from_a_test_record(tank):
    one, other = (report_on(tank, *Tank(seed=seed).log(400)).linear for seed in (1, 2))
    np.testing.assert_array_equal(one.model.linear, other.model.linear)
    assert not one.saw_record
    assert one.evaluation.outputs[0].free_run.fit > 0.6


def test_the_linear_baseline_of_an_integrator_integrates():
    model = Model(
        [Signal("u")], [Output("y", integrating=True)], Taps([[1]], [[1]]), linear=[[0.5, 1]]
    )
    u = np.random.default_rng(0).normal(size=300)
    linear = report_on(model, u, model.simulate(u, [0.0, 0.0])).linear
    assert linear.model.outputs[0].integrating
    assert linear.evaluation.outputs[0].free_run.fit > 0.9999


def test_scores_on_training_data_are_called_so(tank):
    text = Page(report_on(tank, *TRAINING).html()).text
    assert "trained on this data" in text
    assert "very record that is scored" in text


def test_rows_outside_the_training_range_are_counted_and_marked(tank):
    u, y = TRAINING[0][:200].copy(), TRAINING[1][:200]
    u[50:60] = 1.5
    report = report_on(tank, u, y)
    assert [row.outside for row in report.coverage] == [0.05, 0]
    assert list(lines(report.figure("range").axes[0])["outside"]) == [1.5] * 10


def test_an_envelope_keeps_spikes_and_gaps():
    values = np.zeros(100_003)
    values[[7, -1]], values[50_000:60_000] = (-3, 5), np.nan
    _, low, high = envelope(np.arange(len(values)), values)
    assert (len(low), low[0], high[-1], np.isnan(high[BINS * 55 // 100])) == (BINS, -3, 5, True)


def test_a_million_rows_make_a_small_page():
    model = random_model(0, inputs=1, outputs=1, units=1, states=0, terms=0, integrating=False)
    u, y = np.random.default_rng(0).normal(size=(2, 1_000_000))
    html = report_on(model, u, y).html()
    assert len(html) < 600_000
    assert "y1: around the largest free-run error" in Page(html).words_in_figures()


def test_names_stay_text_with_several_outputs_and_a_break():
    names = ["<script>alert(1)</script>", r"$\frac{a$ _x", '"><img src=x>{{7*7}}', "温度\x1b[0m"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=names)
    table.iloc[90:95] = np.nan
    data = table[names[:2]], table[names[2:]]
    model = fit(*data, method="linear", note="<script>")
    page = Page(Report(model, evaluate(model, *data), ["logs/<i>.csv"]).html())
    for name in (*names[:3], r"温度\x1b[0m"):
        assert name in page.text
        assert name in page.words_in_figures()
    assert page.tags.isdisjoint({"script", "i"})
    assert "x" not in page.values("src")
    assert "<i>.csv, in 2 unbroken runs" in page.text

    in_notebook = Page(model._repr_html_())
    assert in_notebook.tags == {"table", "tr", "th", "td"}
    assert f"Input {names[0]}: lags 1 to 3" in in_notebook.text


def test_a_time_series_has_no_static_curve():
    y = np.sin(0.3 * np.arange(200)) + np.random.default_rng(0).normal(0, 0.1, 200)
    report = report_on(fit(None, y, method="linear"), None, y)
    assert report.figure("static") is None
    assert "without inputs has none" in Page(report.html()).text


def test_an_export_that_would_be_refused_has_a_reason_and_no_cost():
    cancelling = Model.from_units([[0], [1e-6]], 1.0, [1e6, -1e6], output_lags=[], input_lags=[0])
    u = np.linspace(-1, 1, 50)
    fixed = report_on(cancelling, u, cancelling.predict(u, u)).exports[-1]
    assert (fixed.precision, fixed.cost) == ("fixed", None)
    assert "fixed" in fixed.refusal


def test_a_diverging_model_is_reported_as_such():
    model = Model([Signal("u")], [Output("y")], Taps([[1]], [[1]]), linear=[[3.0, 1.0]])
    text = Page(report_on(model, *np.random.default_rng(0).normal(size=(2, 900))).html()).text
    assert "a free run can diverge" in text
    assert "follows “y” poorly" in text


@pytest.mark.parametrize("rows", [4, 12])
def test_a_few_constant_rows_still_make_a_page(tank, rows):
    text = Page(report_on(tank, np.full(rows, 0.7), np.full(rows, 44.0)).html()).text
    assert "Too few rows for the correlation tests" in text


def test_of_many_outputs_the_worst_are_drawn():
    model = random_model(0, inputs=1, outputs=10, integrating=False, limits=False, linear=True)
    rng = np.random.default_rng(0)
    u = rng.normal(size=100)
    y = model.simulate(u, np.zeros((1, 10)))
    y[model.warmup :, 2:] += rng.normal(size=(100 - model.warmup, 8))
    assert report_on(model, u, y).shown == list(range(2, 10))


def test_a_users_matplotlib_settings_neither_change_the_page_nor_are_changed(tank):
    report = report_on(tank, *TEST)
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        styled = report.html()
        assert matplotlib.rcParams["text.usetex"]
    assert styled == report.html()


def test_wrong_arguments_are_named(tank):
    with pytest.raises(RbfEdgeError, match="evaluate"):
        Report(tank, TEST)
    with pytest.raises(RbfEdgeError, match="another model"):
        Report(random_model(0), evaluate(tank, *TEST))
    with pytest.raises(RbfEdgeError, match="one of fit"):
        report_on(tank, *TEST).figure("bode")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.csv", "b.csv"):
        np.savetxt(name, np.hstack(TEST), delimiter=",", header="u,y", comments="")
    return tmp_path


def test_the_commands_write_the_page_without_pyplot(folder):
    assert (
        main(
            [
                "train",
                "a.csv",
                "--method",
                "gradient",
                "--epochs",
                "5",
                "-o",
                "m",
                "--report",
                "train.html",
            ]
        )
        == 0
    )
    assert "epoch" in Page((folder / "train.html").read_text("utf-8")).words_in_figures()
    code = (
        "import sys; from rbfedge.tools.cli import main;"
        "main('evaluate m b.csv --horizon 7'.split()); assert 'matplotlib' not in sys.modules;"
        "main('evaluate m b.csv --horizon 7 --report test.html'.split());"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    assert "RMSE, 7 ahead" in Page((folder / "test.html").read_text("utf-8")).text


@pytest.mark.parametrize("path", ["a.csv", "b.csv", "m", "nowhere/r.html", "."])
def test_the_page_replaces_no_data_and_is_refused_before_training(folder, path, capsys):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert main(["train", "a.csv", "-o", "m", "--report", path]) == 1
    assert path in capsys.readouterr().err
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
