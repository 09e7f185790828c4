import gzip
import json
import subprocess
import sys
from base64 import b64decode

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure

import statbook as sb
from statbook.explorer.explorer import Explorer
from statbook.explorer.markup import figure_html
from statbook.explorer.stored import StoredFigure
from tests.explorer.hands_on import HANDS_ON


def line(ax, k, name):
    ax.plot([0, 1 / k])
    return f"{k} {name}"


def test_the_stored_grid_runs_with_the_last_control_fastest():
    explorer = Explorer(line, {"k": sb.Slider([1, 2]), "name": sb.Choice("abc")})
    packed = json.loads(gzip.decompress(b64decode(explorer.stored().frames)))
    readouts = [frame["readout"] for frame in packed["frames"]]
    assert readouts == ["1 a", "1 b", "1 c", "2 a", "2 b", "2 c"]
    assert packed["frames"][0]["marks"] == packed["frames"][1]["marks"]  # repeats are shared


def test_a_failing_setting_is_named_and_spoils_nothing():
    explorer = Explorer(line, {"k": sb.Slider([1, 0]), "name": sb.Choice("ab")})
    with pytest.raises(ZeroDivisionError, match="explorer line, at k=0, name=a"):
        explorer.grid()
    assert explorer.frame(explorer.start) == explorer.first_frame


def refusing(k):
    raise ValueError("The points lie on one line.\nAdvice for a programmer.")


@pytest.mark.parametrize(
    ("breakdown", "reason"),
    [
        (refusing, "The points lie on one line."),
        (lambda k: 1 / k, "The arithmetic breaks down."),
        (lambda k: np.float64(k) / k, "The arithmetic breaks down."),
        (lambda k: np.nan, "The result is not a number."),
        (lambda k: np.linalg.inv([[k]]), "Singular matrix."),
    ],
)
def test_a_dragged_point_that_breaks_the_function_gets_a_sentence(breakdown, reason):
    def fit(ax, k):
        return f"{k or breakdown(k)}"

    grid = Explorer(fit, {"k": sb.Drag(1, x=[0, 1, 2])}).grid()
    assert [frame.readout for frame in grid] == [
        *(f"This position has no answer. {reason}", "1.0", "2.0")
    ]


def test_the_sentence_hides_no_mistake_of_the_author():
    drag = {"k": sb.Drag(1, x=[0, 1, 2])}
    with pytest.raises(ValueError, match="one line"):
        Explorer(lambda ax, k: refusing(k), drag).grid()
    with pytest.raises(ValueError, match=r"Most settings.*one line"):
        Explorer(lambda ax, k: None if k == 1 else refusing(k), drag).grid()
    with pytest.raises(IndexError):
        Explorer(lambda ax, k: "ab"[int(k)], drag).grid()


def test_a_drag_starts_exactly_where_it_is_told_to():
    drag = sb.Drag([0.33, 0.9], x=np.linspace(0, 1, 3))
    assert drag.keys == ["0,0.9", "0.33,0.9", "1,0.9"] and drag.start == 1


def test_python_in_a_page_shows_figures_without_ipython_or_widgets():
    script = f"""
import sys
sys.modules.update(IPython=None, ipywidgets=None)
from statbook.explorer.modes import show_with
shown = []
show_with(lambda *figure: shown.append(figure))
{HANDS_ON}
sb.show(stepped.figure(), alt="")
print(shown[2][1]('{{"count": "123", "rng": "9"}}'), shown[2][1]("{{}}"), shown[5][1], sep="\\n")
"""
    frame, error, finished = subprocess.check_output([sys.executable, "-c", script]).splitlines()
    assert json.loads(frame)["frames"][0]["readout"] == "123 drawn"
    assert "KeyError" in json.loads(error)["error"] and finished == b"None"


def test_too_large_a_grid_is_refused_before_it_is_drawn():
    explorer = Explorer(line, {"k": sb.Slider(range(-1, 999)), "name": sb.Choice("ab")})
    with pytest.raises(ValueError, match="2,000 settings"):
        explorer.grid()


def test_labels_and_readouts_stay_text():
    hostile = '"><script>'
    controls = {"k": sb.Slider([1, 2], label=hostile, play=True), "name": sb.Choice([hostile, "b"])}
    stored = Explorer(line, controls, alt=hostile, caption=hostile).stored()
    assert "<script" not in figure_html(stored, name="f", frames_url="a", still_url="b")


def test_a_readout_shows_a_minus_sign_before_a_negative_number_and_nowhere_else():
    explorer = Explorer(lambda ax: "-1.5 (-2 to 1e-05), b=-3, a 2-fold p-value, 5%-9%", {})
    assert explorer.first_frame.readout == "−1.5 (−2 to 1e-05), b=−3, a 2-fold p-value, 5%-9%"


def test_trying_the_controls_finds_a_fault_at_the_end_of_a_range():
    controls = {"a": sb.Slider(range(3)), "b": sb.Slider(range(30))}
    explorer = Explorer(lambda ax, a, b: f"{a / (29 - b)}", controls)
    with pytest.raises(ZeroDivisionError):
        explorer.try_each_control()


def test_panels_are_cut_apart_only_between_them():
    explorer = Explorer(lambda axes: axes[1].set_ylabel("y") and None, {}, panels=2)
    (cut,) = explorer.first_frame.cuts
    assert 0.4 < cut / explorer.first_frame.size[0] < 0.6


@pytest.mark.parametrize(("sharey", "count"), [(False, 1), (True, 0)])
def test_a_grid_is_cut_between_columns_unless_they_share_labels(sharey, count):
    figure = Figure(layout="constrained")
    figure.subplots(2, 2, sharey=sharey)
    assert len(StoredFigure.of_figure(figure, "", "").cuts) == count


def test_values_go_into_links_as_themselves_unless_they_would_read_alike():
    assert sb.Slider([-0.5, 0.95], format="{:.0%}").keys == ["-0.5", "0.95"]
    assert sb.Slider([1.0000001, 1.0000002], format="{:.7f}").keys == ["1.0000001", "1.0000002"]
    assert sb.Choice({"none": 0, "mild": 0.5}).keys == ["none", "mild"]


def test_a_start_is_found_despite_rounding():
    assert sb.Slider(np.arange(0, 1, 0.1), start=0.3).start == 3
    assert sb.Slider(np.arange(-0.3, 0.3, 0.1), start=0).texts[3] == "0"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sb.Slider([1, 2], start=3), "not among"),
        (lambda: sb.Slider([1]), "at least two"),
        (lambda: sb.Slider([0.101, 0.102], format="{:.1f}"), "read alike"),
        (lambda: Explorer(line, {"k": [1, 2]}), "not a Slider"),
        (lambda: Explorer(line, {"k": sb.Slider([1, 2])}), "must take"),
        (lambda: Explorer(lambda ax: plt.plot([1]), {}), "not plt.plot"),
        (lambda: Explorer(lambda ax: plt.plot([1]) and plt.close(), {}), "not plt.plot"),
        (lambda: Explorer(lambda ax: ax.plot([1]), {}), "as text"),
        (lambda: sb.explore(size=sb.Slider([1, 2]))(line), "cannot be called size"),
        (lambda: sb.explore(size=5)(line), "width, height"),
        (lambda: sb.Drag((1, 2)), "positions to store"),
        (lambda: sb.Drag(1, x=[0, 2], y=[0, 2]), "starts at a point"),
        (lambda: sb.Drag([(1, 1)], x=[0, 2]), "one or more numbers"),
        (lambda: sb.Drag([1, 3], x=[0, 2]), "within its x, 0 to 2"),
        (lambda: sb.Drag(np.nan, x=[0, 2]), "within its x"),
        (lambda: sb.Drag(1, x=[0, np.inf]), "finite"),
        (lambda: sb.Drag(1, x=[0, 2], stored=1), "one of 1 points"),
        (lambda: Explorer(line, {"k": sb.Drag(1, x=[0, 2], panel=1)}), "the last is 0"),
        (lambda: sb.Draws(10, start=10), "start < most"),
        (lambda: sb.Steps("One sentence."), "for each step"),
        (lambda: sb.Steps(4), "for each step"),
        (lambda: sb.Guess("?", "yes", right="yes"), "two or more"),
        (lambda: sb.Guess("?", ["a", "b"], right="c"), "not among"),
    ],
)
def test_mistakes_are_explained(make, message):
    with pytest.raises(ValueError, match=message):
        make().grid()
