import numpy as np
import statsmodels.formula.api as smf
from statsmodels.miscmodels.ordinal_model import OrderedModel

import statbook as sb
from benchmarks.data import MODEL, TERMS, predictors
from benchmarks.timing import InR, Job, timed

RTOL = 5e-3  # the peers' optimisers stop early


@timed("`ordinal`", 200, 50_000)
def ordinal(rng, n):
    data, eta = predictors(rng, n)
    data["y"] = np.digitize(eta + rng.logistic(size=n), [-1, 0, 1])

    def in_statsmodels():
        model = OrderedModel.from_formula(MODEL, data, distr="logit")
        return model.fit(method="lbfgs", pgtol=1e-7, factr=10, disp=False).params[list("abc")]

    peer = InR(f"tail(coef(clm(ordered(y) ~ {TERMS}, data = d)), 3)", data, "library(ordinal)")
    peers = {"statsmodels": in_statsmodels, "ordinal": peer}
    return Job(lambda: sb.ordinal(MODEL, data).slopes.iloc[-3:], peers, RTOL)


@timed("`multinomial`", 200, 50_000)
def multinomial(rng, n):
    data, eta = predictors(rng, n)
    data["y"] = (np.outer(eta, [0, 0.5, -0.5, 1]) + rng.gumbel(size=(n, 4))).argmax(axis=1)

    def in_statsmodels():
        return smf.mnlogit(MODEL, data).fit(disp=False).params.iloc[-3:, -1]

    call = f"tail(coef(multinom({MODEL}, d, Hess = TRUE, trace = FALSE))[3, ], 3)"
    peers = {"statsmodels": in_statsmodels, "nnet": InR(call, data, "library(nnet)")}
    return Job(lambda: sb.multinomial(MODEL, data).coef.iloc[-3:], peers, RTOL)
