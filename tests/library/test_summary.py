"""The text of a lethal dose, which must agree between a summary, a comparison and a figure."""

import re
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from evidencelab import bioassay
from evidencelab.bioassay import FLAT, DoseResponse
from tests.helpers.fits import fit_weak_prior, get_figure_text, get_summary_text, read_example

DOUBLING_DOSES = [1, 2, 4, 8, 16, 32]
EXTENDED_DOSES, PLATEAU_COUNTS = [*DOUBLING_DOSES, 64, 128], [1, 9, 40, 71, 79, 80, 80, 80]
WARNING_CASES = [
    (EXTENDED_DOSES, 100, PLATEAU_COUNTS, "The counts alone put the LD50 below 8"),
    ([1, 2, 4, 8], 5, [0, 0, 0, 0], "The curve gives no LD50: no subject"),
    ([1, 2, 4, 8], 10, [4, 5, 4, 5], "too weak to estimate the LD50: the slope's sign is in doubt"),
    ([1, 2, 4, 8], 500, [5, 15, 50, 120], "By extrapolation"),
    ([1, 2, 4, 8], 200, [10, 120, 100, 190], "overdispersion or the curve's shape"),
    ([0, 1, 2, 4], 20, [1, 0, 0, 20], "prior sets the slope"),
    ([0.001, 8, 9, 10], 40, [0, 2, 20, 38], "prior and the data conflict"),
    ([0, 1, 4, 8], 100, [12, 10, 2, 0], "no lethal dose at all"),
    ([1, 1, 8, 8], 100, [2, 20, 80, 98], "By quasi-likelihood"),
    ([0, 0, 1, 2], 100, [0, 0, 90, 30], "the curve fits badly at zero dose"),
]


def fit_counts(dose, n, y):
    return fit_weak_prior(DoseResponse(dose=dose, n=[n] * len(y), y=y))


@pytest.mark.parametrize(
    ("dose", "n", "y", "level", "expected"),
    [
        (DOUBLING_DOSES, 100, [13, 24, 43, 67, 89, 99], 0.99, "above 32"),
        (DOUBLING_DOSES, 100, [13, 24, 43, 67, 89, 99], 0.01, "below 1"),
        (DOUBLING_DOSES, 20, [0, 2, 6, 10, 12, 16], 0.9, "above 32 (28.6 to above 32)"),
        ([1, 2, 4], 5, [1, 3, 5], 0.5, "1.60 (below 1 to 2.48)"),
        ([1, 2, 4, 8], 5, [0, 0, 5, 5], 0.5, "2.83 (2.14 to 3.74)"),
        ([1, 2, 4, 8], 5, [5, 5, 0, 0], 0.5, "2.83 (2.14 to 3.74); y falls"),
        ([1, 2, 4, 8], 10, [10, 10, 8, 6], 0.5, "above 8 (6.1 to above 8); y falls"),
        (
            DOUBLING_DOSES,
            100,
            [3, 5, 16, 33, 98, 99],
            0.5,
            "4.8 to 16.0, widened to allow for the counts'",
        ),
        (
            EXTENDED_DOSES,
            100,
            PLATEAU_COUNTS,
            0.5,
            "3.2 to 18.7 (the counts contradict the median)",
        ),
        (
            EXTENDED_DOSES,
            100,
            PLATEAU_COUNTS,
            0.9,
            "27 to above 128 (the counts contradict the median)",
        ),
        ([1, 2, 4, 8, 16], 20, [0, 1, 0, 1, 0], 0.5, "under 50% at every dose, so above 16 if"),
        ([1, 2, 4, 8], 20, [17, 19, 18, 19], 0.5, "over 50% at every dose, so below 1 if"),
        ([5], 20, [19], 0.5, "over 50% at every dose, so below 5 if the response rises with dose"),
        ([0, 1, 2, 4], 50, [30, 30, 30, 30], 0.5, "over 30% at every dose, so above 4 if"),
        ([1, 2, 4], 10, [9, 7, 4], 0.5, "3.23 (2.08 to above 4); y falls as the dose rises"),
    ],
)
def test_lethal_dose_text_is_censored_to_tested_doses(dose, n, y, level, expected):
    fit = fit_counts(dose, n, y)
    first_line = fit.summary(level).splitlines()[0]
    assert f"as dose: {expected}" in first_line.replace("95% posterior interval ", "")
    assert expected in str(bioassay.compare({"one": fit}, level=level))
    assert expected in get_figure_text(fit, level)


def test_extrapolated_dose_is_reported_in_a_note():
    fit = fit_counts(DOUBLING_DOSES, 100, [13, 24, 43, 67, 89, 99])
    low, median, high = fit.lethal_dose(0.99)
    assert 32 < low < median < high < np.inf
    assert (
        f"By extrapolation beyond the doses tested, the curve gives {median:.0f} ("
        in get_summary_text(fit, 0.99)
    )


@settings(max_examples=30)
@given(
    count_quantiles=st.lists(st.floats(0.01, 0.99), min_size=2, max_size=5),
    n=st.sampled_from([5, 20, 200]),
    intercept=st.floats(-5, 5),
    slope=st.sampled_from([1, 4, 20]),
    level=st.sampled_from([0.1, 0.5, 0.99]),
)
def test_first_line_does_not_extrapolate(count_quantiles, n, intercept, slope, level):
    dose = 10 * 3.0 ** np.arange(len(count_quantiles))
    p = special.expit(intercept + slope * np.linspace(-1, 1, len(dose)))
    summary = fit_counts(dose, n, stats.binom.ppf(count_quantiles, n, p)).summary(level)
    _, _, dose_text = summary.splitlines()[0].partition(" as dose: ")
    doses = re.findall(r"\d[\d.]*", re.sub(r"[\d.]+%", "", dose_text))
    assert doses or "too weak" in summary
    assert all(dose[0] <= float(text) <= dose[-1] for text in doses)


def test_most_small_tables_with_a_trend_have_an_estimate():
    tables = np.array(list(product(range(6), repeat=3)))
    probabilities = stats.binom.pmf(tables, 5, [0.15, 0.5, 0.85]).prod(axis=1)
    has_estimate = [
        get_summary_text(fit_counts([1, 3, 9], 5, y)).startswith("LD50")
        for y in tables[probabilities > 1e-3]
    ]
    assert probabilities[probabilities > 1e-3] @ has_estimate > 0.85


@pytest.mark.parametrize(("dose", "n", "y", "phrase"), WARNING_CASES)
def test_warning_appears_in_summary_comparison_and_figure(dose, n, y, phrase):
    fit = fit_counts(dose, n, y)
    fits = {1: fit, 2: fit_weak_prior(read_example("budworm_male"))}
    assert phrase in get_summary_text(fit)
    assert phrase in " ".join(str(bioassay.compare(fits)).split())
    assert phrase in get_figure_text(fit)


def test_groups_may_be_named_by_integers():
    fits = {
        20: fit_counts(DOUBLING_DOSES, 20, [1, 4, 9, 13, 18, 20]),
        0: fit_weak_prior(read_example("budworm_male")),
    }
    assert "ratio to 0" in str(bioassay.compare(fits, reference=0))
    assert get_figure_text(fits).startswith("20: 4.7 (")


def test_ratio_of_extrapolated_doses_is_labelled():
    fits = {
        "low": fit_counts([1, 2, 4], 200, [3, 10, 40]),
        "high": fit_counts([1, 2, 4], 20, [2, 9, 18]),
    }
    assert "by extrapolation, 0." in str(bioassay.compare(fits))


def test_summary_reports_slope_and_chi_square():
    """Bliss's beetles have a chi-square of 10.03 in Dobson's and Agresti's textbooks."""
    summary = get_summary_text(bioassay.fit(read_example("bliss_beetles"), FLAT, heterogeneity=1))
    assert "34.5 (95% posterior interval 29.1 to 40.6)" in summary
    assert "χ² = 10.03 on 6 degrees of freedom" in summary and "χ²/ν = 1.67" in summary


def test_summary_of_published_tables():
    assert get_summary_text(fit_weak_prior(read_example("selenium"))).startswith(
        "LD50 as dose: 180 to above 500 "
    )
    assert "- " not in str(bioassay.fit(read_example("budworm_male"), FLAT))
    assert get_summary_text(bioassay.fit(read_example("finney71"), FLAT)).startswith(
        "LD50 as dose: 4.83 (95% posterior interval 4.35 to 5.34) as log10 dose: 0.684"
    )


def test_a_falling_curves_doses_are_named_for_their_effect():
    survivors = fit_counts([1, 2, 4, 8], 50, [47, 35, 15, 3])
    assert "LC90 as dose" in survivors.summary(level=0.1, name="LC")
    with pytest.raises(ValueError, match="gives the LC10 here"):
        survivors.summary(level=0.9, name="LC90")


@pytest.mark.parametrize(
    ("y", "side"), [([0, 0], "above"), ([0, 9], "below"), ([9, 0], "below"), ([9, 9], "above")]
)
def test_control_rate_determines_direction_of_bound(y, side):
    assert (
        get_summary_text(fit_counts([0, 1, 2], 9, [y[0], y[1], y[1]]))
        .partition(", so ")[2]
        .startswith(side)
    )


@pytest.mark.parametrize("dose", [DOUBLING_DOSES, [0, *DOUBLING_DOSES[:-1]]])
@pytest.mark.parametrize("n", [2, 10, 20, 100])
def test_first_line_reports_falling_curve(dose, n):
    assert "falls" in fit_counts(dose, n, [2, 2, 2, 1, 0, 0]).summary().splitlines()[0]


@pytest.mark.parametrize(("rate", "expected"), [(0.04, "above 16"), (0.96, "below 1")])
def test_constant_extreme_rate_gives_dose_outside_tested_range(rate, expected):
    for y in np.random.default_rng(0).binomial(20, rate, (60, 5)):
        first_line = fit_counts(DOUBLING_DOSES[:5], 20, y).summary().splitlines()[0]
        assert expected in first_line or "y falls as the dose rises" in first_line


@pytest.mark.parametrize("y", [[2, 2, 2, 1, 0, 0], [19, 19, 17, 18, 16, 15], [20, 18, 12, 6, 2, 0]])
def test_a_falling_curve_has_one_name_in_its_first_line_and_its_notes(y):
    summary = fit_counts(DOUBLING_DOSES, 20, y).summary(0.1)
    assert summary.startswith("LD90") == ("The curve falls" in summary)


def test_bracket_does_not_widen_true_logistic_curve():
    p = special.expit(4 * (np.log10(DOUBLING_DOSES) - 0.75))
    for y in np.random.default_rng(0).binomial(20, p, (40, 6)):
        assert "counts' bracket" not in get_summary_text(fit_counts(DOUBLING_DOSES, 20, y))


def test_a_bracket_with_no_curve_has_no_ratio():
    fits = {
        "lab": fit_weak_prior(read_example("budworm_male")),
        "wild": fit_counts(DOUBLING_DOSES, 20, [0] * 6),
    }
    for reference in fits:
        comparison = bioassay.compare(fits, reference)
        assert "above 32" in str(comparison) and set(comparison.ratios.values()) == {None}
