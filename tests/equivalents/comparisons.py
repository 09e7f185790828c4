"""The rows whose two results cannot be compared as they stand.

In an expression, {0} is the first piece of code in the table's cell, and {1} the second.
"""

from typing import NamedTuple


class Comparison(NamedTuple):
    ours: str | None = "{0}"
    """None if the calls do different things, so that theirs is only run."""
    theirs: str | None = "{0}"
    """None if the cell describes a method, and has no call to run."""
    within: float = 1e-5
    """A share of the largest number compared."""


ITERATED = 1e-3
"""Where statsmodels stops its search, or takes derivatives numerically."""
SIMULATED = 0.05
DESCRIBED = Comparison(None, None)


def curve(ours, theirs):
    """Both cells are terms for a formula."""
    return Comparison(f"sb.ols({ours!r}, d).fitted", f"smf.ols({theirs!r}, d).fit().fittedvalues")


INTERVAL = "{0}.confidence_interval()"
ANOVA = "{0}.table()[['sum_sq', 'df', 'statistic', 'p_value']][:3]"
THEIR_ANOVA = "[['sum_sq', 'df', 'F', 'PR(>F)']][-4:-1]"
COEFFICIENTS = Comparison("{0}.coef", "{0}.params", ITERATED)
MIXED = Comparison(
    "[*(m := {0}).coef, m.sigma, m.loglik]", "[*(m := {0}).fe_params, m.scale**0.5, m.llf]"
)
ZERO_INFLATED = Comparison("[*(m := {0}).zero.coef, *m.count.coef]", "{0}.params[:4]", ITERATED)

COMPARISONS = {
    3: {
        "MSE of simulated estimates": Comparison("{0}.estimate"),
        "Gamma shape by moments": Comparison("{0}.estimate[0]", "{0}[0]", ITERATED),
    },
    4: {
        "Maximise a likelihood": Comparison(
            "(fit := {0}).estimate", "(fit := subclass({0})).params"
        ),
        "Standard errors": Comparison(within=ITERATED),
        "Profile interval": Comparison(
            "[fit.estimate['mean'] + z * fit.se['mean'] for z in (-1.96, 1.96)]", "{0}[0]", ITERATED
        ),
    },
    5: {"Size of each of two groups, for 80% power": Comparison(theirs="np.ceil({0})")},
    7: {"Wilson's interval for $k$ out of $n$": Comparison(None)},
    8: {"Invert a test": DESCRIBED},
    9: {
        "Bootstrap": Comparison(INTERVAL, "{0}.confidence_interval", 2 * SIMULATED),
        "Compare two quantiles": Comparison("{0}.estimate", "-{0}.params['group']", ITERATED),
        "Exact interval for a quantile": Comparison(INTERVAL),
    },
    10: dict.fromkeys(
        ["Pearson's correlation", "Spearman's correlation", "Kendall's tau"],
        Comparison("[(r := {0}).estimate, r.p_value]"),
    ),
    11: {"Intervals for coefficients": Comparison("{0}[['ci_low', 'ci_high']]")},
    12: dict.fromkeys(
        ["Interval for the mean response", "Prediction interval"],
        Comparison("{0}[['low', 'high']]"),
    ),
    13: {"Compare nested fits": Comparison(theirs="{0}.loc[1, ['F', 'Pr(>F)']]")},
    14: {"Variance inflation": Comparison("{0}.loc['x', 'vif']")},
    15: {
        "Centre, in a formula": Comparison("sb.ols('y ~ {0}', d)", "smf.ols('y ~ {0}', d).fit()"),
        "Plot a line for each level": Comparison(None),
        "Predictive margin": Comparison("{0}.estimate.iloc[1]"),
    },
    16: {
        "Type I table": Comparison(ANOVA, "{0}" + THEIR_ANOVA),
        "Type II table": Comparison(ANOVA, "{0}" + THEIR_ANOVA),
        "Type III table": Comparison(
            ANOVA, "[fit := fit_of('y ~ {1} * C(b, Sum)'), {0}][1]" + THEIR_ANOVA
        ),
    },
    17: {
        "Diagnostic plots": Comparison(None, "{0}, {1}"),
        "Leverage, studentised residuals and Cook's distance": Comparison(
            "[(i := {0}).leverage, i.studentised, i.cooks_distance]",
            "{0}[['hat_diag', 'student_resid', 'cooks_d']].T",
        ),
    },
    18: {"Breusch–Pagan test": Comparison(theirs="{0}[:2]"), "Estimated weights": DESCRIBED},
    19: {
        "Durbin–Watson test": Comparison("{0}.statistic"),
        "GEE, uncorrected": Comparison(within=ITERATED),
        "AR(1) errors": Comparison(
            "[*(m := {0}).coef, m.rho]", "[*(m := {0}).params, *m.model.rho]", 0.01
        ),
    },
    20: dict.fromkeys(
        ["Quantile regression", "Huber's loss", "Bisquare from a resistant start"], COEFFICIENTS
    ),
    21: {
        "Logs, in a formula": curve("{0}", "{0}"),
        "Groups, in a formula": curve("y ~ {0}", "y ~ {0}(x, [0, 3, 5, 9])"),
        "Polynomial, in a formula": curve("y ~ {0}", "y ~ {0}"),
        "Standardise, in a formula": Comparison(
            "sb.ols('y ~ {0}', d)", "smf.ols('y ~ {0}', d).fit()"
        ),
        "Box–Cox power": Comparison("{0} and sb.box_cox('y ~ 1', d).estimate", "{0}[1]", ITERATED),
    },
    22: {
        "Natural spline": curve("y ~ {0}", "y ~ {0}"),
        "B-splines": curve("y ~ {0}", "y ~ {0}"),
        "Penalised spline": Comparison(
            None, "{0}(y, X[:, :1], smoother={1}(x, df=[10], degree=[3]), alpha=1).fit()"
        ),
        "Smoothing spline": Comparison("{0}.fitted", "{0}(x)", ITERATED),
    },
    23: {
        # The chapter says that the joins are placed a little differently.
        "Fit a curve of 8 pieces": Comparison("{0}.fitted", "{0}.fittedvalues", 0.01),
        "Training MSE": Comparison(within=0.01),
        "Predict new rows": Comparison(within=0.01),
    },
    24: {"Holdout": Comparison(None)},
    25: {
        "AIC and BIC": Comparison("{0}.iloc[0][['aic', 'bic']]", "[{0} + 2, {1} + np.log(len(y))]"),
        "Adjusted R²": Comparison("{0}['adj_r2'].iloc[0]"),
    },
    26: dict.fromkeys(
        ["Ridge", "Lasso"],
        Comparison("{0}.coef[1:] * data[['x', 'z', 'u']].std(ddof=0)", "{0}.params", ITERATED),
    ),
    27: {
        "PCA": Comparison("abs({0}.loadings)", "abs({0}.loadings)"),
        "PCR": Comparison("{0}.fitted", "{0}.fittedvalues"),
    },
    28: {"The logit, and its inverse": Comparison(None, "{0}, {1}")},
    29: {"Compare nested GLMs, with φ = 1": Comparison("{0}.statistic")},
    30: {
        "Risks for new cases": Comparison("{0}['estimate']"),
        # statsmodels uses the observed information, and we and R the expected.
        "Probit regression": COEFFICIENTS,
        "Likelihood-ratio test of a term": Comparison("{0}.statistic"),
    },
    31: {
        "Pearson's $X^2$, with a row for each pattern": Comparison("{0}.statistic"),
        "Pearson residuals, likewise": Comparison("np.sort({0})", "np.sort({0})"),
        "Hosmer–Lemeshow test": Comparison(
            "[fit := of_people, {0}][1]",
            "{0}(np.c_[y, 1 - y], np.c_[(p := of_people.mu), 1 - p], sort_var=p, {2})",
        ),
    },
    32: {
        "Exact test of one table": Comparison("{0}.p_value", "{0}.pvalue"),
        "CMH test": Comparison(theirs="{1}(tables).{0}"),
        "Conditional logistic regression": Comparison(within=ITERATED),
    },
    33: {
        "Sandwich errors for a Poisson fit": Comparison(
            "{0} and sb.with_sandwich(fit, kind='HC0')"
        ),
        "Negative binomial regression": Comparison(
            "(fit := {0}).coef", "(fit := {0}).params[:2]", ITERATED
        ),
        "The negative binomial shape": Comparison(within=ITERATED),
    },
    34: {
        "Zero-inflated Poisson": ZERO_INFLATED,
        "Zero-inflated negative binomial": Comparison(
            "[*(fit := {0}).zero.coef, *fit.count.coef]", "(fit := {0}).params[:4]", ITERATED
        ),
        "Chance of a structural zero": Comparison(within=ITERATED),
        "Hurdle model": Comparison(None, "{0}, {1}"),
    },
    35: {
        "Random intercepts, by REML": MIXED,
        "Random slopes": MIXED,
        "A mixed model by ML": MIXED,
        "Predicted random effects": Comparison("{0}['g']", "list({0}.values())", ITERATED),
        "Compare two mixed models": Comparison("{0}.statistic", within=ITERATED),
    },
    37: {
        "Survival curve": Comparison("{0}.at(np.unique(t[d == 1]))", "{0}.surv_prob"),
    },
    38: {
        "Credible interval for a proportion": Comparison("{0}{1}"),
        "Regression with flat priors": Comparison("np.transpose({0}.credible_interval())"),
    },
    40: {
        "One-way analysis of variance": Comparison("[*(a := {0}).statistic, *a.p_value]"),
        "Tukey's intervals for all pairs": Comparison(
            "{0}.p_value", "{0}.pvalue[np.triu_indices(3, 1)]", ITERATED
        ),
    },
    43: {
        "Simulated p-value for a table": Comparison("{0}.simulated_p", "{0}.pvalue", 2 * SIMULATED),
    },
    44: {
        "Proportional odds": Comparison(
            "[*{0}.slopes, *fit.cutpoints]",
            "[{0}.params['x'], *fit.model.transform_threshold_params(fit.params)[1:-1]]",
            ITERATED,
        ),
        "Multinomial regression": Comparison("{0}.coef", "{0}.params.T"),
    },
    45: {
        "Growth curves that differ by `a`": Comparison(
            "np.sort({0}.coef)", "np.sort({0}.fe_params)", ITERATED
        ),
        "The gap at one time": Comparison(
            "abs({0}.estimate)",
            "abs(growth(d.assign(t=d.eval('{0}'))).params['a[T.yes]'])",
            ITERATED,
        ),
        "Each group's mean, to split a predictor": DESCRIBED,
        "Residuals and random effects": Comparison(
            "np.r_[{0}, np.ravel({1})]", "np.r_[{0}, *{1}.values()]", ITERATED
        ),
    },
    46: {
        "Impute, fit and pool": Comparison("{0}.coef", "{0}.params", SIMULATED),
        "Pooled intervals": Comparison("{0}[['ci_low', 'ci_high']]", within=SIMULATED),
        "Fraction of missing information": Comparison(None),
    },
}
