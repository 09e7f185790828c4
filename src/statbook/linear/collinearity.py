"""How much the overlap between predictors costs in precision."""

import numpy as np
import pandas as pd

from statbook.core.checks import Array
from statbook.linear.sandwich import model_based
from statbook.results.model import LeastSquaresModel


def vif(fit: LeastSquaresModel) -> pd.DataFrame:
    """The variance inflation factor of each term, 1 / (1 − Rⱼ²).

    Rⱼ² comes from regressing column j on the others, with the fit's weights. A term of several
    columns, such as a factor, gets the generalised VIF: the determinant of its coefficients'
    covariance, over what that would be if the term were uncorrelated with the rest.

    Parameters
    ----------
    fit : a fitted regression with an intercept

    Returns
    -------
    DataFrame
        A row per term: `vif`, its number of columns `df`, and `se_factor` = vif^(1/(2 df)),
        which is on the scale of a standard error and so compares terms of different sizes.

    Notes
    -----
    If a term also appears in an interaction or a power, its VIF depends on centring and coding.

    References
    ----------
    Fox and Monette (1992), *Journal of the American Statistical Association* 87, 178–183.

    Examples
    --------
    >>> import statbook as sb
    >>> data = {"y": [1, 3, 2, 6, 5], "a": [1, 2, 3, 4, 5], "b": [2, 1, 4, 3, 5]}
    >>> sb.vif(sb.ols("y ~ a + b", data)).round(2)
        vif  df  se_factor
    a  2.78   1       1.67
    b  2.78   1       1.67
    """
    fit = model_based(fit, "vif")
    terms = {str(term): list(at) for term, at in fit.design.spec.term_indices.items() if at}
    if terms.pop("1", None) is None:
        raise ValueError("A VIF compares centred predictors, so the model needs an intercept.")
    if not terms:
        raise ValueError("The model has no predictors.")

    X, weights, root = fit.design.X, fit.working_weights, fit.root
    centred = X - weights @ X / weights.sum()
    centred *= np.sqrt(weights)[:, None]
    # Alone, a term's coefficients would have covariance σ² (CᵀC)⁻¹, for its centred columns C.
    logs = [_log_volume(root[at].T) + _log_volume(centred[:, at]) for at in terms.values()]
    inflation, df = np.exp(logs), np.array([len(at) for at in terms.values()])
    columns = {"vif": inflation, "df": df, "se_factor": inflation ** (0.5 / df)}
    return pd.DataFrame(columns, pd.Index(tuple(terms)))


def _log_volume(columns: Array) -> float:
    """log det(AᵀA). QR keeps the digits that forming AᵀA would lose."""
    return float(2 * np.log(np.abs(np.diagonal(np.linalg.qr(columns, mode="r")))).sum())
