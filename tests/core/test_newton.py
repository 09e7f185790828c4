import numpy as np
import pytest

from statbook.core.newton import Slopes, maximise


def poisson_log_mean(counts):
    def evaluate(eta, which):
        y, mu = counts[which, None], np.exp(eta)
        return Slopes((y * eta - mu)[:, 0], y - mu, mu[..., None])

    return evaluate


def test_each_replication_reaches_its_own_closed_form():
    counts = np.array([1.0, 4, 1e6])
    top = maximise(poisson_log_mean(counts), np.zeros((3, 1)))
    assert top.point[:, 0] == pytest.approx(np.log(counts), abs=1e-13)
    assert top.root[:, 0, 0] == pytest.approx(counts**-0.5)
    assert top.at_start.score[:, 0] == pytest.approx(counts - 1)
    assert not top.failed.any()


def test_halving_keeps_a_step_that_overflows_uphill():
    top = maximise(poisson_log_mean(np.array([1e6])), np.zeros((1, 1)))
    logliks = np.array([loglik[0] for _, loglik in top.path])
    assert logliks[0] > -1
    assert np.diff(logliks).min() > -1e-5


def test_a_start_where_the_curvature_is_wrong_still_climbs():
    def cauchy(x, which):
        bend = 2 * (1 - x**2) / (1 + x**2) ** 2
        return Slopes(-np.log1p(x[:, 0] ** 2), -2 * x / (1 + x**2), bend[..., None])

    top = maximise(cauchy, np.array([[5.0], [-0.3]]))
    assert top.point == pytest.approx(0, abs=1e-12)


def test_an_infinite_estimate_leaves_a_long_last_step():
    top = maximise(poisson_log_mean(np.array([0.0, 2])), np.zeros((2, 1)))
    assert top.last_step[:, 0] == pytest.approx([-1, 0], abs=1e-6)


def test_a_replication_that_cannot_be_evaluated_fails_alone():
    top = maximise(poisson_log_mean(np.array([np.nan, 2])), np.zeros((2, 1)))
    assert top.failed.tolist() == [True, False]
    assert top.point[1, 0] == pytest.approx(np.log(2))


def test_steps_can_be_restrained():
    def at_most_one(point, step, which):
        return step.clip(-1, 1)

    top = maximise(poisson_log_mean(np.array([100.0])), np.zeros((1, 1)), restrain=at_most_one)
    assert [point[0, 0] for point, _ in top.path[:4]] == [1, 2, 3, 4]
    assert top.point[0, 0] == pytest.approx(np.log(100))


def test_a_search_that_cannot_move_fails_at_once_and_the_others_go_on():
    def evaluate(point, which):
        """The first has a cliff just where its score points. The second peaks at 3."""
        x, is_first = point[:, 0], which == 0
        loglik = np.where(is_first, np.where(x == 0, 0, np.nan), -((x - 3) ** 2) / 2)
        return Slopes(loglik, 3 - point, np.ones((len(x), 1, 1)))

    top = maximise(evaluate, np.zeros((2, 1)))
    assert top.failed.tolist() == [True, False] and top.point[1] == 3 and len(top.path) == 2
