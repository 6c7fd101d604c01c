"""Properties of the lethal dose in a summary's first line."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from benchmarks.coverage import covers_true_dose, does_first_line_miss
from evidencelab import bioassay
from evidencelab.bioassay import FLAT, DoseResponse, weak_prior
from evidencelab.bioassay.lethal_dose import DoseEstimate, censor_log_doses, estimate_lethal_dose
from evidencelab.bioassay.report import format_lethal_dose
from tests.helpers import designs
from tests.helpers.fits import OVERDISPERSED_TABLE, fit_weak_prior, get_figure_text, read_example

SYMMETRIC_PRIOR = stats.multivariate_normal([0, 0], 100)


@st.composite
def draw_table_columns(draw):
    """Return the arguments of a DoseResponse, which may have controls and runs."""
    dose_count, run_count = draw(st.integers(2, 6)), draw(st.sampled_from([1, 1, 1, 2]))
    dose = 2.0 ** np.arange(dose_count)
    z = draw(st.floats(-3, 3)) + draw(st.floats(-6, 6)) * np.linspace(-1, 1, dose_count)
    if draw(st.booleans()):
        dose, z = np.append(0, dose), np.append(3 * np.sign(z[0] - z[-1]), z)
    row_count, n = len(dose) * run_count, draw(st.sampled_from([5, 20, 200]))
    noise = draw(st.lists(st.floats(-1.5, 1.5), min_size=row_count, max_size=row_count))
    return {
        "dose": np.tile(dose, run_count),
        "run": np.repeat(range(run_count), len(dose)),
        "n": np.full(row_count, n),
        "y": np.round(n * special.expit(np.tile(z, run_count) + noise)),
    }


given_fit_arguments = given(
    columns=draw_table_columns(),
    has_own_prior=st.booleans(),
    link=st.sampled_from(["logit", "probit"]),
    level=st.sampled_from([0.5, 0.02, 0.1, 0.99]),
)


@given_fit_arguments
def test_reported_interval_contains_posterior_and_is_symmetric(columns, has_own_prior, link, level):
    assert_contains_posterior_and_is_symmetric(columns, has_own_prior, link, level)


@pytest.mark.release
@settings(max_examples=175)
@given_fit_arguments
def test_reported_interval_on_many_tables(columns, has_own_prior, link, level):
    assert_contains_posterior_and_is_symmetric(columns, has_own_prior, link, level)


def assert_contains_posterior_and_is_symmetric(columns, has_own_prior, link, level):
    """Counting n - y instead of y must give the same dose at 1 - level."""
    tables = DoseResponse(**columns), DoseResponse(**columns | {"y": columns["n"] - columns["y"]})
    fit, mirror = (
        bioassay.fit(data, SYMMETRIC_PRIOR if has_own_prior else weak_prior(data), link=link)
        for data in tables
    )
    dose, mirrored = estimate_lethal_dose(fit, level), estimate_lethal_dose(mirror, 1 - level)
    assert type(dose) is type(mirrored)
    assert format_lethal_dose(fit, dose) in str(bioassay.compare({"one": fit}, level=level))
    if isinstance(dose, DoseEstimate):
        low, _, high = censor_log_doses(fit, fit.log_lethal_dose(level))
        assert dose.reported[0] <= low and high <= dose.reported[2]
        assert dose.falls != mirrored.falls
        assert dose.reported == pytest.approx(mirrored.reported, abs=0.005, nan_ok=True)
    elif dose:
        assert "nan" not in fit.summary(level) and dose.bracket.is_one_sided
        assert mirrored.bracket.rate == pytest.approx(1 - dose.bracket.rate)


def test_overdispersion_widens_to_exactly_the_interval_under_h():
    fit, estimated = (
        bioassay.fit(OVERDISPERSED_TABLE, FLAT, heterogeneity=h) for h in (None, "estimate")
    )
    low, _, high = estimated.log_lethal_dose()
    expected = [low, fit.log_lethal_dose()[1], high]
    assert estimate_lethal_dose(fit, 0.5).reported == pytest.approx(expected)
    first_line, second_line, *_ = fit.summary().splitlines()
    assert "posterior" not in first_line and "95% posterior interval" in second_line
    for text in (str(bioassay.compare({"one": fit})), get_figure_text(fit)):
        assert first_line.partition(": ")[2] in text and "The posterior median is" in text


@pytest.mark.parametrize(("level", "is_widened"), [(1 - 0.9, False), (0.9, False), (0.03, True)])
def test_other_link_widens_only_at_extreme_levels(level, is_widened):
    logit, probit = (
        bioassay.fit(read_example("menarche"), FLAT, link=k) for k in ("logit", "probit")
    )
    ends = np.array([logit.log_lethal_dose(level), probit.log_lethal_dose(level)])
    for fit, own in zip((logit, probit), ends, strict=True):
        expected = ends if is_widened else own
        reported = estimate_lethal_dose(fit, level).reported
        assert reported[::2] == pytest.approx([expected.min(), expected.max()], abs=1e-4)


def test_a_printed_ratio_is_widened_with_its_doses():
    fits = {
        h: {name: bioassay.fit(OVERDISPERSED_TABLE, FLAT, heterogeneity=h) for name in "ab"}
        for h in (None, 1, "estimate")
    }
    default, binomial, estimated = map(bioassay.compare, fits.values())
    low, _, high = estimated.ratios["b"]
    assert default.ratios["b"] == pytest.approx(binomial.ratios["b"])
    assert f"({low:.2f} to {high:.2f}), widened to allow for overdispersion" in str(default)


def test_reported_ld99_covers_true_probit_dose():
    rng, design = np.random.default_rng(0), designs.PROBIT_TRUTH
    fits = [fit_weak_prior(design.draw(rng)) for _ in range(60)]
    assert sum(not covers_true_dose(fit, design, 0.99) for fit in fits) > 15
    assert sum(does_first_line_miss(fit, design, 0.99) for fit in fits) <= 3
