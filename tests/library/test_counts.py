"""`counts.analyse`: one trial's posterior, Bayes factors, verdict and printout."""

import re

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import special, stats

from benchmarks.coverage import compute_false_negative_rate
from evidencelab import counts, tables
from tests.helpers import reference

COUNT_KEYS = ("events_treated", "n_treated", "events_control", "n_control")


def analyse_table(*table, **options):
    return counts.analyse(**dict(zip(COUNT_KEYS, table, strict=True)), **options)


@pytest.mark.parametrize("case", reference.COUNTS, ids=lambda case: case["trial"])
def test_log_bf10_matches_reference(case):
    for sd, log_bf10 in case["log_bf10"].items():
        result = analyse_table(*(case[name] for name in COUNT_KEYS), effect_sd=float(sd), mu_sd=1)
        assert result.log_bf10 == pytest.approx(log_bf10, abs=1e-3)


@pytest.mark.parametrize("case", reference.COUNTS_DEFAULT, ids=lambda case: case["n_treated"])
def test_default_result_matches_reference(case):
    result = analyse_table(*(case[name] for name in COUNT_KEYS), worthwhile=0.9)
    log_ratios = np.log(case["odds_ratio"])
    assert result.log_bf10 == pytest.approx(case["log_bf10"], abs=1e-3)
    assert np.log(result.odds_ratio) == pytest.approx(log_ratios, abs=0.005 * np.ptp(log_ratios))
    assert result.verdict == case["verdict"]
    for name, scale in (("risk_ratio", np.log), ("risk_difference", np.array)):
        if name in case:
            actual, expected = scale(getattr(result, name)), scale(case[name])
            assert actual == pytest.approx(expected, abs=0.01 * np.ptp(expected))


def test_example_tables_match_reference_counts():
    examples = (counts.read_table(tables.example(name)) for name in ("magnesium", "covid"))
    shipped = [table for example_table in examples for table in example_table.values()]
    assert shipped == [{name: case[name] for name in COUNT_KEYS} for case in reference.COUNTS]


@pytest.mark.parametrize(
    "table", [(0, 349, 0, 151), (0, 22, 5, 21), (9, 9, 9, 9), (30, 90, 45, 80)]
)
def test_result_matches_brute_force_grid(table):
    mu, psi = np.linspace(-9, 9, 361), np.arange(-7, 7, 0.005)[:, None] + 0.0025

    def integrate_over_mu(psi):
        treated = stats.binom.pmf(*table[:2], special.expit(mu + psi / 2))
        control = stats.binom.pmf(*table[2:], special.expit(mu - psi / 2))
        return (treated * control) @ stats.norm.pdf(mu)

    mass, psi = (
        integrate_over_mu(psi) / integrate_over_mu(0) * stats.norm.pdf(psi[:, 0]) * 0.005,
        psi[:, 0],
    )
    result = analyse_table(*table, worthwhile=np.exp(-0.2), mu_sd=1, estimate_sd=1)
    assert result.log_bf10 == pytest.approx(np.log(mass.sum()), abs=1e-4)
    assert result.log_bf_fewer == pytest.approx(np.log(2 * mass[psi < 0].sum()), abs=1e-3)
    assert result.log_bf_more == pytest.approx(np.log(2 * mass[psi > 0].sum()), abs=1e-3)
    mass /= mass.sum()
    assert result.prob_not_worthwhile == pytest.approx(mass[psi > -0.2].sum(), abs=1e-4)
    assert result.prob_fewer_events == pytest.approx(mass[psi < 0].sum(), abs=1e-4)
    quantiles = np.interp([0.025, 0.5, 0.975], mass.cumsum(), psi + 0.0025)
    assert np.log(result.odds_ratio) == pytest.approx(quantiles, abs=0.005 * np.ptp(quantiles))


def test_bayes_factors_quoted_on_departures_page():
    assert np.exp(analyse_table(2, 4, 3, 4, mu_sd=1).log_bf10) == pytest.approx(0.90865, abs=1e-5)
    assert np.exp(-analyse_table(0, 349, 0, 151).log_bf10) == pytest.approx(1.0, abs=0.05)
    assert round(np.exp(analyse_table(0, 1000, 0, 10_000, mu_sd=1).log_bf10)) == 6
    assert round(special.beta(1, 501) / (special.beta(1, 350) * special.beta(1, 152))) == 106


@pytest.mark.parametrize(
    "table", [(0, 1000, 0, 10_000), (0, 100, 10, 10_000), (1, 1000, 100, 10**5)]
)
def test_rare_events_in_unequal_arms_are_no_evidence_of_harm(table):
    result = analyse_table(*table)
    assert result.log_bf10 < 0.1
    assert result.odds_ratio[0] < 1 < result.odds_ratio[2]
    assert analyse_table(*table, mu_sd=1).log_bf10 > 1


@st.composite
def draw_arm(draw):
    n = draw(st.integers(1, 1000))
    return draw(st.sampled_from([0, n]) | st.integers(0, n)), n


@settings(max_examples=30)
@given(treated=draw_arm(), control=draw_arm())
def test_observed_interval_matches_scipy_fisher_interval(treated, control):
    events, n = np.transpose([treated, control])
    low, _, high = counts.Counts(events[0], n[0], events[1], n[1]).odds_ratio
    expected = stats.contingency.odds_ratio(np.c_[events, n - events]).confidence_interval()
    assert (low, high) == pytest.approx(tuple(expected), rel=1e-5)


def test_fisher_interval_matches_normal_approximation_for_large_n():
    actual = counts.Counts(4 * 10**8, 10**9, 5 * 10**8, 10**9).odds_ratio
    standard_error = np.sqrt(1 / 4e8 + 1 / 6e8 + 2 / 5e8)
    assert np.log(actual * 1.5) / standard_error == pytest.approx([-1.96, 0, 1.96], abs=1e-3)


@pytest.mark.parametrize(
    ("table", "phrase"),
    [
        ((8, 18198, 162, 18325), "odds ratio 0.0493 (95% confidence interval 0.0209 to 0.0995)"),
        ((0, 22, 1, 21), "odds ratio 0 (95% confidence interval 0 to 37.2)"),
        ((1, 21, 0, 22), "odds ratio infinity (95% confidence interval 0.0269 to infinity)"),
        ((0, 1000, 0, 10_000), "no odds ratio"),
        ((9, 9, 7, 7), "no odds ratio"),
        ((10**8, 10**9, 10**8, 10**9), "1.0000 (95% confidence interval 0.99971 to 1.0003)"),
    ],
)
def test_printout_shows_observed_odds_ratio_and_prior(table, phrase):
    printout = str(analyse_table(*table, effect_sd=0.5))
    assert phrase in printout
    assert "estimate_sd=2 and mu_sd=10" in printout


def test_bayes_factor_is_printed_only_with_effect_sd():
    assert "Bayes" not in str(analyse_table(482, 2104, 1110, 4321))
    assert "effect_sd=0.2: 4.4 to 1 for an" in str(
        analyse_table(482, 2104, 1110, 4321, effect_sd=0.2)
    )


@pytest.mark.parametrize(
    ("table", "verdict", "change_text"),
    [
        ((60, 100, 47, 100), "no clear direction", "from 3.5% lower to 2.9 times as high"),
        ((1, 40, 2, 36), "no clear direction", "from 95% lower to 4.3 times as high"),
        ((2216, 29011, 2103, 29039), "no clear direction", "from 0.4% lower to 13% higher"),
        ((5000, 50000, 5040, 50000), "no clear direction", "from 4.9% lower to 3.3% higher"),
        ((0, 1000, 12, 1000), "evidence of fewer events", "from 99.6% lower to 71% lower"),
    ],
)
def test_verdict_without_worthwhile_gives_direction_only(table, verdict, change_text):
    result, with_margin = analyse_table(*table), analyse_table(*table, worthwhile=0.9, effect_sd=1)
    first_line, hint, *other_lines = str(result).splitlines()
    assert result.verdict == verdict and verdict in first_line and first_line.endswith(change_text)
    assert "worthwhile=" in hint and not re.search(
        "benefit|worth|harm", "".join([first_line, *other_lines])
    )
    assert (result.worthwhile, with_margin.worthwhile) == (None, 0.9)
    for name in ("effect_sd", "prob_fewer_events", "log_bf10"):
        assert getattr(result, name) == getattr(with_margin, name)


@pytest.mark.parametrize("attribute", ["prob_benefit", "prob_not_worthwhile"])
def test_benefit_probabilities_require_worthwhile(attribute):
    cures = dict(zip(COUNT_KEYS, (70, 100, 47, 100), strict=True))
    for result in (counts.analyse(**cures), counts.pool({"A": cures, "B": cures})):
        with pytest.raises(ValueError, match=f"{attribute} requires worthwhile="):
            getattr(result, attribute)


def test_worthwhile_sets_the_direction_of_benefit():
    cures, deaths = (analyse_table(70, 100, 47, 100, worthwhile=ratio) for ratio in (1.1, 0.9))
    assert cures.prob_fewer_events == deaths.prob_fewer_events == pytest.approx(5e-4, abs=1e-4)
    assert deaths.prob_benefit == deaths.prob_fewer_events
    assert cures.prob_benefit == 1 - cures.prob_fewer_events


@pytest.mark.parametrize(
    ("worthwhile", "size"),
    [
        (0.9, "a benefit, though perhaps too small to matter"),
        (0.8, "a benefit too small to matter"),
        (0.999, "a benefit large enough to matter"),
        (1.1, "a harm whose size is not settled"),
        (1.25, "a harm too small to matter"),
    ],
)
def test_first_line_shows_worthwhile_and_effect_size(worthwhile, size):
    first_line = str(analyse_table(1877, 26722, 2000, 26732, worthwhile=worthwhile)).splitlines()[0]
    assert (
        f"evidence of fewer events, {size};" in first_line
        and f"where {worthwhile} would" in first_line
    )


@pytest.mark.parametrize("effect_sd", [0.01, 10])
def test_effect_sd_affects_only_bayes_factors(effect_sd):
    default, other = (
        analyse_table(1877, 26722, 2000, 26732, effect_sd=sd) for sd in (None, effect_sd)
    )
    assert str(other).split("\nBayes")[0] == str(default)
    assert other.log_bf10 != pytest.approx(default.log_bf10, abs=0.5)


def test_rates_match_beta_posteriors():
    result = analyse_table(30, 400, 700, 900)
    for actual, (a, b) in ((result.rate_treated, (30, 370)), (result.rate_control, (700, 200))):
        assert actual == pytest.approx(stats.beta(a, b).ppf([0.025, 0.5, 0.975]), abs=0.003)


def test_interval_contains_observed_ratio_for_large_effect():
    result = analyse_table(1, 5305, 41, 5260)
    assert result.odds_ratio[0] < result.observed.odds_ratio[1] < result.odds_ratio[2]


def test_prior_data_conflict_adds_note():
    assert "prior and the counts conflict" in str(
        analyse_table(8, 18198, 162, 18325, estimate_sd=0.22)
    )
    for case in reference.COUNTS + reference.COUNTS_DEFAULT:
        notes = analyse_table(*(case[name] for name in COUNT_KEYS)).notes
        assert not any("conflict" in note for note in notes)


@pytest.mark.parametrize(
    ("table", "options", "verdict", "phrase"),
    [
        ((0, 391, 9, 1173), {}, "evidence of fewer events", "includes 1"),
        ((7, 48, 1, 48), {}, "evidence of more events", "includes 1"),
        ((0, 1000, 0, 10**4), {"mu_sd": 0.5}, "evidence of more events", "includes 1"),
        ((1877, 26722, 2000, 26732), {"estimate_sd": 0.05}, "no clear direction", "excludes 1"),
    ],
)
def test_note_when_fisher_interval_differs_on_direction(table, options, verdict, phrase):
    result = analyse_table(*table, **options)
    (note,) = result.notes
    assert result.verdict == verdict
    assert note.startswith(f"Fisher's exact confidence interval {phrase}")
    assert note in " ".join(str(result).split())


@pytest.mark.parametrize("table", [(1, 40, 2, 36), (8, 18198, 162, 18325), (0, 1000, 0, 10**4)])
def test_no_note_when_fisher_interval_agrees(table):
    assert analyse_table(*table).notes == ()


def test_swapping_arms_inverts_result():
    original = analyse_table(9, 135, 23, 140, worthwhile=0.9)
    swapped = analyse_table(23, 140, 9, 135, worthwhile=1 / 0.9)
    assert (original.verdict, swapped.verdict) == (
        "evidence of fewer events",
        "evidence of more events",
    )
    assert original.log_bf_fewer == pytest.approx(swapped.log_bf_more)
    assert original.prob_not_worthwhile == pytest.approx(swapped.prob_not_worthwhile)


@pytest.mark.parametrize(
    ("table", "worthwhile", "verdict"),
    [
        ((2216, 29011, 2103, 29039), 0.9, "evidence of no worthwhile benefit"),
        ((2216, 29011, 2103, 29039), 1.1, "inconclusive"),
        ((2103, 29039, 2216, 29011), 1.1, "evidence of no worthwhile benefit"),
        ((2216, 29011, 2103, 29039), 0.8, "evidence of no effect"),
        ((2216, 29011, 2103, 29039), 1.25, "evidence of no effect"),
        ((99 * 10**5, 10**9, 10**7, 10**9), 0.9, "evidence of fewer events"),
    ],
)
def test_verdict_compares_interval_with_worthwhile(table, worthwhile, verdict):
    result = analyse_table(*table, worthwhile=worthwhile)
    assert result.verdict == verdict
    assert str(result).startswith(f"Verdict: {verdict}")


@settings(max_examples=18)
@given(events_treated=st.integers(1890, 1909))  # the interval's upper end is close to 1
@example(events_treated=1890)
@example(events_treated=1909)
def test_printed_interval_excludes_one_if_and_only_if_verdict_has_direction(events_treated):
    result = analyse_table(events_treated, 26722, 2018, 26732)
    high = float(re.search(r"to ([\d.]+)\)", str(result))[1])
    assert high != 1 and (high < 1) == (result.verdict == "evidence of fewer events")


@pytest.mark.parametrize("n", [100, 10**4, 10**6, 10**8])
def test_risk_ratio_and_difference_agree_with_verdict(n):
    critical_events = round(n / 2 + 1.96 * (n / 2) ** 0.5)  # where the lower end crosses no effect
    for events in range(critical_events - 2, critical_events + 3):
        result = analyse_table(events, n, n // 2, n)
        lower_ends = dict(re.findall(r"risk (\w+) .*\((\S+?)%? to", str(result)))
        has_direction = result.verdict == "evidence of more events"
        assert (
            (float(lower_ends["ratio"]) > 1)
            == (float(lower_ends["difference"]) > 0)
            == has_direction
        )


@pytest.mark.parametrize("n", [1500, 10**6])
def test_false_denial_rate_of_worthwhile_benefit_is_low(n):
    """The benchmark measures this rate at more sizes, and for pooled trials."""
    assert compute_false_negative_rate(n, trial_count=1, repeats=500) <= 0.04


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ((41, 40, 2, 36), {}, "events_treated is 41"),
        ((1, 40, 0.2, 36), {}, "events_control is 0.2"),
        ((1, 40, np.nan, 36), {}, "events_control must be .*, got nan"),
        ((0, 0, 2, 36), {}, "n_treated must be .*, got 0"),
        ((1, 40, 2, 36), {"effect_sd": 0}, "effect_sd must be .*, got 0"),
        ((1, 40, 2, 36), {"estimate_sd": -1}, "estimate_sd must be .*, got -1"),
        ((1, 40, 2, 36), {"worthwhile": 0}, "worthwhile must be .*, got 0"),
        ((1, 40, 2, 36), {"worthwhile": 1}, "under 1 if events are bad"),
        ((1, 40, 2, 36), {"mu_sd": None}, "mu_sd must be .*, got None"),
    ],
)
def test_invalid_argument_raises_value_error(table, options, message):
    with pytest.raises(ValueError, match=message):
        analyse_table(*table, **options)


@pytest.mark.parametrize(
    ("psi", "trial", "message"),
    [
        ("low", dict(zip(COUNT_KEYS, (1, 9, 2, 9), strict=True)), "psi must be .*, got 'low'"),
        (0, [1, 9, 2, 9], "trial must be a dict of events_treated"),
        (0, {"events_treated": 1}, "trial must be a dict of events_treated"),
    ],
)
def test_log_curve_raises_value_error_for_invalid_argument(psi, trial, message):
    with pytest.raises(ValueError, match=message):
        counts.log_curve(psi, trial)
