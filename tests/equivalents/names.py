"""What the names in each chapter's table of equivalent calls stand for."""

from functools import cache

import numpy as np
import pandas as pd

IMPORTS = """
import numpy as np, pandas as pd, statsmodels.api as sm, statsmodels.formula.api as smf
import statbook as sb
from scipy import linalg, optimize, special, stats
from scipy.interpolate import make_smoothing_spline
from scipy.spatial import distance
from statsmodels.base.model import GenericLikelihoodModel
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight, survdiff
from statsmodels.gam.api import BSplines, GLMGam
from statsmodels.genmod.cov_struct import Exchangeable
from statsmodels.imputation import mice
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.sandbox.regression.gmm import IV2SLS
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.contingency_tables import StratifiedTable, mcnemar
from statsmodels.stats.diagnostic import het_breuschpagan
from statsmodels.stats.diagnostic_gen import test_chisquare_binning
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.stats.power import tt_ind_solve_power
from statsmodels.stats.stattools import durbin_watson
from statsmodels.stats.weightstats import CompareMeans, DescrStatsW
"""


@cache
def cases():
    """Predictors, and a response of each kind. Groups differ in size, and spreads differ too."""
    rng, n = np.random.default_rng(0), 240
    x, z, noise, other = rng.normal(size=(4, n))
    g, h = np.arange(n) // 10, rng.integers(3, size=n)
    shift, tilt = rng.normal(size=(2, 24))[:, g]
    mean = np.exp(1 + 0.4 * x)
    spread_out = rng.poisson(mean * rng.gamma(3, 1 / 3, n))
    columns = {
        **{"x": x, "z": z + 0.5 * x, "w": rng.uniform(0.5, 2, n), "g": g, "h": h, "u": other},
        **{"t": rng.uniform(1, 8, n), "yes": rng.choice(["no", "yes"], n, p=[0.6, 0.4])},
        "three": np.array(["p", "q", "r"])[h],
        "normal": 1 + x + 0.5 * z + 0.3 * h + noise * np.exp(0.2 * x),
        "grouped": 1 + x + shift + tilt * x + noise,
        "positive": rng.gamma(4, mean / 4),
        "count": rng.poisson(mean),
        "spread_out": spread_out,
        "with_zeros": spread_out * (rng.logistic(size=n) < 1 + z),
        "binary": 1 * (rng.logistic(size=n) < x),
        "grade": np.digitize(x + rng.logistic(size=n), [-1, 0.3, 1.5]),
    }
    return pd.DataFrame(columns)


def names_in(chapter, *, is_ours):
    """The variables that a reader of the table would have, for one of its columns."""

    def table(response="normal", **others):
        frame = cases().assign(y=cases()[response])
        names["d"] = names["data"] = frame = frame.assign(**others)
        names.update({name: frame[name].to_numpy() for name in "xywt"})
        names["X"] = np.column_stack([np.ones(len(frame)), frame["x"]])
        names["new"] = names["test"] = names["grid"] = frame[:5]
        names["train"] = frame[5:]

    def fit(formula, family=None):
        sb, sm, smf, data = (names[name] for name in ("sb", "sm", "smf", "data"))
        if not family:
            return sb.ols(formula, data) if is_ours else smf.ols(formula, data).fit()
        if is_ours:
            return sb.glm(formula, data, family=family)
        return smf.glm(formula, data, family=getattr(sm.families, family.title())()).fit()

    names = {"table_of": table, "fit_of": fit, "ours": is_ours, "f": "y ~ x", "formula": "y ~ x"}
    table()
    exec(IMPORTS + SET_UP.get(chapter, "fit = fit_of(f)"), names)
    return names


_TWO_SAMPLES = "x, y = x[:30] + 0.4, y[:45]"

SET_UP = {
    3: "table_of('positive'); est, truth = x, 0.2",
    4: """
start = {"mean": 1, "sd": 1}
def loglik(mean, sd):
    return stats.norm.logpdf(y, mean, sd).sum()
def subclass(base):
    model = type("Normal", (base,), {"loglike": lambda _, values: loglik(*values)})
    return model(y, np.ones((len(y), 2))).fit([1, 1], xtol=1e-9, ftol=1e-12, disp=0)
""",
    5: "x, y = x[:30], y[:30]",
    6: f"{_TWO_SAMPLES}; p = np.array([0.001, 0.04, 0.02, 0.3])",
    7: f"{_TWO_SAMPLES}; k, n = 7, 20",
    8: "x, y = x[:5], y[:7]; statistic = lambda x, y: x.mean() - y.mean()",
    9: """
x, y, q, f = x[:101], y[:121], 0.3, np.mean
data = pd.DataFrame({"value": [*x, *y], "group": [0] * len(x) + [1] * len(y)})
""",
    13: "table_of(a=x, b=d.z, g=d.h); small, fit = fit_of('y ~ a'), fit_of('y ~ a + b')",
    14: """
table_of(g=d.h); fit, j = fit_of("y ~ x + w"), 1
X, Z = sm.add_constant(d[["x", "w"]]), sm.add_constant(d[["z", "w"]])
""",
    15: "table_of(a=d.yes); fit = fit_of('y ~ a * x')",
    16: "table_of(a=d.yes, b=d.three); fit = fit_of(formula := 'y ~ a * b')",
    17: "fit = fit_of(f); r = None if ours else fit.get_influence().resid_studentized_internal",
    19: "table_of('grouped', id=d.g); fit, model, ids = fit_of(f), smf.ols(f, d), d.id",
    20: "b = np.array([1.0, 1.0])",
    21: "table_of('positive', x=t); fit = fit_of('np.log(y) ~ x')",
    22: """
table_of(x=np.sort(t), y=np.sin(np.sort(t)) + d.u / 3)
k = np.quantile(x, [0.25, 0.5, 0.75])
""",
    25: "fit = fit1 = fit_of(f); fit2 = fit_of('y ~ x + z')",
    26: """
data, a = d[["y", "x", "z", "u"]], 0.1
Z, y = stats.zscore(data[["x", "z", "u"]].to_numpy()), y - y.mean()
""",
    27: "data, m = d[['y', 'x', 'z', 'u']], 2; X = data[['x', 'z', 'u']]",
    28: "table_of('count', g=d.yes); fit = fit_of(f, 'poisson'); mu = p = w / 3",
    29: """
table_of(y=d["count"] + 1)
small, large = fit_of("y ~ 1", "poisson"), (fit := fit_of(f, "poisson"))
""",
    30: """
table_of("binary")
small, large = fit_of("y ~ 1", "binomial"), (fit := fit_of(f, "binomial"))
""",
    31: """
table_of("binary"); of_people, dose = fit_of(f, "binomial"), x.round().clip(-2, 2)
patterns = d.assign(x=dose).groupby("x").y.agg(yes="sum", n="size").reset_index()
if ours:
    fit = sb.glm("y ~ x", d.assign(x=dose), family="binomial")
else:
    fit = smf.glm("yes + I(n - yes) ~ x", patterns, family=sm.families.Binomial()).fit()
""",
    32: """
table_of("binary", x=1 * (x > 0), set=d.g)
table = pd.crosstab(x, y).to_numpy()
tables = [np.array([[8, 3], [4, 9]]), np.array([[5, 6], [2, 7]])]
X, sets = d[["x"]], d.set
""",
    33: "table_of('spread_out'); fit = fit_of(f, 'poisson')",
    34: "table_of('with_zeros'); Z = sm.add_constant(d.z.to_numpy())",
    35: """
table_of("grouped"); f, model = "y ~ x + (1 | g)", smf.mixedlm("y ~ x", d, groups="g")
if ours:
    small, large = sb.lmm("y ~ 1 + (1 | g)", d, reml=False), sb.lmm(f, d, reml=False)
    fit = sb.lmm(f, d)
else:
    small, large = smf.mixedlm("y ~ 1", d, groups="g").fit(reml=False), model.fit(reml=False)
    fit = smf.mixedlm("y ~ x", d, groups="g").fit()
""",
    37: "table_of(t=np.ceil(d.positive), d=d.binary); d, g, X = data.d, data.h, data[['x']]",
    38: "y, n, a, b = 7, 20, 2, 3",
    40: """
table_of(g=d.three, block=d.yes); groups = [group for _, group in d.groupby("g").y]
fit, multipliers = fit_of("y ~ 0 + g"), [1, -0.5, -0.5]
""",
    41: "p = np.array([0.001, 0.04, 0.02, 0.3, 0.021])",
    42: "table_of('binary'); fit, p = fit_of(f, 'binomial'), special.expit(2 * x)",
    43: "table_of(n=d['count'], x=d.yes, y=d.binary, z=d.h); table = pd.crosstab(d.z, d.x)",
    44: "table_of('grade'); order = [0, 1, 2, 3]",
    45: """
table_of(a=np.where(d.g % 2, "yes", "no"), y=d.grouped + d.g % 5 * (t - 4) / 4)
def growth(d):
    return smf.mixedlm("y ~ t * a", d, groups="g", re_formula="~t").fit()
fit = sb.lmm("y ~ t * a + (t | g)", d) if ours else growth(d)
""",
    46: "data = d[['y', 'x']].assign(x=d.x.mask(d.u > 1)); np.random.seed(0)",
}
