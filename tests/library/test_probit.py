"""The probit link, alone and with a background rate or runs."""

import pickle

import numpy as np
import pytest
from scipy import special, stats

from evidencelab import bioassay
from evidencelab.bioassay import FLAT, DoseResponse, weak_prior
from tests.helpers import reference
from tests.helpers.fits import get_summary_text, read_example

QUANTILES = np.array([0.025, 0.5, 0.975])


@pytest.mark.parametrize("case", reference.PROBIT, ids=lambda case: case["table"])
def test_probit_posterior_matches_reference(case):
    fit = bioassay.fit(read_example(case["table"]), FLAT, link="probit")
    results = {"ld50": fit.log_lethal_dose(), "ld99": fit.log_lethal_dose(0.99)}
    results["slope"] = fit.grid.quantiles(lambda alpha, beta: beta, QUANTILES)
    for name, result in results.items():
        assert result == pytest.approx(case[name], abs=0.001 * np.ptp(case[name]))


def test_the_summary_has_finneys_published_ld50():
    summary = get_summary_text(bioassay.fit(read_example("finney71"), FLAT, link="probit"))
    assert summary.startswith("LD50 as dose: 4.85 (")
    assert "Probit curve" in summary and "slope, in probits" in summary


def test_the_log_likelihood_is_accurate_in_both_tails():
    data, alpha = read_example("bda3"), np.array([-50, -3, 0.5, 50])
    z = alpha[:, None] + 4 * data.log_dose
    expected = stats.norm.logcdf(z) @ data.y + stats.norm.logsf(z) @ (data.n - data.y)
    assert bioassay.log_likelihood(alpha, 4, data, link="probit") == pytest.approx(expected)


@pytest.mark.parametrize("run", [None, list("aaaabbbb")], ids=["one curve", "runs"])
def test_a_background_matches_importance_sampling(run):
    data = DoseResponse(dose=[0, 1, 3, 9] * 2, n=[8] * 8, y=[1, 2, 4, 8, 0, 1, 6, 7], run=run)
    fit = bioassay.fit(data, weak_prior(data), heterogeneity=1, link="probit")
    rng, size = np.random.default_rng(0), 400_000
    ld50, beta = rng.uniform(-0.6, 1.6, size), rng.exponential(4, size)
    curve = np.repeat([0, 1 if run else 0], 4)
    shifts = bool(run) * rng.exponential(0.1, size) * rng.normal(size=(2, size))
    rates = rng.beta(0.25, 5, (2, size))[curve]
    q = special.ndtr(beta * (data.log_dose[:, None] - ld50 - shifts[curve]))
    p, n, y = rates + (1 - rates) * q, data.n[:, None], data.y[:, None]
    logs = np.sum(special.xlogy(y, p) + special.xlog1py(n - y, -p), axis=0)
    logs += fit.prior.logpdf(np.column_stack([-beta * ld50, beta])) + np.log(beta) + beta / 4
    weights = special.softmax(logs)
    cumulative = [weights @ (ld50 < end) for end in fit.log_lethal_dose()]
    standard_error = np.sqrt(QUANTILES * (1 - QUANTILES) * (weights @ weights))
    assert standard_error.max() < 0.01 and np.all(
        np.abs(cumulative - QUANTILES) < 3 * standard_error
    )
    assert fit.curves([-np.inf, 5]).mean(axis=0) == pytest.approx([0.05, 1], abs=0.04)


def test_a_ratio_uses_each_fits_own_link():
    data = read_example("menarche")
    data = DoseResponse(log_dose=data.log_dose, n=data.n, y=data.y, base=10)
    probit, logit = (bioassay.fit(data, FLAT, link=link) for link in ("probit", "logit"))
    expected = probit.lethal_dose(0.99)[1] / logit.lethal_dose(0.99)[1]
    assert bioassay.dose_ratio(probit, logit, 0.99)[1] == pytest.approx(expected, rel=0.01)


def test_a_fit_and_a_comparison_can_be_pickled():
    data = read_example("temephos")
    fit = bioassay.fit(data, weak_prior(data), link="probit")
    for result in (fit, bioassay.compare({"a": fit, "b": fit}, level=0.95)):
        assert str(result) == str(pickle.loads(pickle.dumps(result)))
