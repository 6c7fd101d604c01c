"""Comparing lethal doses between groups: `bioassay.dose_ratio` and `bioassay.compare`."""

import numpy as np
import pytest

from evidencelab import bioassay, tables


def fit_weak_prior(data):
    return bioassay.fit(data, bioassay.weak_prior(data))


@pytest.fixture(scope="module")
def budworms():
    groups = bioassay.read_groups(tables.example("budworms"))
    return {name: fit_weak_prior(data) for name, data in groups.items()}


def test_ratio_matches_brute_force_convolution(budworms):
    levels = (np.arange(300) + 0.5) / 300
    female, male = (budworms[sex].log_lethal_dose(0.9, levels) for sex in ("female", "male"))
    expected = 10 ** np.quantile(np.subtract.outer(female, male), [0.025, 0.5, 0.975])
    ratio = bioassay.dose_ratio(budworms["female"], budworms["male"], level=0.9)
    assert ratio == pytest.approx(expected, rel=0.01)


def test_ratio_is_base_invariant_and_inverts_when_swapped(budworms):
    female, male = budworms["female"], budworms["male"]
    ratio = bioassay.dose_ratio(female, male)
    data = male.data
    in_logs = bioassay.DoseResponse(log_dose=np.log2(data.dose), n=data.n, y=data.y, base=2)
    assert bioassay.dose_ratio(female, fit_weak_prior(in_logs)) == pytest.approx(ratio, rel=0.005)
    assert bioassay.dose_ratio(male, female) == pytest.approx(1 / ratio[::-1], rel=0.005)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"log_dose": [0, 1, 2], "y": [2, 9, 18]}, "base"),
        ({"dose": [1, 2, 4], "y": [2, 9, 18], "unit": "mg"}, "one unit"),
        ({"dose": [1, 2, 4], "y": [18, 9, 2]}, "one falls"),
        ({"dose": [1, 2, 4], "y": [0, 0, 0]}, "no lethal dose"),
    ],
)
def test_incomparable_fits_raise(budworms, keywords, message):
    other = fit_weak_prior(bioassay.DoseResponse(n=[20] * 3, **keywords))
    with pytest.raises(ValueError, match=message):
        bioassay.dose_ratio(other, budworms["male"], level=0.9)


def test_compare_reports_doses_and_ratios(budworms):
    no_deaths = fit_weak_prior(bioassay.DoseResponse(dose=[1, 2], n=[9, 9], y=[0, 0]))
    table = bioassay.compare({**budworms, "no_deaths": no_deaths}, reference="female", name="LC")
    # MASS's dose.p gives the males 2.23 as log2 dose, and the females 3.30.
    assert np.log2([table.doses[sex][1] for sex in budworms]) == pytest.approx(
        [2.23, 3.3], abs=0.02
    )
    assert table.ratios["male"] == pytest.approx(bioassay.dose_ratio(*budworms.values()))
    assert table.ratios["female"] is table.ratios["no_deaths"] is table.doses["no_deaths"] is None
    assert all(text in str(table) for text in ("budworms.csv", "LC50", "ratio to female"))
