"""`means.analyse`: Welch's interval, the Bayes factor, the verdict and the printout."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from evidencelab import means
from tests.helpers import reference

SUMMARY_KEYS = (
    "mean_treated",
    "sd_treated",
    "n_treated",
    "mean_control",
    "sd_control",
    "n_control",
)


def analyse_summary(*summary, **options):
    return means.analyse(**dict(zip(SUMMARY_KEYS, summary, strict=True)), **options)


@pytest.mark.parametrize("case", reference.MEANS, ids=lambda case: case["n_treated"])
def test_result_matches_reference(case):
    result = analyse_summary(*(case[name] for name in SUMMARY_KEYS), margin=case["margin"])
    assert result.log_bf10 == pytest.approx(case["log_bf10"], abs=1e-4)
    assert result.difference == pytest.approx(case["difference"], abs=1e-5)
    assert result.prob_negligible == pytest.approx(case["prob_negligible"], abs=1e-6)


def test_bayes_factor_matches_steiner():
    result = analyse_summary(8.516, 3.6, 538, 8.683, 3.6, 560)
    assert np.exp(-result.log_bf10) == pytest.approx(11.049, 1e-4)


@settings(max_examples=8)
@given(
    sizes=st.tuples(st.integers(2, 39), st.integers(2, 39)),
    difference=st.floats(-1.5, 1.5),
    sd_treated=st.floats(0.3, 3),
    scale=st.floats(0.2, 2),
)
def test_result_matches_welch_test_and_noncentral_t(sizes, difference, sd_treated, scale):
    n = np.array(sizes)
    z_treated, z_control = (stats.zscore(np.arange(size), ddof=1) for size in sizes)
    welch = stats.ttest_ind(difference + sd_treated * z_treated, z_control, equal_var=False)
    result = analyse_summary(difference, sd_treated, sizes[0], 0, 1, sizes[1], effect_scale=scale)
    assert result.difference[::2] == pytest.approx(tuple(welch.confidence_interval()))
    effects = np.linspace(-10, 10, 4001)
    likelihood = stats.nct.pdf(welch.statistic, welch.df, effects * np.sqrt(n.prod() / n.sum()))
    with_effect = integrate.trapezoid(likelihood * stats.cauchy.pdf(effects, 0, scale), effects)
    expected = np.log(with_effect) - stats.t.logpdf(welch.statistic, welch.df)
    assert result.log_bf10 == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("unit", [1e-20, -1, 1e20])
def test_evidence_is_invariant_to_units_and_sign(unit):
    size = abs(unit)
    unscaled = analyse_summary(13.6, 9.8, 32, 17.1, 8, 33, margin=2)
    scaled = analyse_summary(
        13.6 * unit, 9.8 * size, 32, 17.1 * unit, 8 * size, 33, margin=2 * size
    )
    assert scaled.log_bf10 == pytest.approx(unscaled.log_bf10)
    assert scaled.prob_negligible == pytest.approx(unscaled.prob_negligible)


@pytest.mark.parametrize("n", [2, 1000, 10**9])
@pytest.mark.parametrize("scale", [1e-4, 100])
def test_log_bf10_increases_with_difference_at_extreme_arguments(n, scale):
    log_bfs = [
        analyse_summary(difference, 1, n, 0, 1, n, effect_scale=scale).log_bf10
        for difference in (0, 1, 1e6)
    ]
    assert log_bfs[0] < 1e-5 and log_bfs[0] < log_bfs[1] < log_bfs[2] < np.inf


@pytest.mark.parametrize(
    ("difference", "n", "margin", "verdict"),
    [
        (0, 40, 0.2, "inconclusive"),  # though its Bayes factor is 4 to 1 for no effect
        (0, 40, 0.5, "evidence of no effect"),
        (0.02, 1000, 0.2, "evidence of no effect"),
        (0.02, 1000, None, "no clear direction"),
        (0.02, 1000, 0.1, "inconclusive"),
        (0.003, 10**6, None, "evidence of a higher mean"),
        (-0.5, 100, 5, "evidence of a lower mean"),
    ],
)
def test_verdict_depends_on_interval_and_not_effect_scale(difference, n, margin, verdict):
    for scale in (0.01, 10):
        result = analyse_summary(difference, 1, n, 0, 1, n, margin=margin, effect_scale=scale)
        assert result.verdict == verdict
        assert str(result).startswith(f"Verdict: {verdict}")


def test_verdict_without_margin_gives_direction_only():
    result = analyse_summary(
        80, 400, 2000, 100, 400, 2000
    )  # a 20% reduction in costs with a large sd
    assert result.verdict == "no clear direction" and "Bayes" not in str(result)
    first_line, hint, *_ = str(result).splitlines()
    assert first_line.endswith("a mean from 45 lower to 5 higher") and "margin=" in hint
    assert result.margin is None and result.prob_negligible is None
    with pytest.raises(ValueError, match="verdict_margin requires margin="):
        _ = result.verdict_margin
    assert analyse_summary(80, 400, 2000, 100, 400, 2000, margin=15).verdict_margin == 15
    explicit = analyse_summary(80, 400, 2000, 100, 400, 2000, effect_scale=result.effect_scale)
    assert explicit.log_bf10 == result.log_bf10 and "effect_scale=0.707" in str(explicit)


@pytest.mark.parametrize(
    ("treated", "margin", "size", "ruled_out"),
    [
        (13.6, 2, "not settled", "higher by the margin of 2, but not one that much lower"),
        (20.6, 2, "not settled", "lower by the margin of 2, but not one that much higher"),
        (13.6, 0.5, "not settled", "neither side of the margin of 0.5"),
        (13.6, 10, "no effect large enough", "lower or higher by the margin of 10"),
        (7.1, 2, "large enough to matter", "higher by the margin of 2, but"),
        (7.1, 20, "too small to matter", "lower or higher by the margin of 20"),
        (7.1, 10, "size is not settled", "higher by the margin of 10, but"),
    ],
)
def test_first_line_names_excluded_side_of_margin(treated, margin, size, ruled_out):
    first_line = str(analyse_summary(treated, 9.8, 32, 17.1, 8, 33, margin=margin)).splitlines()[0]
    assert size in first_line and ruled_out in first_line and "benefit" not in first_line


@pytest.mark.parametrize("estimate_sd", [1e-3, 0.3, 1e4])
def test_normal_prior_shrinks_estimate(estimate_sd):
    result = analyse_summary(0.5, 10, 5000, 0, 10, 5000, estimate_sd=estimate_sd, margin=0.2)
    data_weight = estimate_sd**2 / (estimate_sd**2 + 0.2**2)
    posterior = stats.norm(0.5 * data_weight, 0.2 * data_weight**0.5)
    expected = posterior.ppf([0.025, 0.5, 0.975])
    assert result.difference == pytest.approx(expected, abs=0.002 * np.ptp(expected))
    assert result.prob_negligible == pytest.approx(np.ptp(posterior.cdf([-0.2, 0.2])), abs=2e-4)


def test_posterior_resolves_narrow_mode_under_prior_data_conflict():
    result = analyse_summary(50, 1, 10**9, 0, 2, 10**9, estimate_sd=1e-4)
    x, likelihood = np.linspace(0.29, 0.3, 100_001), stats.t(25e9 / 17, 50, 5e-9**0.5)
    log_density = likelihood.logpdf(x) + stats.norm.logpdf(x, scale=1e-4)
    cumulative_mass = np.exp(log_density - log_density.max()).cumsum()
    expected = np.interp([0.025, 0.5, 0.975], cumulative_mass / cumulative_mass[-1], x)
    assert result.difference == pytest.approx(expected, abs=0.002 * np.ptp(expected))


@pytest.mark.parametrize(
    ("summary", "options", "message"),
    [
        ((1, 1, 1, 0, 1, 9), {}, "n_treated must be .*, got 1"),
        ((1, 1, 9, 0, 1, 9.5), {}, "n_control must be .*, got 9.5"),
        ((1, -1, 9, 0, 1, 9), {}, "sd_treated must be .*, got -1"),
        ((1, 0, 9, 0, 0, 9), {}, "sd_treated or sd_control must be .*, got 0 and 0"),
        ((np.nan, 1, 9, 0, 1, 9), {}, "mean_treated must be .*, got nan"),
        ((1, 1, 9, "0", 1, 9), {}, "mean_control must be .*, got '0'"),
        ((1, 1, 9, 0, 1, 9), {"margin": -1}, "margin must be .*, got -1"),
        ((1, 1, 9, 0, 1, 9), {"effect_scale": 0}, "effect_scale must be .*, got 0"),
    ],
)
def test_invalid_argument_raises_value_error(summary, options, message):
    with pytest.raises(ValueError, match=message):
        analyse_summary(*summary, **options)


@pytest.mark.parametrize(("sd", "n", "has_note"), [(1, 9, True), (0, 50, True), (1, 10, False)])
def test_small_or_constant_arm_adds_note(sd, n, has_note):
    result = analyse_summary(1, sd, n, 0, 1, 100)
    assert ("too sure" in " ".join(str(result).split())) == has_note


@pytest.mark.parametrize(
    ("sizes", "false_positive_rate"), [((15, 150), 0.12), ((50, 500), 0.09), ((15, 15), 0.03)]
)
def test_false_positive_rate_under_skew_matches_docs(sizes, false_positive_rate):
    rng = np.random.default_rng(0)
    arms = [rng.lognormal(size=(n, 20_000)) for n in sizes]
    is_false_positive = stats.ttest_ind(*arms, equal_var=False).pvalue < 0.05
    assert is_false_positive.mean() == pytest.approx(false_positive_rate, abs=0.01)
    for trial in range(50):
        summary = []
        for arm in arms:
            summary += [arm[:, trial].mean(), arm[:, trial].std(ddof=1), len(arm)]
        assert (analyse_summary(*summary).verdict != "no clear direction") == is_false_positive[
            trial
        ]
