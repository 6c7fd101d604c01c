"""The goodness-of-fit tests of `trial.analyse`, and its printout."""

from types import SimpleNamespace

import numpy as np
import pytest

from evidencelab import means, trial
from evidencelab.trial import diagnostics
from tests.helpers.extras import import_or_skip
from tests.helpers.severity_scores import make_beta_scores, make_typical_arm


@pytest.mark.parametrize("known_baseline", [True, False])
@pytest.mark.parametrize(
    ("control", "treated", "cause"),
    [
        (make_beta_scores(0.8, 7.2, 500), make_beta_scores(0.4, 7.6, 500), "no Beta|sd"),
        (
            make_beta_scores(2.08, 2.08, 100),
            make_beta_scores(2.08, 2.08, 100),
            "sd 22|more spread out",
        ),
        (make_beta_scores(3.8, 3.8, 10**5), make_typical_arm(50, 9), "control scores have sd 17.0"),
        (
            make_typical_arm(50, 200),
            make_typical_arm(50, 200) / 5 + 37,
            "treated scores have sd 3.3",
        ),
        (
            make_typical_arm(50, 200) / 10,
            make_typical_arm(30, 200) / 10,
            "control scores with mean 5",
        ),
        ([1, 99, 2, 98], [50], "control scores have sd 56"),
        ([49, 50, 51, 50, 50], [50, 50, 49, 51, 50], "less spread out"),
        ([0.01, 0.02, 2], [0.01, 0.02, 2], "closer to an end"),
        ([33, 67] * 100, make_typical_arm(50, 200), "shape"),
        (make_typical_arm(50, 5000), [*make_typical_arm(50, 5000), 0.01], "0.01 is too far"),
        ([50, 0], [40, 45], r"control\[1\] is 0"),
        ([50, 60], [100, 45], r"treated\[0\] is 100"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_misfitting_scores_raise_value_error(control, treated, cause, known_baseline):
    with pytest.raises(ValueError, match=rf"({cause}).*means\.analyse"):
        trial.analyse(control=control, treated=treated, known_baseline=known_baseline)


def test_error_message_contains_runnable_means_call():
    with pytest.raises(ValueError) as raised:
        trial.analyse(
            control=make_beta_scores(0.8, 7.2, 500), treated=make_beta_scores(0.4, 7.6, 500)
        )
    call = str(raised.value).partition("Use ")[2].rstrip(".")
    assert eval(call, {"means": means}).verdict == "evidence of a lower mean"


@pytest.mark.parametrize("mode", [0, 0.05, 0.5, 1])
@pytest.mark.parametrize("n", [1, 2, 5, 200])
def test_false_rejection_rate_is_within_significance_level(n, mode):
    """The level is 0.005, so that the rate is measurable. ERROR_LEVEL is too small for that."""
    trials = 100 * np.random.default_rng(n).beta(*trial.beta_shapes(mode), (300, 2, n))
    is_rejected = []
    for control, treated in trials:
        arms = diagnostics.fit_arm("control", control), diagnostics.fit_arm("treated", treated)
        is_rejected.append(any(diagnostics.find_misfits(arms, 0.005)))
    assert np.mean(is_rejected) < 10 * 0.005


def test_scores_simulated_from_model_have_no_notes():
    rng = np.random.default_rng(0)
    for n in (1, 10, 50, 5000) * 10:
        control, treated = 100 * rng.beta(*trial.beta_shapes(rng.uniform()), (2, n))
        assert not trial.analyse(control=control, treated=treated).notes


@pytest.mark.parametrize(
    "arm", [[50, 50], make_typical_arm(50, 10**5).round()], ids=["tied", "many"]
)
def test_rounded_scores_are_accepted(arm):
    assert trial.analyse(control=arm, treated=arm).log_bf10 < 0


@pytest.mark.parametrize(
    ("control", "treated", "phrase"),
    [
        (make_typical_arm(50, 200), make_typical_arm(70, 200), "did worse"),
        (make_typical_arm(45, 1000), make_typical_arm(45, 1000), "not centred on 50"),
        (make_beta_scores(2.08, 2.08, 40), make_beta_scores(2.08, 2.08, 40), "in doubt"),
    ],
)
def test_doubtful_assumption_adds_note(control, treated, phrase):
    assert phrase in str(trial.analyse(control=control, treated=treated, known_baseline=True))


def test_printout_starts_with_observed_summary():
    printout = str(
        trial.analyse(control=make_typical_arm(50, 90), treated=make_typical_arm(40, 80))
    )
    first_line, _, treated, assumptions = printout.splitlines()[:4]
    assert first_line.endswith("treatment minus control: -7.5 points")
    assert "80 patients, mean 42.5, sd 16.4" in treated
    assert assumptions.startswith("Assumes: Beta scores")


@pytest.mark.parametrize("known_baseline", [True, False])
@pytest.mark.parametrize(("control", "treated"), [(50, 61), (50, 50.5), (40, 45)])
def test_observed_harm_is_labelled_no_benefit(control, treated, known_baseline):
    arms = {"control": make_typical_arm(control, 100), "treated": make_typical_arm(treated, 100)}
    printout = str(trial.analyse(**arms, known_baseline=known_baseline))
    assert "p(no benefit)" in printout
    assert "no effect" not in printout and "negligible" not in printout


def test_harm_in_sums_or_simulations_is_not_labelled_no_effect():
    assert "no effect" not in str(trial.analyse_sums(100, 0, 30))
    assert "no effect" not in str(trial.simulate(100, 20, true_effect=-8, seed=0))
    assert "no effect" in str(trial.simulate(100, 20, seed=0))


def test_block_seeds_are_distinct(monkeypatch):
    """torch keeps 32 bits of a seed, so random seeds for this many blocks would often collide."""
    import_or_skip("pyro")
    import torch

    from evidencelab.trial import torch_sampling

    seeds = []
    monkeypatch.setattr(torch_sampling, "CPU_BLOCK_SIZE", 1)
    monkeypatch.setattr(torch, "Generator", lambda _: SimpleNamespace(manual_seed=seeds.append))
    torch_sampling.draw_sums([(2.0, 2.0)], 1, 1000, seed=1, device="cpu", threads=1)
    assert len(set(seeds)) == 1000 and max(seeds) < 2**32
