"""Kernels on arrays: a batch equals a loop, gaps are refused, and inputs are only read."""

import inspect
import re

import numpy as np
import pytest

import statbook as sb
from tests.contract.registry import assert_close, mean_difference

rng = np.random.default_rng(0)
BATCH, n = (2, 2), 40
x, z = rng.normal(size=(2, *BATCH, n))
X = np.stack([np.ones_like(x), x, rng.normal(size=x.shape)], axis=-1)
Z = np.stack([np.ones_like(x), x + z, X[..., 2]], axis=-1)
y = 1 + x + rng.normal(size=x.shape)
w = rng.uniform(1, 2, x.shape)
chance = 1 / (1 + np.exp(-x))
events = rng.binomial(1, chance).astype(float)
counts = rng.negative_binomial(2, 2 / (2 + np.exp(1 + x / 2))).astype(float)
tables = rng.integers(1, 20, (*BATCH, 3, 2, 2)).astype(float)
chains = rng.normal(size=(*BATCH, 4, 100))
cluster, shared, grid = np.arange(n) // 4, X[0, 0], np.linspace(-3, 3, n)
DRAWS = {"resamples": 99, "rng": 0}

# Each entry: a function of the kernel and the arrays that carry replications; then those arrays.
KERNELS = {
    "least_squares": (lambda f, X, y, w: f(X, y, weights=w), X, y, w),
    "least_squares-shared": (lambda f, y: f(shared, y), y),
    "sandwich_least_squares": (lambda f, X, y: f(X, y), X, y),
    "sandwich_least_squares-cluster": (lambda f, X, y: f(X, y, cluster=cluster), X, y),
    "sandwich_least_squares-lag": (lambda f, X, y: f(X, y, lag=2), X, y),
    "two_stage_least_squares": (lambda f, X, y, Z: f(X, y, instruments=Z), X, y, Z),
    "feasible_least_squares": (lambda f, X, y, Z: f(X, y, Z), X, y, Z),
    "ar1_least_squares": (lambda f, X, y: f(X, y), X, y),
    "conjugate_regression": (lambda f, X, y: f(X, y, prior_sd=2, sigma=1), X, y),
    "m_estimate": (lambda f, X, y: f(X, y), X, y),
    "quantile_fit": (lambda f, X, y: f(X, y), X, y),
    "least_trimmed_squares": (lambda f, X, y: f(X, y, starts=30), X, y),
    "least_median_squares": (lambda f, X, y: f(X, y, starts=30), X, y),
    "irls": (lambda f, X, y: f(X, y, family="binomial"), X, events),
    "irls-shared": (lambda f, y, w: f(shared, y, family="poisson", offset=w), counts, w),
    "firth_fit": (lambda f, X, y: f(X, y), X, events),
    "negative_binomial_fit": (lambda f, X, y: f(X, y), X, counts),
    "estimating_equations": (lambda f, X, y: f(X, y, cluster=cluster), X, y),
    "proportional_hazards": (lambda f, X, t, d: f(X, t, event=d), X[..., 1:], w, events),
    "ridge_path": (lambda f, X, y: f(X, y, penalty=[1, 0.1]).slopes, X[..., 1:], y),
    "lasso_path": (lambda f, X, y: f(X, y, penalty=[0.5, 0.1]).slopes, X[..., 1:], y),
    "pcr_path": (lambda f, X, y: f(X, y).slopes, X[..., 1:], y),
    "tune_path": (lambda f, X, y: f(sb.ridge_path, X, y, grid=[1, 0.1], rng=0), X[..., 1:], y),
    "principal_components": (lambda f, X: f(X).loadings, Z[..., 1:]),
    "standardized": (lambda f, X: f(X)[0], X[..., 1:]),
    "all_subsets": (lambda f, X, y: f(X, y)[1], X, y),
    "held_out_errors": (lambda f, X, y: f(X, y, fold=cluster), X, y),
    "smoothing_spline": (lambda f, y: f(grid, y, df=4).fitted, y),
    "penalised_spline": (lambda f, y: f(grid, y, df=4).fitted, y),
    "durbin_watson": (lambda f, y: f(shared, y), y),
    "breusch_pagan": (lambda f, e, Z: f(e, variance=Z), z, Z),
    "normality_test": (lambda f, y: f(y), y),
    "calibrate": (lambda f, x, y: f(x, y, response=1), x, y),
    "correlation": (lambda f, x, y: f(x, y), x, y),
    "correlation-kendall": (lambda f, x, y: f(x, y, method="kendall"), x, y),
    "t_test": (lambda f, x, y: f(x, y), x, y),
    "z_test": (lambda f, x, y: f(x, y, sd=1), x, y),
    "neyman_effect": (lambda f, x, y: f(x, y), x, y),
    "hodges_lehmann": (lambda f, x, y: f(x, y), x, y),
    "permutation_test": (lambda f, x, z: f(x, z, **DRAWS), x, z),
    "bootstrap": (lambda f, x, y: f(x, y, statistic=mean_difference, **DRAWS), x, y),
    "compare_quantiles": (lambda f, x, y: f(x, y, **DRAWS), x, y),
    "sample_quantile": (lambda f, y: f(y), y),
    "method_of_moments": (lambda f, w: f(w, family="gamma"), w),
    "mcnemar": (lambda f, table: f(table), tables[..., 0, :, :]),
    "independence_test": (lambda f, table: f(table), tables[..., 0]),
    "adjust_p": (lambda f, p: f(p, method="bh"), chance),
    "cmh": (lambda f, tables: f(tables), tables),
    "hosmer_lemeshow": (lambda f, y, p: f(y, probability=p, groups=4), events, chance),
    "pearson_test": (lambda f, y, p: f(y, p, trials=np.full(n, 2), coefficients=2), events, chance),
    "grid_posterior": (lambda f, loglik: f(grid, loglik).mean, z),
    "beta_binomial": (lambda f, k: f(k, 50).mean, counts),
    "gamma_poisson": (lambda f, k: f(k, prior=(1, 1)).mean, counts),
    "split_rhat": (lambda f, draws: f(draws), chains),
    "effective_sample_size": (lambda f, draws: f(draws), chains),
    "monte_carlo_error": (lambda f, draws: f(draws), chains),
    "norm": (lambda f, x: f(x), x),
    "distance": (lambda f, x, y: f(x, y), x, y),
    "angle": (lambda f, x, y: f(x, y), x, y),
}
ONE_AT_A_TIME = ["least_trimmed_squares", "least_median_squares", "tune_path"]


def run(name, arrays):
    """The kernel's outputs, from inputs that it cannot write to."""
    arrays = [array.copy() for array in arrays]
    for array in arrays:
        array.flags.writeable = False
    return KERNELS[name][0](getattr(sb, name.partition("-")[0]), *arrays)


def test_every_batched_kernel_is_registered():
    functions = filter(inspect.isfunction, (getattr(sb, name) for name in sb.__all__))
    batched = {f.__name__ for f in functions if re.search(r"\(\.\.\., |Leading axes", f.__doc__)}
    assert batched - set(KERNELS) == set()


@pytest.mark.parametrize("name", [name for name in KERNELS if name not in ONE_AT_A_TIME])
def test_a_batch_equals_a_loop(name):
    arrays = KERNELS[name][1:]
    batch = outputs(run(name, arrays))
    assert batch
    for position in np.ndindex(BATCH):
        alone = outputs(run(name, [array[position] for array in arrays]))
        for key, values in batch.items():
            assert_close(values[position], alone[key], 1e-5)


def outputs(result):
    if isinstance(result, np.ndarray | np.number | float):
        return {"": result}
    names = "coef", "estimate", "se", "sd", "statistic", "p_value", "error"
    return {name: getattr(result, name) for name in names if hasattr(result, name)}


@pytest.mark.parametrize("name", ONE_AT_A_TIME)
def test_a_kernel_without_batches_says_so(name):
    with pytest.raises(ValueError, match="one data set"):
        run(name, KERNELS[name][1:])


@pytest.mark.parametrize("name", KERNELS)
def test_a_missing_value_in_an_array_is_refused(name):
    for position in range(len(KERNELS[name]) - 1):
        arrays = [array[0, 0].copy() for array in KERNELS[name][1:]]
        arrays[position].flat[1] = np.nan
        with pytest.raises(ValueError, match=r"missing|NaN|finite"):
            run(name, arrays)
